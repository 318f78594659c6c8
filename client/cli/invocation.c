#include "cli/invocation.h"

#include "cli/reports.h"

#include <sys/mman.h>

void fail_with(task *t, const winnow_error *error) {
    fault failure = {.kind = (fault_kind)error->status};
    memcpy(failure.message, error->message, sizeof failure.message);
    task_rethrow(t, &failure);
}

typedef struct {
    invocation *run;
    int count;
    const char *const *arguments;
} launch;

static void dispatch(task *t, void *context) {
    const launch *l = context;
    invocation *run = l->run;
    run->mapping_numbers = table_create(&t->keep, 0);
    run->line = parse_command_line(t, l->count, l->arguments);
    if (run->line.help)
        print_usage(stdout);
    else if (run->line.version)
        fprintf(stdout, "winnow %s\n", winnow_version());
    else if (run->line.command == COMMAND_OPTIMIZE)
        run_optimize_command(run);
    else if (run->line.command == COMMAND_INSPECT)
        run_inspect_command(run);
    else if (run->line.command == COMMAND_LIST_RULES)
        run_list_rules_command(run);
    else if (run->line.command == COMMAND_STATUS)
        run_status_command(run);
    else
        run_stop_command(run);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail_on_file(t, FAULT_SYSTEM, "standard output", "write");
}

int invocation_run(int count, const char *const *arguments, derived_store *indexes) {
    job *memory = job_create(NULL, SIZE_MAX / 2);
    if (!memory) {
        fputs("winnow: error: out of memory\n", stderr);
        return WINNOW_SYSTEM_FAILURE;
    }
    invocation run = {.task = &memory->tasks[0], .indexes = indexes};
    fault failure = {.kind = FAULT_NONE};
    if (!task_try(run.task, dispatch, &(launch){&run, count, arguments}, &failure))
        print_diagnostic(stderr, failure.message, run.line.msbuild, (int)failure.kind);
    discard_outputs(&run);
    winnow_free(run.result);
    winnow_close(run.client);
    for (uint32_t i = 0; i < run.mappings.count; i++)
        munmap((void *)run.mappings.items[i]->content.data, run.mappings.items[i]->content.size);
    job_destroy(memory);
    return (int)failure.kind;
}
