// What the engine needs from each kind of input.
#pragma once

#include "base/buffer.h"
#include "jobs/passes.h"

#include <winnow/types.h>

// The inputs of one request that are of one format, in the order given. They are one program.
typedef struct {
    const winnow_file *const *files;
    uint32_t count;
    winnow_optimize_result *result; // for what a format reports besides files; NULL in inspect
} file_group;

typedef struct {
    const char *name; // as `optimize_methods` calls it
    bool (*recognizes)(const winnow_file *file);
    // `outputs` starts as a copy of the group. Clearing a name leaves that file out.
    void (*optimize)(task *t, file_group inputs, const winnow_optimize_request *request,
                     pass_set passes, winnow_file *outputs);
    // `results` is zeroed, and has one entry for each method.
    void (*optimize_methods)(task *t, const winnow_methods_request *request, pass_set passes,
                             winnow_method_result *results);
    void (*inspect)(task *t, file_group inputs, const winnow_inspect_request *request, buffer *out);
} format;

extern const format ANDROID_FORMAT, CIL_FORMAT, HEXAGON_FORMAT;

// Runs a step on one method of a batch. Bad input becomes that method's error, and gives false.
static inline bool try_for_method(task *t, void (*step)(task *, void *), void *context,
                                  winnow_method_result *result) {
    fault failure;
    if (task_try(t, step, context, &failure))
        return true;
    if (failure.kind != FAULT_INPUT)
        task_rethrow(t, &failure);
    result->error = arena_copy(&t->keep, failure.message, strlen(failure.message) + 1);
    return false;
}

static inline bytes bytes_of_data(winnow_bytes data) {
    return (bytes){data.data, data.size};
}

static inline winnow_bytes data_of_bytes(bytes data) {
    return (winnow_bytes){data.data, data.size};
}

static inline bytes checked_content(task *t, const winnow_file *file) {
    if (!file->data.data)
        task_fail(t, FAULT_USAGE, file->name, "'data' is missing");
    return bytes_of_data(file->data);
}
