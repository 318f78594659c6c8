#include "base/spread.h"

typedef struct {
    spread *items;
    const atomic_uint *called_away;
    size_t item;
    uint64_t start_ns;
} shift;

static void run_items(task *t, void *context) {
    shift *s = context;
    spread *items = s->items;
    arena_mark mark = arena_here(&t->scratch);
    while (!s->called_away || !atomic_load_explicit(s->called_away, memory_order_relaxed)) {
        s->item = atomic_fetch_add(&items->next, 1);
        if (s->item >= items->count || s->item > atomic_load(&items->first_failed))
            break;
        task_check_cancelled(t);
        t->order = (uint64_t)items->number << 32 | s->item;
        items->body(t, items->context, s->item);
        arena_rewind(&t->scratch, mark);
    }
    if (s->called_away) {
        phase_span span = {items->phase, s->start_ns - t->job->phases.created_ns,
                           clock_wall_ns() - s->start_ns};
        VECTOR_PUSH(&t->keep, t->spans, span);
    }
}

static void work_shift(task *t, shift *s) {
    spread *items = s->items;
    fault failure;
    if (task_try(t, run_items, s, &failure))
        return;
    while (atomic_flag_test_and_set(&items->failure_lock))
        continue;
    if (s->item < atomic_load(&items->first_failed)) {
        items->failure = failure;
        atomic_store(&items->first_failed, s->item);
    }
    atomic_flag_clear(&items->failure_lock);
    atomic_store(&items->next, items->count);
}

void spread_help(spread *items, uint32_t lane, const atomic_uint *called_away) {
    task *t = &items->job->tasks[lane];
    uint64_t cpu_ns = clock_thread_cpu_ns();
    work_shift(t, &(shift){items, called_away, .start_ns = clock_wall_ns()});
    atomic_fetch_add(&items->helper_cpu_ns, clock_thread_cpu_ns() - cpu_ns);
    atomic_fetch_add(&items->helper_work, t->work);
    t->work = 0;
}

static void take_step(task *t, void *context) {
    const leader_step *own = context;
    if (own->run)
        own->run(t, own->context);
    if (own->next_phase)
        phase_begin(t, own->next_phase);
}

static void run_spread(task *t, spread *items, leader_step own) {
    job *j = t->job;
    items->job = j;
    items->number = ++j->spread_count;
    items->phase = own.next_phase ? own.next_phase : j->phases.all.items[j->phases.current].name;
    items->first_failed = SIZE_MAX;
    atomic_flag_clear(&items->failure_lock);
    executor *workers = items->count + (own.run != NULL) > 1 ? j->executor : NULL;
    if (workers)
        workers->offer(workers, items);
    fault failure;
    bool has_failed = !task_try(t, take_step, &own, &failure);
    if (has_failed)
        items->next = items->count;
    work_shift(t, &(shift){.items = items});
    if (workers)
        workers->withdraw(workers, items);
    t->order = (uint64_t)j->spread_count << 32 | UINT32_MAX;
    t->work += items->helper_work;
    j->phases.all.items[j->phases.current].cpu_ns += items->helper_cpu_ns;
    if (has_failed || items->first_failed != SIZE_MAX)
        task_rethrow(t, has_failed ? &failure : &items->failure);
    if (own.next_phase)
        phase_end(t);
}

void task_spread(task *t, size_t count, spread_body *body, void *context) {
    run_spread(t, &(spread){.body = body, .context = context, .count = count}, (leader_step){0});
}

typedef struct {
    uint32_t count, grain;
    spread_range_body *body;
    void *context;
} ranges;

static void run_range(task *t, void *context, size_t item) {
    const ranges *r = context;
    uint32_t begin = (uint32_t)item * r->grain;
    r->body(t, r->context, begin, begin + MINIMUM(r->grain, r->count - begin));
}

void task_spread_beside(task *t, leader_step own, uint32_t count, uint32_t grain,
                        spread_range_body *body, void *context) {
    ranges r = {count, grain, body, context};
    spread items = {.body = run_range, .context = &r, .count = ((size_t)count + grain - 1) / grain};
    run_spread(t, &items, own);
}

void task_spread_ranges(task *t, uint32_t count, uint32_t grain, spread_range_body *body,
                        void *context) {
    task_spread_beside(t, (leader_step){0}, count, grain, body, context);
}
