// Bare CIL bodies, through the same passes as an assembly's.
#include "jobs/cil.h"

#include "base/spread.h"
#include "cil/prospects.h"

enum { METHODS_PER_CLAIM = 128 };

typedef struct {
    const winnow_methods_request *request;
    cil_scope shared; // the facts; each body gets a copy with its own bytes
    cil_code **codes;
    winnow_method_result *results;
} batch;

typedef struct {
    void (*step)(task *, cil_code *);
    cil_code *code;
} attempt;

static void run_attempt(task *t, void *context) {
    const attempt *a = context;
    a->step(t, a->code);
}

void cil_try_step(task *t, void (*step)(task *, cil_code *), cil_code *code,
                  winnow_method_result *result) {
    if (!try_for_method(t, run_attempt, &(attempt){step, code}, result))
        code->traits = 0;
}

static cil_storage storage_of(task *t, const winnow_fact *fact) {
    static const char *const NAMES[] = {
        [CIL_I4] = "int32", [CIL_I8] = "int64", [CIL_OBJECT] = "object"};
    cil_storage storage = fact->type ? CIL_I4 : CIL_OTHER;
    while (storage < CIL_OTHER && strcmp(fact->type, NAMES[storage]) != 0)
        storage++;
    winnow_range value = fact->value;
    bool fits = storage == CIL_I4 ? value.min >= INT32_MIN && value.max <= INT32_MAX
                                  : storage != CIL_OBJECT || (!value.min && !value.max);
    if ((fact->type && storage == CIL_OTHER) || !fits || value.min > value.max)
        task_fail(t, FAULT_USAGE, NULL,
                  "the fact for token 0x%08x needs min no more than max, and a value that fits its "
                  "type: int32, int64, or object for null",
                  fact->index);
    return storage;
}

static bytes key_of(const uint32_t *token) {
    return (bytes){(const uint8_t *)token, sizeof *token};
}

static uint32_t number_token(task *t, hash_table *numbers, const uint32_t *token) {
    uint32_t number = numbers->count;
    if (table_intern(numbers, key_of(token), number) != number)
        task_fail(t, FAULT_USAGE, NULL, "the facts name the token 0x%08x twice", *token);
    return number;
}

static void add_fact(task *t, const winnow_fact *fact, cil_use *use, cil_member *members,
                     uint32_t number) {
    cil_constant constant = {flow_range(fact->value.min, fact->value.max), fact->pure};
    members[number] = (cil_member){arena_copy(&t->keep, &constant, sizeof constant)};
    use->member = number;
    use->result = (uint8_t)storage_of(t, fact);
}

static cil_scope scope_from_facts(task *t, const winnow_facts *facts) {
    size_t count = facts->calls.count + facts->fields.count;
    cil_use *uses = ARENA_ARRAY(&t->keep, cil_use, count);
    cil_member *members = ARENA_ARRAY(&t->keep, cil_member, count);
    hash_table numbers = table_create(&t->keep, count);
    for (size_t i = 0; i < facts->calls.count; i++) {
        const winnow_call *call = &facts->calls.items[i];
        if (call->pops > UINT16_MAX || call->pushes > 1)
            task_fail(t, FAULT_USAGE, NULL,
                      "the call 0x%08x may pop at most 65535 values, and push one", call->index);
        uses[number_token(t, &numbers, &call->index)] =
            (cil_use){NO_INDEX, call->pops, call->pushes ? CIL_OTHER : CIL_VOID};
    }
    for (size_t i = 0; i < facts->fields.count; i++) {
        uint32_t number = number_token(t, &numbers, &facts->fields.items[i].index);
        uses[number] = (cil_use){.is_field = true};
        add_fact(t, &facts->fields.items[i], &uses[number], members, number);
    }
    for (size_t i = 0; i < facts->methods.count; i++) {
        const winnow_fact *fact = &facts->methods.items[i];
        uint32_t number = table_find(&numbers, key_of(&fact->index));
        if (number >= facts->calls.count || uses[number].result == CIL_VOID)
            task_fail(
                t, FAULT_USAGE, NULL,
                "the constant method 0x%08x needs an entry in 'facts.calls' that pushes a value",
                fact->index);
        add_fact(t, fact, &uses[number], members, number);
    }
    return (cil_scope){"code", .members = members, .uses = arena_copy(&t->keep, &uses, sizeof uses),
                       .use_numbers = arena_copy(&t->keep, &numbers, sizeof numbers)};
}

static void check_body(task *t, cil_code *code) {
    cursor in = cursor_open(t, code->scope->name, code->scope->file, 0, "the method body");
    cil_read_view(&in);
    code->size = (uint32_t)cursor_offset(&in);
    if (cursor_left(&in) >= 4)
        CURSOR_FAIL(&in, "%zu bytes follow the method body", cursor_left(&in));
    cil_check_code(t, code);
    cil_prospects prospects = cil_scan_prospects(t, code, 0, NULL);
    if (prospects.branch || prospects.use)
        code->traits |= CODE_MAY_FOLD;
}

static void check_bodies(task *t, void *context, uint32_t begin, uint32_t end) {
    batch *b = context;
    cil_scope *scopes = ARENA_ARRAY(&t->keep, cil_scope, end - begin);
    cil_code *codes = ARENA_ARRAY(&t->keep, cil_code, end - begin);
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        const winnow_method *method = &b->request->methods.items[i];
        cil_scope *scope = &scopes[i - begin];
        *scope = b->shared;
        scope->file = bytes_of_data(method->code);
        scope->signature = bytes_of_data(method->signature);
        scope->locals = bytes_of_data(method->locals);
        codes[i - begin] = (cil_code){scope, scope->file.data, .member = NO_INDEX};
        cil_try_step(t, check_body, b->codes[i] = &codes[i - begin], &b->results[i]);
        arena_rewind(&t->scratch, mark);
    }
}

static winnow_offsets copy_offsets(task *t, const cil_rewrite *rewrite) {
    winnow_offset *offsets = ARENA_ARRAY(&t->keep, winnow_offset, rewrite->offset_count);
    for (uint32_t i = 0; i < rewrite->offset_count; i++)
        offsets[i] = (winnow_offset){rewrite->offsets[i].from, rewrite->offsets[i].to};
    return (winnow_offsets){offsets, rewrite->offset_count};
}

void cil_optimize_methods(task *t, const winnow_methods_request *request, pass_set passes,
                          winnow_method_result *results) {
    uint32_t count = (uint32_t)request->methods.count;
    phase_begin(t, "read");
    batch b = {request, scope_from_facts(t, &request->facts),
               ARENA_ARRAY(&t->keep, cil_code *, count), results};
    task_spread_ranges(t, count, METHODS_PER_CLAIM, check_bodies, &b);
    phase_end(t);
    cil_rewrite_code(t, b.codes, count, passes, results);
    for (uint32_t i = 0; i < count; i++) {
        const cil_rewrite *rewrite = b.codes[i]->rewrite;
        if (rewrite)
            results[i] = (winnow_method_result){data_of_bytes(rewrite->body),
                                                copy_offsets(t, rewrite), NULL};
        else if (!results[i].error)
            results[i].code = request->methods.items[i].code;
    }
}
