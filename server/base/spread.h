// Spreading one step of a job over the idle workers. Items are claimed in order; results must go
// to places that belong to the item, so that nothing depends on who ran it.
#pragma once

#include "base/job.h"

typedef void spread_body(task *t, void *context, size_t item);

typedef struct spread {
    job *job;
    spread_body *body;
    void *context;
    size_t count;
    uint32_t number; // in its job
    const char *phase;
    atomic_size_t next;
    atomic_size_t first_failed; // items past it are skipped; the earliest failure is reported
    atomic_flag failure_lock;
    fault failure;
    atomic_uint_fast64_t helper_cpu_ns, helper_work;
    // For the executor's use.
    struct spread *link;
    atomic_uint helpers;
} spread;

// The seam to the worker pool, which lives above this layer.
struct executor {
    uint32_t lane_count;
    void (*offer)(executor *self, spread *items);
    // Returns once no helper is inside `items`.
    void (*withdraw)(executor *self, spread *items);
};

// Calls `body` for each item below `count`, and fails as the earliest failing item did. An item
// cannot start a spread of its own.
void task_spread(task *t, size_t count, spread_body *body, void *context);

// The same for items too small to be worth claiming one by one: `body` gets runs of `grain`.
typedef void spread_range_body(task *t, void *context, uint32_t begin, uint32_t end);
void task_spread_ranges(task *t, uint32_t count, uint32_t grain, spread_range_body *body,
                        void *context);

// A serial step for the leader, which may start spreads of its own.
typedef struct {
    void (*run)(task *t, void *context); // may be NULL
    void *context;
    const char *next_phase; // if set, it follows the step and gets the items' time
} leader_step;

// The same, but this task first takes its `own` step, while the others begin on the items. Neither
// may write what the other reads.
void task_spread_beside(task *t, leader_step own, uint32_t count, uint32_t grain,
                        spread_range_body *body, void *context);

// Reading first keeps workers from fighting over the cache line.
static inline void set_shared_flag(atomic_bool *flag) {
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}

// Runs items on a helper until none is left or `*called_away` is non-zero.
void spread_help(spread *items, uint32_t lane, const atomic_uint *called_away);

static inline bool spread_has_items(spread *items) {
    return atomic_load(&items->next) < items->count;
}
