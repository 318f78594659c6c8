// Finds the methods that return a constant, callees before callers, analyzing each at most once.
//
// Only the methods asked about are looked at, and those whose results they use. The first waves
// scan them, and settle those that use no open result. Each later wave takes the methods whose
// callees are all settled. Results are published only between waves, so they do not depend on how a
// wave is spread. Methods on a cycle, and their callers, come last and see each other as unknown.
#include "dex/constants.h"

#include "base/spread.h"
#include "dex/describe.h"
#include "dex/prospects.h"
#include "dex/resolve.h"

enum { IDS_PER_CLAIM = 2048, METHODS_PER_CLAIM = 32 };

typedef struct {
    uint32_t slot; // one more than the number of its code item
    uint32_t unsettled;
    const dex_constant *result;
    uint32_t *callees; // slots
    uint32_t callee_count;
} candidate;

typedef struct {
    dex_program *program;
    VECTOR(candidate) candidates;
    const uint32_t *wave; // candidates, or NULL for a first look at those from `first` on
    uint32_t first;
} method_search;

static uint32_t slot_of(const dex_program *program, const dex_file *file, uint32_t method) {
    dex_definition target = dex_resolve_method(file, method);
    if (!target.holder || target.member->item == NO_INDEX || target.member->is_fixed ||
        !dex_is_never_overridden(target.holder, target.member))
        return 0;
    const dex_code *code = &target.holder->file->codes[target.member->item];
    char result = dex_proto_shorty(file, dex_member_id_of(&file->methods, method).shape)[0];
    if (result == 'F' || result == 'D' || code->traits & DEX_FROZEN)
        return 0;
    return 1 + (uint32_t)(code - program->codes);
}

static void find_slots(task *t, void *context, dex_slice slice) {
    (void)t;
    atomic_bool *is_used = context;
    const dex_scope *scope = &slice.file->scope;
    for (uint32_t method = slice.begin; method < slice.end; method++) {
        uint32_t slot = atomic_load_explicit(&scope->result_is_used[method], memory_order_relaxed)
                            ? slot_of(slice.file->program, slice.file, method)
                            : 0;
        set_shared_flag(&is_used[scope->method_slots[method] = slot]);
    }
}

index_vector dex_find_open_results(task *t, dex_program *program) {
    size_t slot_count = (size_t)program->code_count + 1;
    atomic_bool *is_used = ARENA_ZEROS(&t->scratch, atomic_bool, slot_count);
    program->returns = ARENA_ZEROS(&t->keep, const dex_constant *, slot_count);
    program->search_numbers = arena_no_indices(&t->keep, slot_count);
    for (dex_file *file = program->files; file < program->files + program->file_count; file++) {
        file->scope.method_count = dex_count(file, DEX_METHOD_IDS);
        file->scope.method_slots = ARENA_ARRAY(&t->keep, uint32_t, file->scope.method_count);
        file->scope.returns = program->returns;
    }
    dex_each_slice(t, program, 1U << DEX_METHOD_IDS, IDS_PER_CLAIM, find_slots, is_used);
    index_vector open = {0};
    VECTOR_RESERVE(&t->scratch, open, slot_count);
    for (uint32_t slot = 1; slot < slot_count; slot++) {
        if (!atomic_load_explicit(&is_used[slot], memory_order_relaxed))
            continue;
        program->returns[slot] = &DEX_PENDING;
        VECTOR_PUSH(&t->scratch, open, slot);
    }
    return open;
}

static const dex_constant *analyze(task *t, const dex_code *code) {
    dex_body body = dex_decode(t, code);
    const flow_solution *solution = &dex_analyze(t, code, &body, false)->solution;
    dex_constant constant = {flow_returned_value(solution), false};
    if (!flow_is_known(constant.value))
        return NULL;
    constant.pure = flow_method_is_pure(solution);
    t->counters[COUNTER_CONSTANT_METHODS]++;
    return arena_copy(&t->keep, &constant, sizeof constant);
}

static void examine(task *t, void *context, uint32_t begin, uint32_t end) {
    method_search *search = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        candidate *c =
            &search->candidates.items[search->wave ? search->wave[i] : search->first + i];
        dex_code *code = &search->program->codes[c->slot - 1];
        index_vector callees = {0};
        dex_prospects prospects = dex_scan_prospects(t, code, search->wave ? NULL : &callees);
        code->has_nothing_to_fold = !prospects.branch;
        if (!prospects.result) {
            c->result = NULL;
        } else if (!callees.count) {
            c->result = analyze(t, code);
        } else {
            c->callees = arena_copy(&t->keep, callees.items, callees.count * sizeof(uint32_t));
            c->callee_count = callees.count;
        }
        arena_rewind(&t->scratch, mark);
    }
}

static void run_wave(task *t, method_search *search, const uint32_t *wave, uint32_t count) {
    search->wave = wave;
    task_spread_ranges(t, count, METHODS_PER_CLAIM, examine, search);
    for (uint32_t i = 0; i < count; i++) {
        const candidate *c = &search->candidates.items[wave ? wave[i] : search->first + i];
        search->program->returns[c->slot] = c->result;
    }
    t->work += count;
}

static void run_later_waves(task *t, method_search *search) {
    arena *memory = &t->scratch;
    candidate *candidates = search->candidates.items;
    index_vector waiting = {0};
    index_vector callers = {0};
    index_vector callees = {0};
    for (uint32_t i = 0; i < search->candidates.count; i++) {
        if (candidates[i].result != &DEX_PENDING)
            continue;
        VECTOR_PUSH(memory, waiting, i);
        for (uint32_t k = 0; k < candidates[i].callee_count; k++) {
            if (search->program->returns[candidates[i].callees[k]] != &DEX_PENDING)
                continue;
            VECTOR_PUSH(memory, callers, i);
            VECTOR_PUSH(memory, callees, search->program->search_numbers[candidates[i].callees[k]]);
            candidates[i].unsettled++;
        }
    }
    index_groups calls =
        group_by_key(memory, callees.items, callees.count, search->candidates.count);
    uint32_t *queue = ARENA_ARRAY(memory, uint32_t, waiting.count);
    uint32_t queued = 0;
    uint32_t done = 0;
    for (uint32_t i = 0; i < waiting.count; i++)
        if (!candidates[waiting.items[i]].unsettled)
            queue[queued++] = waiting.items[i];
    while (done < queued) {
        run_wave(t, search, queue + done, queued - done);
        for (uint32_t end = queued; done < end; done++) {
            for (uint32_t i = calls.first[queue[done]]; i < calls.first[queue[done] + 1]; i++)
                if (!--candidates[callers.items[calls.items[i]]].unsettled)
                    queue[queued++] = callers.items[calls.items[i]];
        }
    }
    for (uint32_t i = 0; i < waiting.count; i++)
        if (candidates[waiting.items[i]].unsettled)
            queue[queued++] = waiting.items[i];
    run_wave(t, search, queue + done, queued - done);
    t->work += callees.count;
}

static void add_candidates(task *t, method_search *search, const uint32_t *slots, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *number = &search->program->search_numbers[slots[i]];
        if (*number != NO_INDEX)
            continue;
        *number = search->candidates.count;
        VECTOR_PUSH(&t->scratch, search->candidates, (candidate){slots[i], 0, &DEX_PENDING});
    }
}

void dex_settle_results(task *t, dex_program *program, index_vector slots) {
    arena_mark mark = arena_here(&t->scratch);
    method_search search = {program};
    VECTOR_RESERVE(&t->scratch, search.candidates, slots.count);
    add_candidates(t, &search, slots.items, slots.count);
    while (search.first < search.candidates.count) {
        uint32_t end = search.candidates.count;
        run_wave(t, &search, NULL, end - search.first);
        for (; search.first < end; search.first++) {
            candidate scanned = search.candidates.items[search.first];
            add_candidates(t, &search, scanned.callees, scanned.callee_count);
        }
    }
    if (search.candidates.count)
        run_later_waves(t, &search);
    arena_rewind(&t->scratch, mark);
}
