#include "base/job.h"

#include "base/spread.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_CAUSE = 700 };

struct trap {
    jmp_buf jump;
    fault *failure;
};

job *job_create(executor *workers, size_t memory_limit) {
    uint32_t lane_count = workers ? workers->lane_count : 1;
    size_t size = sizeof(job) + lane_count * sizeof(task);
    job *j = aligned_alloc(_Alignof(job), size);
    if (!j)
        return NULL;
    memset(j, 0, size);
    j->executor = workers;
    j->memory_limit = memory_limit;
    j->lane_count = lane_count;
    j->phases.created_ns = clock_wall_ns();
    j->hash_seed = j->phases.created_ns ^ (uintptr_t)j;
    for (uint32_t lane = 0; lane < lane_count; lane++) {
        task *t = &j->tasks[lane];
        t->job = j;
        t->lane = lane;
        t->keep.owner = t->scratch.owner = t;
    }
    return j;
}

void job_destroy(job *j) {
    if (!j)
        return;
    for (uint32_t lane = 0; lane < j->lane_count; lane++) {
        arena_free(&j->tasks[lane].keep);
        arena_free(&j->tasks[lane].scratch);
    }
    free(j);
}

void job_trim_scratch(job *j) {
    for (uint32_t lane = 0; lane < j->lane_count; lane++)
        arena_trim(&j->tasks[lane].scratch);
}

uint64_t job_counter(const job *j, counter_id id) {
    uint64_t total = 0;
    for (uint32_t lane = 0; lane < j->lane_count; lane++)
        total += j->tasks[lane].counters[id];
    return total;
}

const char *counter_name(counter_id id) {
#define X(id, name) name,
    static const char *const NAMES[] = {COUNTERS(X)};
#undef X
    return NAMES[id];
}

bool task_try(task *t, void (*body)(task *, void *), void *context, fault *failure) {
    struct trap trap;
    struct trap *outer = t->trap;
    trap.failure = failure;
    t->trap = &trap;
    if (setjmp(trap.jump)) {
        t->trap = outer;
        return false;
    }
    body(t, context);
    t->trap = outer;
    return true;
}

void task_rethrow(task *t, const fault *failure) {
    *t->trap->failure = *failure;
    longjmp(t->trap->jump, 1);
}

static _Noreturn void fail_with(task *t, fault_kind kind, const char *file, const char *cause,
                                const char *place) {
    fault failure = {.kind = kind};
    char line[sizeof failure.message];
    snprintf(line, sizeof line, "%.256s: error: %s%s", file ? file : "winnow", cause, place);
    text_make_printable(failure.message, sizeof failure.message, line);
    task_rethrow(t, &failure);
}

#define FORMAT_CAUSE(cause, format)                         \
    do {                                                    \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        vsnprintf(cause, sizeof(cause), format, arguments); \
        va_end(arguments);                                  \
    } while (0)

void task_fail(task *t, fault_kind kind, const char *file, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    FORMAT_CAUSE(cause, format);
    fail_with(t, kind, file, cause, "");
}

void task_fail_at(task *t, const char *file, size_t offset, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    char place[32];
    FORMAT_CAUSE(cause, format);
    snprintf(place, sizeof place, " at offset 0x%zx", offset);
    fail_with(t, FAULT_INPUT, file, cause, place);
}

void task_fail_out_of_memory(task *t) {
    task_fail(t, FAULT_SYSTEM, NULL, "out of memory");
}

void task_fail_in_text(task *t, text_position at, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    char place[256];
    FORMAT_CAUSE(cause, format);
    snprintf(place, sizeof place, "%.230s:%u:%u", at.file, at.line, at.column);
    fail_with(t, FAULT_INPUT, place, cause, "");
}

void task_check_cancelled(task *t) {
    if (atomic_load_explicit(&t->job->cancelled, memory_order_relaxed))
        task_fail(t, FAULT_SYSTEM, NULL, "the request was cancelled");
}

static void add_diagnostic(task *t, severity level, text_position at, const char *cause) {
    diagnostic made = {level,
                       text_printable(&t->keep, at.file ? at.file : "winnow"),
                       text_printable(&t->keep, cause),
                       at.line,
                       at.column,
                       t->order,
                       t->diagnostics.count};
    VECTOR_PUSH(&t->keep, t->diagnostics, made);
}

void task_diagnose(task *t, severity level, const char *file, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    FORMAT_CAUSE(cause, format);
    add_diagnostic(t, level, (text_position){file, 0, 0}, cause);
}

void task_diagnose_in_text(task *t, severity level, text_position at, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    FORMAT_CAUSE(cause, format);
    add_diagnostic(t, level, at, cause);
}

static int compare_diagnostics(const void *left, const void *right) {
    const diagnostic *a = left;
    const diagnostic *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

diagnostic_vector job_diagnostics(task *t) {
    diagnostic_vector all = {0};
    for (uint32_t lane = 0; lane < t->job->lane_count; lane++) {
        const diagnostic_vector *made = &t->job->tasks[lane].diagnostics;
        for (uint32_t i = 0; i < made->count; i++)
            VECTOR_PUSH(&t->keep, all, made->items[i]);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(diagnostic), compare_diagnostics);
    return all;
}
