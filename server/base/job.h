// What the engine runs inside. A job is one request; a task is that job as one worker sees it,
// with memory and counters of its own, so that workers share nothing that they write.
//
// Failure unwinds: task_fail() jumps to the innermost task_try(). That is safe because engine
// memory lives in arenas. Code that holds anything else must not call what can fail.
#pragma once

#include "base/counters.h"
#include "base/phases.h"
#include "base/vector.h"

#include <stdatomic.h>

// The values are the protocol's error codes and the command's exit statuses.
typedef enum { FAULT_NONE, FAULT_INPUT, FAULT_USAGE, FAULT_SYSTEM } fault_kind;

typedef struct {
    fault_kind kind;
    char message[1024]; // one line of UTF-8: "file: error: cause"
} fault;

typedef enum { SEVERITY_NOTE, SEVERITY_WARNING } severity;

typedef struct {
    severity level;
    const char *file, *message;
    uint32_t line, column;
    uint64_t order; // the same at any worker count
    uint32_t sequence;
} diagnostic;

typedef VECTOR(diagnostic) diagnostic_vector;
typedef struct job job;
typedef struct executor executor;

// What a daemon has derived from content before, such as the index of a library. `kind` names the
// derivation and `sha256` the content. Any worker may call these.
typedef struct derived_store {
    // The bytes last as long as the job and are aligned to 8; `data` is NULL if there are none.
    bytes (*find)(struct derived_store *self, const char *kind, const uint8_t *sha256);
    // Copies the bytes, if it has room.
    void (*offer)(struct derived_store *self, const char *kind, const uint8_t *sha256,
                  bytes derived);
} derived_store;

// A place in a text file, counted from 1.
typedef struct {
    const char *file;
    uint32_t line, column;
} text_position;

struct task {
    _Alignas(128) job *job; // aligned so that no two workers write one cache line
    uint32_t lane;
    arena keep;    // lasts as long as the job
    arena scratch; // rewound after each item of a spread
    uint64_t work; // steps taken, which tests compare instead of time
    uint64_t counters[COUNTER_COUNT];
    uint64_t order;
    diagnostic_vector diagnostics;
    phase_span_vector spans;
    struct trap *trap;
};

struct job {
    executor *executor;   // NULL runs everything on the calling thread
    derived_store *store; // may be NULL
    size_t memory_limit;
    atomic_size_t memory_used;
    atomic_bool cancelled;
    uint64_t hash_seed;
    uint32_t spread_count;
    phase_log phases;
    uint32_t lane_count;
    task tasks[];
};

// NULL when memory runs out.
job *job_create(executor *workers, size_t memory_limit);
void job_destroy(job *j);

// Gives up the scratch memory that is not in use, so that lasting data can have its pages. No
// spread may be running.
void job_trim_scratch(job *j);

uint64_t job_counter(const job *j, counter_id id);
const char *counter_name(counter_id id);

// The diagnostics of all workers, in the order that one worker would have made them.
diagnostic_vector job_diagnostics(task *t);

// Runs `body`; returns false and fills `failure` if it failed.
bool task_try(task *t, void (*body)(task *, void *), void *context, fault *failure);

// `file` may be NULL. Names inside a message are made printable here, so callers need not.
PRINTF_LIKE(4)
_Noreturn void task_fail(task *t, fault_kind kind, const char *file, const char *format, ...);
PRINTF_LIKE(4)
_Noreturn void task_fail_at(task *t, const char *file, size_t offset, const char *format, ...);
PRINTF_LIKE(3) _Noreturn void task_fail_in_text(task *t, text_position at, const char *format, ...);
_Noreturn void task_fail_out_of_memory(task *t);
// Fails if the job has been cancelled. Spreads call it between items.
void task_check_cancelled(task *t);
_Noreturn void task_rethrow(task *t, const fault *failure);

PRINTF_LIKE(4)
void task_diagnose(task *t, severity level, const char *file, const char *format, ...);
PRINTF_LIKE(4)
void task_diagnose_in_text(task *t, severity level, text_position at, const char *format, ...);
