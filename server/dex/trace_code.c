// Traces the methods that become live. Each is folded first, so that a dead branch keeps nothing
// alive and a dead method is never analyzed. While the workers fold and scan one batch, the leader
// marks the graph with what they found in the last, in one fixed order. A method whose branches
// depend on the results of others waits until there is nothing else to do; those are then settled.
#include "dex/findings.h"

#include "base/spread.h"
#include "dex/constants.h"
#include "dex/passes.h"

enum { METHODS_PER_CLAIM = 16, LARGEST_BATCH = 512 };

void dex_queue_method(dex_tracer *tracer, uint32_t method) {
    index_vector *queue =
        tracer->traced_number[method] == NO_INDEX ? &tracer->new_methods : &tracer->scanned_methods;
    VECTOR_PUSH(&tracer->graph.task->keep, *queue, method);
}

// Returns the slots of the results that have to be settled first, if any.
static index_vector rewrite(task *t, const dex_tracer *tracer, dex_code *code) {
    index_vector open = {0};
    if (tracer->folds && !dex_try_fold(t, code, &open))
        return open;
    if (tracer->removes_unreachable)
        dex_remove_unreachable(t, code);
    dex_assemble(t, code);
    return (index_vector){0};
}

static void scan_method(task *t, const dex_tracer *tracer, dex_traced_method *method) {
    index_vector open = {0};
    if (method->code->method != DEX_SHARED_CODE)
        open = rewrite(t, tracer, method->code);
    if (!open.count) {
        dex_list_findings(t, tracer, method);
        return;
    }
    dex_finding *awaited = ARENA_ARRAY(&t->keep, dex_finding, open.count);
    for (uint32_t i = 0; i < open.count; i++)
        awaited[i] = (dex_finding){DEX_AWAITS_RESULT, open.items[i]};
    *method = (dex_traced_method){method->method, open.count, NULL, awaited};
}

typedef struct {
    dex_tracer *tracer;
    dex_traced_method *methods;
} batch;

// Methods lie far apart, so all of a claim are fetched before any is read.
static void scan_methods(task *t, void *context, uint32_t begin, uint32_t end) {
    const batch *b = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++)
        __builtin_prefetch(b->methods[i].code =
                               dex_code_of(b->tracer->model, b->methods[i].method));
    for (uint32_t i = begin; i < end; i++)
        if (b->methods[i].code)
            dex_fetch_code(b->methods[i].code);
    for (dex_traced_method *method = b->methods + begin; method < b->methods + end; method++) {
        if (method->code)
            scan_method(t, b->tracer, method);
        arena_rewind(&t->scratch, mark);
    }
}

static void add_once(task *t, index_vector *methods, uint32_t method) {
    if (!methods->count || methods->items[methods->count - 1] != method)
        VECTOR_PUSH(&t->keep, *methods, method);
}

static void apply_finding(dex_use *use, uint32_t method, dex_finding found) {
    dex_tracer *tracer = use->tracer;
    shake_graph *g = &tracer->graph;
    switch (found.kind) {
    case DEX_MARKS:
        shake_mark(g, found.value, use->cause);
        break;
    case DEX_CALLS:
        shake_mark_member(g,
                          dex_member_number(tracer->model, use->file, DEX_METHOD_ID, found.value),
                          SHAKE_CALLED, use->cause);
        break;
    case DEX_CALLS_SUPER:
        shake_call_super(g, g->model->members[method].holder,
                         dex_member_number(tracer->model, use->file, DEX_METHOD_ID, found.value),
                         use->cause);
        break;
    case DEX_WRITES_FIELD:
    case DEX_WRITES_STATIC_FIELD:
        VECTOR_PUSH(&g->task->keep, tracer->new_writes,
                    (dex_field_write){
                        method,
                        dex_member_number(tracer->model, use->file, DEX_FIELD_ID, found.value),
                        found.kind == DEX_WRITES_STATIC_FIELD, NO_INDEX});
        break;
    case DEX_REFLECTS:
        add_once(g->task, &tracer->reflective_methods, method);
        break;
    case DEX_AWAITS_RESULT:
        add_once(g->task, &tracer->waiting_methods, method);
        VECTOR_PUSH(&g->task->keep, tracer->awaited_results, found.value);
        break;
    default:
        dex_trace_id(use, found.kind == DEX_TESTS_TYPE ? DEX_TYPE_ID : found.kind - DEX_USES_ID,
                     found.value);
        break;
    }
}

static void apply_findings(task *t, void *context) {
    enum { AHEAD = 4 };
    dex_tracer *tracer = context;
    const index_vector *scanned = &tracer->scanned_methods;
    for (uint32_t i = 0; i < scanned->count; i++) {
        if (i + 2 * AHEAD < scanned->count) {
            __builtin_prefetch(dex_traced(tracer, scanned->items[i + 2 * AHEAD]));
            __builtin_prefetch(dex_traced(tracer, scanned->items[i + AHEAD])->findings);
        }
        const dex_traced_method *method = dex_traced(tracer, scanned->items[i]);
        dex_use use = {tracer, dex_place_of(tracer->model, method->method).file,
                       shake_member_node(&tracer->graph, method->method, SHAKE_LIVE)};
        for (uint32_t k = 0; k < method->finding_count; k++)
            apply_finding(&use, method->method, method->findings[k]);
        t->work += method->finding_count;
    }
    tracer->scanned_methods.count = 0;
    shake_drain_queue(&tracer->graph);
}

// Two workers must not rewrite one item, so shared code is done by the leader, once.
static void rewrite_if_shared(dex_tracer *tracer, uint32_t method) {
    dex_code *code = dex_code_of(tracer->model, method);
    if (!code || code->method != DEX_SHARED_CODE)
        return;
    bool *is_rewritten = &tracer->code_is_rewritten[code - tracer->model->program->codes];
    task *t = tracer->graph.task;
    for (index_vector open; !*is_rewritten && (open = rewrite(t, tracer, code)).count;)
        dex_settle_results(t, tracer->model->program, open);
    *is_rewritten = true;
}

static void resume_waiting_methods(dex_tracer *tracer) {
    dex_settle_results(tracer->graph.task, tracer->model->program, tracer->awaited_results);
    tracer->awaited_results.count = 0;
    while (tracer->waiting_methods.count) {
        uint32_t method = VECTOR_POP(tracer->waiting_methods);
        VECTOR_PUSH(&tracer->graph.task->keep, tracer->new_methods, method);
    }
}

static void trace_batch(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    // Some are left for the next batch, so that there is scanning to do while these are applied.
    uint32_t count = MINIMUM((tracer->new_methods.count + 1) / 2, LARGEST_BATCH);
    uint32_t first = tracer->traced.count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t method = VECTOR_POP(tracer->new_methods);
        if (tracer->model->program->has_shared_code)
            rewrite_if_shared(tracer, method);
        tracer->traced_number[method] = first + i;
        VECTOR_PUSH(&t->keep, tracer->traced, (dex_traced_method){method});
    }
    task_spread_beside(t, (leader_step){apply_findings, tracer, NULL}, count, METHODS_PER_CLAIM,
                       scan_methods, &(batch){tracer, count ? tracer->traced.items + first : NULL});
    for (uint32_t i = first; i < first + count; i++)
        VECTOR_PUSH(&t->keep, tracer->scanned_methods, tracer->traced.items[i].method);
}

void dex_trace_methods(shake_graph *g) {
    dex_tracer *tracer = (dex_tracer *)g;
    arena_mark mark = arena_here(&g->task->scratch);
    while (g->queue.count || tracer->new_methods.count || tracer->scanned_methods.count) {
        task_check_cancelled(g->task);
        trace_batch(tracer);
        if (!tracer->new_methods.count && !tracer->scanned_methods.count)
            resume_waiting_methods(tracer);
        arena_rewind(&g->task->scratch, mark);
    }
}
