// The commands that send a job.
#include "cli/invocation.h"

#include "base/buffer.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/depfile.h"
#include "cli/overwrites.h"
#include "cli/reports.h"
#include "cli/rule_files.h"
#include "page/page.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void finish_job(invocation *run, const winnow_report *report,
                       const winnow_findings *findings) {
    if (run->line.report)
        stage_output(run, run->line.report, format_report(run->task, report, findings), 0);
    if (run->line.trace)
        stage_output(run, run->line.trace, format_trace(run->task, report), 0);
    publish_outputs(run);
    print_diagnostics(run->task, stderr, report, run->line.msbuild);
    if (run->line.timings)
        print_timings(stderr, report);
}

// By input: where its output goes.
static const char **plan_outputs(task *t, const char *output, const input_files *inputs) {
    struct stat status;
    bool exists = stat(output, &status) == 0;
    bool is_folder = inputs->has_folder || inputs->named_count > 1 || text_ends_with(output, "/") ||
                     (exists && S_ISDIR(status.st_mode));
    if (is_folder && exists && !S_ISDIR(status.st_mode))
        task_fail(t, FAULT_USAGE, output,
                  "several inputs need a folder as output, but this is a file");
    const char **paths = ARENA_ARRAY(&t->keep, const char *, inputs->files.count);
    hash_table taken = table_create(&t->keep, inputs->files.count);
    for (uint32_t i = 0; i < inputs->files.count; i++) {
        paths[i] =
            is_folder ? arena_format(&t->keep, "%s/%s", output, inputs->output_names[i]) : output;
        if (!is_folder && i)
            paths[i] = with_extension(t, output, strrchr(inputs->output_names[i], '.'));
        uint32_t first = table_intern(&taken, bytes_of_text(paths[i]), i);
        if (first != i)
            task_fail(t, FAULT_USAGE, NULL, "%s and %s would both be written to %s",
                      inputs->files.items[first].name, inputs->files.items[i].name, paths[i]);
    }
    return paths;
}

static mode_t execute_permissions(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_mode & 0111 : 0;
}

static const char *join_with_commas(task *t, text_vector words) {
    buffer joined = {&t->keep, {0}};
    for (uint32_t i = 0; i < words.count; i++) {
        buffer_text(&joined, i ? "," : "");
        buffer_text(&joined, words.items[i]);
    }
    return words.count ? buffer_terminated(&joined) : NULL;
}

// By input: its output, or NULL. Outputs come in order, and paths are never taken from the reply.
static const winnow_file **match_outputs(task *t, winnow_files inputs, winnow_files outputs) {
    const winnow_file **matched = ARENA_ZEROS(&t->keep, const winnow_file *, inputs.count);
    size_t input = 0;
    for (const winnow_file *output = outputs.items; output < outputs.items + outputs.count;
         output++) {
        while (input < inputs.count && strcmp(inputs.items[input].name, output->name) != 0)
            input++;
        if (input == inputs.count)
            task_fail(t, FAULT_SYSTEM, NULL, "the reply has an unexpected file '%s'", output->name);
        matched[input++] = output;
    }
    return matched;
}

static winnow_bytes listing_named(const winnow_optimize_result *result, const char *name) {
    for (size_t i = 0; i < result->listings.count; i++)
        if (strcmp(result->listings.items[i].name, name) == 0)
            return result->listings.items[i].data;
    return (winnow_bytes){NULL, 0};
}

// An empty path means standard output.
static void deliver_listing(invocation *run, winnow_bytes text, const char *path) {
    if (text.data && path && *path)
        stage_output(run, path, text, 0);
    else if (text.data && path)
        fwrite(text.data, 1, text.size, stdout);
}

static const char *quoted_for_shell(task *t, const char *path) {
    buffer out = {&t->keep, {0}};
    buffer_text(&out, path[0] == '-' ? "'./" : "'");
    for (const char *at = text_printable(&t->keep, path); *at; at++)
        buffer_text(&out, *at == '\'' ? "'\\''" : (const char[]){*at, '\0'});
    buffer_text(&out, "'");
    return buffer_terminated(&out);
}

static void after_publishing(invocation *run, const winnow_file *output, const char *path) {
    // A dex file that shaking has merged into others would bring back what was removed.
    if (!output && unlink(path) < 0 && errno != ENOENT)
        fail_on_file(run->task, FAULT_SYSTEM, path, "remove");
    if (!output || !output->sign_with)
        return;
    bool is_apk = strcmp(output->sign_with, "apksigner") == 0;
    fprintf(stderr, "%s: note: unsigned; to sign it, run: %s %s%s\n",
            text_printable(&run->task->keep, path),
            is_apk ? "apksigner sign --ks KEYSTORE" : "jarsigner -keystore KEYSTORE",
            quoted_for_shell(run->task, path), is_apk ? "" : " ALIAS");
}

static winnow_optimize_request make_request(invocation *run, winnow_files inputs,
                                            const rule_files *rules) {
    const command_line *line = &run->line;
    text_vector libs = line->libs;
    const char *platform = rules->files.count && !libs.count ? find_android_jar(run->task) : NULL;
    if (platform)
        VECTOR_PUSH(&run->task->keep, libs, platform);
    winnow_optimize_request request = {.inputs = inputs,
                                       .rules = rules->files,
                                       .libs = read_inputs(run, libs, false).files,
                                       .used_by = read_inputs(run, line->used_by, false).files,
                                       .input_map = read_inputs(run, line->input_map, false).files,
                                       .substitutions =
                                           read_inputs(run, line->substitutions, false).files,
                                       .options = line->options};
    request.options.feature = join_with_commas(run->task, line->features);
    request.options.trace = line->trace != NULL;
    request.options.explain = line->report && rules->files.count;
    request.options.with_graph = line->html != NULL;
    return request;
}

void run_optimize_command(invocation *run) {
    task *t = run->task;
    const command_line *line = &run->line;
    input_files inputs = read_inputs(run, line->inputs, true);
    size_t output_count = line->output ? inputs.files.count : 0;
    const char **paths = line->output ? plan_outputs(t, line->output, &inputs) : NULL;
    rule_files rules = read_rule_files(run, line->rules);
    winnow_optimize_request request = make_request(run, inputs.files, &rules);
    refuse_overwrites(t, line, &request, &rules);
    winnow_error error;
    if (!open_client(run, &error) ||
        !(run->result = winnow_optimize(run->client, &request, &error)))
        fail_with(t, &error);
    const winnow_optimize_result *result = run->result;
    const winnow_file **outputs = match_outputs(t, inputs.files, result->outputs);
    for (size_t i = 0; i < output_count; i++)
        if (outputs[i])
            stage_output(run, paths[i], outputs[i]->data, execute_permissions(outputs[i]->name));
    for (listing_kind kind = 0; kind < LISTING_KINDS && line->output; kind++)
        deliver_listing(run, listing_named(result, LISTING_NAMES[kind]), rules.listings[kind]);
    deliver_listing(run, listing_named(result, "why"), "");
    if (line->html)
        stage_output(run, line->html,
                     format_page(t, inputs.files.items[0].name,
                                 format_report(t, &result->report, &result->findings),
                                 listing_named(result, "graph")),
                     0);
    if (line->depfile)
        stage_output(run, line->depfile, format_depfile(t, line, &request), 0);
    finish_job(run, &result->report, &result->findings);
    for (size_t i = 0; i < output_count; i++)
        after_publishing(run, outputs[i], paths[i]);
}

void run_inspect_command(invocation *run) {
    winnow_inspect_request request = {read_inputs(run, run->line.inputs, false).files,
                                      run->line.method_flags};
    winnow_error error;
    if (!open_client(run, &error) || !(run->result = winnow_inspect(run->client, &request, &error)))
        fail_with(run->task, &error);
    const winnow_inspect_result *result = run->result;
    fputs(result->text, stdout);
    finish_job(run, &result->report, NULL);
}
