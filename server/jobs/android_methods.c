// Bare code items, through the same passes as a whole program's.
#include "jobs/android.h"

#include "base/spread.h"
#include "dex/body.h"

enum { METHODS_PER_CLAIM = 128, ID_LIMIT = 1 << 16 };

typedef struct {
    const winnow_methods_request *request;
    dex_scope shared; // the facts; each body gets a copy with its own bytes
    dex_code *codes;
    winnow_method_result *results;
} batch;

// Returns the facts as a table by index, of `*count` entries.
static const dex_constant **index_facts(task *t, winnow_fact_list facts, uint32_t *count) {
    for (size_t i = 0; i < facts.count; i++) {
        const winnow_fact *fact = &facts.items[i];
        if (fact->index >= ID_LIMIT || fact->value.min > fact->value.max)
            task_fail(t, FAULT_USAGE, NULL,
                      "the fact for index %u needs an index below 65536, and min no more than max",
                      fact->index);
        *count = MAXIMUM(*count, fact->index + 1);
    }
    const dex_constant **by_index = ARENA_ZEROS(&t->keep, const dex_constant *, *count);
    for (size_t i = 0; i < facts.count; i++) {
        const winnow_fact *fact = &facts.items[i];
        dex_constant constant = {flow_range(fact->value.min, fact->value.max), fact->pure};
        by_index[fact->index] = arena_copy(&t->keep, &constant, sizeof constant);
    }
    return by_index;
}

static dex_scope scope_from_facts(task *t, const winnow_methods_request *request) {
    dex_scope scope = {.name = "code", .oldest_api = request->options.min_api};
    for (dex_id_kind kind = 0; kind < DEX_ID_KINDS; kind++)
        scope.id_counts[kind] = UINT32_MAX;
    scope.fields = index_facts(t, request->facts.fields, &scope.field_count);
    scope.returns = index_facts(t, request->facts.methods, &scope.method_count);
    scope.method_slots = ARENA_ARRAY(&t->keep, uint32_t, scope.method_count);
    for (uint32_t method = 0; method < scope.method_count; method++)
        scope.method_slots[method] = method;
    return scope;
}

static void check_body(task *t, void *context) {
    dex_code *code = context;
    cursor in = cursor_open(t, code->scope->name, code->scope->data, 0, "the code item");
    dex_skip_code(&in);
    code->size = (uint32_t)cursor_offset(&in);
    if (cursor_left(&in) >= 4)
        CURSOR_FAIL(&in, "%zu bytes follow the code item", cursor_left(&in));
    dex_check_code(t, code);
}

static void check_bodies(task *t, void *context, uint32_t begin, uint32_t end) {
    batch *b = context;
    dex_scope *scopes = ARENA_ARRAY(&t->keep, dex_scope, end - begin);
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        dex_scope *scope = &scopes[i - begin];
        *scope = b->shared;
        scope->data = bytes_of_data(b->request->methods.items[i].code);
        b->codes[i] = (dex_code){.scope = scope, .method = DEX_NO_METHOD};
        if (!try_for_method(t, check_body, &b->codes[i], &b->results[i]))
            b->codes[i].traits = DEX_FROZEN;
        arena_rewind(&t->scratch, mark);
    }
}

static winnow_offsets map_offsets(task *t, const dex_body *body) {
    winnow_offset *offsets = ARENA_ARRAY(&t->keep, winnow_offset, (size_t)body->count + 1);
    for (uint32_t i = 0; i <= body->count; i++)
        offsets[i] = (winnow_offset){body->instructions[i].pc, body->new_pc[i]};
    return (winnow_offsets){offsets, (size_t)body->count + 1};
}

void android_optimize_methods(task *t, const winnow_methods_request *request, pass_set passes,
                              winnow_method_result *results) {
    uint32_t count = (uint32_t)request->methods.count;
    phase_begin(t, "read");
    batch b = {request, scope_from_facts(t, request), ARENA_ARRAY(&t->keep, dex_code, count),
               results};
    task_spread_ranges(t, count, METHODS_PER_CLAIM, check_bodies, &b);
    phase_end(t);
    android_rewrite_code(t, b.codes, count, passes);
    for (uint32_t i = 0; i < count; i++) {
        const dex_body *body = b.codes[i].body;
        if (body)
            results[i] =
                (winnow_method_result){data_of_bytes(body->item), map_offsets(t, body), NULL};
        else if (!results[i].error)
            results[i].code = request->methods.items[i].code;
    }
}
