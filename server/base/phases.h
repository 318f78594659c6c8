// The timing tree of a job. A phase starts at the clock reading that ended the one before it, so
// children cover their parent with no gap, and a small job reads the clocks once per leaf.
#pragma once

#include "base/vector.h"

typedef struct {
    const char *name;
    uint32_t parent; // NO_INDEX for the root
    uint32_t child_count;
    uint64_t start_ns; // since the job was created
    uint64_t ns, cpu_ns, work;
    uint64_t items; // classes and members that it found to be live
} phase;

// A stretch that one worker spent helping with a phase.
typedef struct {
    const char *phase;
    uint64_t start_ns, ns;
} phase_span;

typedef VECTOR(phase_span) phase_span_vector;

typedef struct {
    VECTOR(phase) all; // parents before their children
    uint32_t current;
    uint64_t created_ns;
    uint64_t last_ns, last_cpu_ns, last_work;
} phase_log;

uint64_t clock_wall_ns(void);
uint64_t clock_thread_cpu_ns(void);

// Opens the root, with the time since the job was created as its first child. These functions are
// for the task that leads the job, never for an item of a spread.
void phases_start(task *t, const char *root_name);
void phase_begin(task *t, const char *name);
void phase_end(task *t);
void phase_count_items(task *t, uint64_t count);

// Ends the open phase and begins a sibling.
static inline void phase_next(task *t, const char *name) {
    phase_end(t);
    phase_begin(t, name);
}
