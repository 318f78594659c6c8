#include "shake/graph.h"

// A chain of conditional rules takes a round for each link. Later rounds share one phase.
enum { MOST_TIMED_ROUNDS = 32 };

void shake_graph_create(task *t, shake_graph *g, shake_model *model,
                        const shake_front_end *front_end) {
    *g = (shake_graph){t, model, front_end};
    size_t items = (size_t)model->classes.count + model->member_count;
    if (items > UINT32_MAX / (4 * SHAKE_STATES))
        task_fail(t, FAULT_INPUT, NULL, "the program has too many members to shake");
    VECTOR_RESERVE(&t->keep, g->states, items + items / 8);
    VECTOR_RESERVE(&t->keep, g->first_waiter, items + items / 8);
    g->states.count = g->first_waiter.count = (uint32_t)items;
    memset(g->states.items, 0, items);
    memset(g->first_waiter.items, 0xff, items * sizeof(uint32_t));
    shake_dispatch_create(g);
}

shake_graph shake_graph_copy(const shake_graph *g) {
    arena *memory = &g->task->keep;
    shake_graph copy = *g;
    VECTOR_DETACH(memory, copy.states);
    VECTOR_DETACH(memory, copy.first_waiter);
    VECTOR_DETACH(memory, copy.gate_inputs_left);
    VECTOR_DETACH(memory, copy.waiters);
    VECTOR_DETACH(memory, copy.queue);
    VECTOR_DETACH(memory, copy.woken);
    VECTOR_DETACH(memory, copy.edges);
    shake_dispatch_detach(&copy);
    return copy;
}

static uint32_t first_gate(const shake_graph *g) {
    return g->model->classes.count + g->model->member_count;
}

shake_node shake_gate(shake_graph *g, uint32_t inputs) {
    arena *memory = &g->task->keep;
    if (g->states.count >= UINT32_MAX / SHAKE_STATES)
        task_fail(g->task, FAULT_INPUT, NULL, "the conditional rules match in too many ways");
    VECTOR_PUSH(memory, g->states, 0);
    VECTOR_PUSH(memory, g->first_waiter, NO_INDEX);
    VECTOR_PUSH(memory, g->gate_inputs_left, inputs);
    return (g->states.count - 1) * SHAKE_STATES;
}

void shake_mark_for(shake_graph *g, shake_node node, shake_cause cause) {
    uint32_t item = node / SHAKE_STATES;
    if (item >= first_gate(g)) {
        uint32_t *left = &g->gate_inputs_left.items[item - first_gate(g)];
        if (*left && --*left)
            return;
    }
    if (g->records_edges)
        VECTOR_PUSH(&g->task->keep, g->edges, (shake_edge){node, cause});
    if (shake_holds(g, node))
        return;
    g->states.items[item] |= (uint8_t)(1U << node % SHAKE_STATES);
    VECTOR_PUSH(&g->task->keep, g->queue, node);
}

void shake_when(shake_graph *g, shake_cause cause, shake_node target, bool is_conditional) {
    if (cause.node == NO_INDEX || shake_holds(g, cause.node)) {
        shake_mark_for(g, target, cause);
        return;
    }
    uint32_t *first = &g->first_waiter.items[cause.node / SHAKE_STATES];
    shake_waiter waiter = {target, cause.rule, *first, (uint8_t)(cause.node % SHAKE_STATES),
                           is_conditional};
    *first = g->waiters.count;
    VECTOR_PUSH(&g->task->keep, g->waiters, waiter);
}

static void wake_waiters(shake_graph *g, shake_node node) {
    for (uint32_t at = g->first_waiter.items[node / SHAKE_STATES]; at != NO_INDEX;
         g->task->work++) {
        shake_waiter waiter = g->waiters.items[at];
        shake_edge edge = {waiter.target, {node, waiter.rule}};
        at = waiter.next;
        if (waiter.state != node % SHAKE_STATES)
            continue;
        if (waiter.is_conditional)
            VECTOR_PUSH(&g->task->keep, g->woken, edge);
        else
            shake_mark_for(g, edge.target, edge.cause);
    }
}

static const shake_member *member_queued_at(const shake_graph *g, uint32_t place) {
    uint32_t number = place < g->queue.count
                          ? g->queue.items[place] / SHAKE_STATES - g->model->classes.count
                          : NO_INDEX;
    return number < g->model->member_count ? &g->model->members[number] : NULL;
}

// A call leads from its member to a bucket to declarations, each likely to miss the cache.
static void fetch_ahead(const shake_graph *g, uint32_t head) {
    enum { STRIDE = 4 };
    const shake_model *model = g->model;
    __builtin_prefetch(member_queued_at(g, head + 3 * STRIDE));
    const shake_member *member = member_queued_at(g, head + 2 * STRIDE);
    if (member)
        __builtin_prefetch(shake_bucket_of(model, member->signature));
    if ((member = member_queued_at(g, head + STRIDE)))
        __builtin_prefetch(&model->declarations[*shake_bucket_of(model, member->signature)]);
}

void shake_drain_queue(shake_graph *g) {
    const shake_model *model = g->model;
    for (uint32_t head = 0; head < g->queue.count; head++) {
        shake_node node = g->queue.items[head];
        fetch_ahead(g, head);
        uint32_t item = node / SHAKE_STATES;
        shake_state state = node % SHAKE_STATES;
        if (item < model->classes.count) {
            g->items_added += state == SHAKE_PRESENT && shake_is_program(model, item);
            shake_class_reached(g, item, state);
        } else if (item < first_gate(g)) {
            g->items_added += state == SHAKE_DECLARED;
            shake_member_reached(g, item - model->classes.count, state);
        }
        if (item < first_gate(g))
            g->front_end->reached(g, item, state);
        wake_waiters(g, node);
    }
    g->task->work += g->queue.count;
    g->queue.count = 0;
}

static void apply_conditional_rules(shake_graph *g) {
    for (uint32_t i = 0; i < g->woken.count; i++)
        shake_mark_for(g, g->woken.items[i].target, g->woken.items[i].cause);
    g->woken.count = 0;
}

// Returns whether anything was marked.
static bool run_stage(shake_graph *g, shake_stage stage, bool timed) {
    uint64_t before = g->items_added;
    if (timed)
        phase_begin(g->task, stage.name);
    stage.run(g);
    bool marked = g->queue.count != 0;
    shake_drain_queue(g);
    if (timed) {
        phase_count_items(g->task, g->items_added - before);
        phase_end(g->task);
    }
    return marked;
}

static bool run_round(shake_graph *g, bool timed) {
    run_stage(g, (shake_stage){"trace", g->front_end->trace_methods}, timed);
    bool marked = run_stage(g, (shake_stage){"conditional rules", apply_conditional_rules}, timed);
    for (uint32_t i = 0; i < g->front_end->stage_count; i++)
        marked |= run_stage(g, g->front_end->stages[i], timed);
    return marked;
}

void shake_run_to_fixpoint(shake_graph *g) {
    task *t = g->task;
    bool more = true;
    for (int round = 1; more && round <= MOST_TIMED_ROUNDS; round++) {
        phase_begin(t, arena_format(&t->keep, "round %d", round));
        more = run_round(g, true);
        phase_end(t);
    }
    if (!more)
        return;
    uint64_t before = g->items_added;
    phase_begin(t, "later rounds");
    while (run_round(g, false))
        continue;
    phase_count_items(t, g->items_added - before);
    phase_end(t);
}
