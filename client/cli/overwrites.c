#include "cli/overwrites.h"

#include <sys/stat.h>

// Devices, such as /dev/null, can take any number of outputs.
static void refuse_same(task *t, const char *written, const char *other) {
    struct stat a;
    struct stat b;
    if (!written || !other)
        return;
    bool is_same = stat(written, &a) < 0 ? *written && strcmp(written, other) == 0
                                         : S_ISREG(a.st_mode) && stat(other, &b) == 0 &&
                                               a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    if (is_same)
        task_fail(t, FAULT_USAGE, NULL, "%s is given for two purposes, and would be overwritten",
                  written);
}

// A folder may well hold the report of an earlier run.
static void refuse_named(task *t, const char *written, winnow_files files) {
    for (size_t i = 0; i < files.count; i++)
        if (!files.items[i].copy_if_unknown)
            refuse_same(t, written, files.items[i].name);
}

void refuse_overwrites(task *t, const command_line *line, const winnow_optimize_request *request,
                       const rule_files *rules) {
    enum { OF_OPTIONS = 5 };
    const char *written[OF_OPTIONS + LISTING_KINDS] = {line->output, line->report, line->trace,
                                                       line->html, line->depfile};
    for (listing_kind kind = 0; kind < LISTING_KINDS && line->output; kind++)
        written[OF_OPTIONS + kind] = rules->listings[kind];
    const winnow_files settings[] = {request->rules, request->substitutions, request->input_map,
                                     request->used_by};
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        for (size_t k = 0; k < COUNT_OF(settings); k++)
            refuse_named(t, written[i], settings[k]);
        for (size_t earlier = 0; earlier < i; earlier++)
            refuse_same(t, written[i], written[earlier]);
        if (i) {
            refuse_named(t, written[i], request->inputs);
            refuse_named(t, written[i], request->libs);
        }
    }
}
