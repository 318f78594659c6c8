#include "jobs/operations.h"

#include "base/table.h"
#include "jobs/format.h"

static const format *const FORMATS[] = {&ANDROID_FORMAT, &CIL_FORMAT, &HEXAGON_FORMAT};

enum { FORMAT_COUNT = COUNT_OF(FORMATS), HIGHEST_API = 10000 };

typedef struct {
    index_groups by_format;
    const winnow_file **files; // in the order of `by_format`
} sorted_inputs;

static uint32_t format_of(task *t, const winnow_file *file) {
    for (uint32_t i = 0; i < FORMAT_COUNT; i++)
        if (FORMATS[i]->recognizes && FORMATS[i]->recognizes(file))
            return i;
    if (file->copy_if_unknown)
        return NO_INDEX;
    task_fail_at(t, file->name, 0, "%s",
                 file->data.size ? "not dex, a zip or APK, a .NET assembly or Hexagon MIR"
                                 : "the file is empty");
}

static winnow_file join_file(task *t, const winnow_file *first, const winnow_file *end) {
    size_t size = 0;
    for (const winnow_file *part = first; part < end; part++)
        size += checked_content(t, part).size;
    uint8_t *at = ARENA_ARRAY(&t->keep, uint8_t, size);
    winnow_file joined = {first->name, {at, size}, .copy_if_unknown = first->copy_if_unknown};
    for (const winnow_file *part = first; part < end; part++)
        at = mempcpy(at, part->data.data, part->data.size);
    t->work += size / 64;
    return joined;
}

static winnow_files join_parts(task *t, winnow_files parts) {
    winnow_file *files = ARENA_ARRAY(&t->keep, winnow_file, parts.count);
    size_t count = 0;
    for (size_t first = 0, end = 1; first < parts.count; first = end++) {
        if (parts.items[first].continues)
            task_fail(t, FAULT_USAGE, parts.items[first].name, "the first input continues nothing");
        while (end < parts.count && parts.items[end].continues)
            end++;
        files[count++] = end - first > 1 ? join_file(t, parts.items + first, parts.items + end)
                                         : parts.items[first];
    }
    return (winnow_files){files, count};
}

static sorted_inputs sort_inputs(task *t, winnow_files inputs) {
    if (!inputs.count)
        task_fail(t, FAULT_USAGE, NULL, "there are no inputs");
    uint32_t count = (uint32_t)inputs.count;
    uint32_t *formats = ARENA_ARRAY(&t->scratch, uint32_t, count);
    hash_table names = table_create(&t->scratch, count);
    for (uint32_t i = 0; i < count; i++) {
        const winnow_file *file = &inputs.items[i];
        if (!file->name || table_intern(&names, bytes_of_text(file->name), i) != i)
            task_fail(t, FAULT_USAGE, file->name, "each input needs a name of its own");
        checked_content(t, file);
        formats[i] = format_of(t, file);
        t->counters[COUNTER_BYTES_IN] += file->data.size;
    }
    sorted_inputs sorted = {group_by_key(&t->scratch, formats, count, FORMAT_COUNT),
                            ARENA_ARRAY(&t->scratch, const winnow_file *, count)};
    if (!sorted.by_format.first[FORMAT_COUNT])
        task_fail(t, FAULT_INPUT, NULL, "none of the inputs is code that winnow reads");
    for (uint32_t i = 0; i < sorted.by_format.first[FORMAT_COUNT]; i++)
        sorted.files[i] = &inputs.items[sorted.by_format.items[i]];
    return sorted;
}

static file_group group_of(const sorted_inputs *sorted, uint32_t format_number) {
    return (file_group){sorted->files + sorted->by_format.first[format_number],
                        group_size(sorted->by_format, format_number), NULL};
}

static pass_set check_options(task *t, const winnow_options *options) {
    if (options->min_api > HIGHEST_API)
        task_fail(t, FAULT_USAGE, NULL, "%u is not an Android API level", options->min_api);
    return parse_passes(t, options->passes);
}

void run_optimize(task *t, const winnow_optimize_request *request, winnow_optimize_result *result) {
    pass_set passes = check_options(t, &request->options);
    winnow_files inputs = join_parts(t, request->inputs);
    sorted_inputs sorted = sort_inputs(t, inputs);
    if ((request->rules.count || request->options.why) && !group_size(sorted.by_format, 0))
        task_fail(t, FAULT_USAGE, NULL, "keep rules apply to Android code, and no input is that");
    winnow_file *outputs = arena_copy(&t->keep, inputs.items, inputs.count * sizeof(winnow_file));
    for (uint32_t i = 0; i < FORMAT_COUNT; i++) {
        file_group group = group_of(&sorted, i);
        group.result = result;
        winnow_file *made = ARENA_ARRAY(&t->scratch, winnow_file, group.count);
        for (uint32_t k = 0; k < group.count; k++)
            made[k] = *group.files[k];
        if (group.count)
            FORMATS[i]->optimize(t, group, request, passes, made);
        for (uint32_t k = 0; k < group.count; k++)
            outputs[group.files[k] - inputs.items] = made[k];
    }
    result->outputs.items = outputs;
    for (size_t i = 0; i < inputs.count; i++) {
        if (!outputs[i].name || request->options.why)
            continue;
        t->counters[COUNTER_BYTES_OUT] += outputs[i].data.size;
        outputs[result->outputs.count++] = (winnow_file){
            .name = outputs[i].name, .data = outputs[i].data, .sign_with = outputs[i].sign_with};
    }
}

static const format *format_named(task *t, const char *name) {
    for (uint32_t i = 0; name && i < FORMAT_COUNT; i++)
        if (FORMATS[i]->optimize_methods && strcmp(FORMATS[i]->name, name) == 0)
            return FORMATS[i];
    task_fail(t, FAULT_USAGE, NULL, "unknown format '%s'", name ? name : "");
}

void run_optimize_methods(task *t, const winnow_methods_request *request,
                          winnow_methods_result *result) {
    pass_set passes = check_options(t, &request->options);
    size_t count = request->methods.count;
    winnow_method_result *results = ARENA_ZEROS(&t->keep, winnow_method_result, count);
    format_named(t, request->format)->optimize_methods(t, request, passes, results);
    for (size_t i = 0; i < count; i++) {
        t->counters[COUNTER_BYTES_IN] += request->methods.items[i].code.size;
        t->counters[COUNTER_BYTES_OUT] += results[i].code.size;
        t->counters[COUNTER_METHODS_FAILED] += results[i].error != NULL;
        // An unchanged method still has an offset map, an empty one.
        if (!results[i].error && !results[i].offsets.items)
            results[i].offsets.items = ARENA_ARRAY(&t->keep, winnow_offset, 0);
    }
    t->counters[COUNTER_METHODS] += count;
    result->methods.items = results;
    result->methods.count = count;
}

void run_inspect(task *t, const winnow_inspect_request *request, winnow_inspect_result *result) {
    sorted_inputs sorted = sort_inputs(t, join_parts(t, request->inputs));
    buffer out = {&t->keep, {0}};
    for (uint32_t i = 0; i < FORMAT_COUNT; i++)
        if (group_size(sorted.by_format, i))
            FORMATS[i]->inspect(t, group_of(&sorted, i), request, &out);
    result->text = buffer_terminated(&out);
}
