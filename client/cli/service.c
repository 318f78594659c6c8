// Reaching a daemon, and the commands that are about the daemon itself.
#include "cli/invocation.h"

#include "cli/status.h"
#include "lib/client.h"

#include <limits.h>
#include <stdlib.h>

// The daemon that was built or installed with this program.
static const char *sibling_daemon(task *t) {
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        return NULL;
    return arena_format(&t->keep, "%.*swinnowd", (int)(basename(path) - path), path);
}

static void on_progress(void *context, winnow_stage stage, uint64_t done, uint64_t total) {
    invocation *run = context;
    progress_update(&run->progress, stderr, stage, done, total);
}

bool open_client(invocation *run, winnow_error *error) {
    winnow_settings *settings = &run->line.settings;
    const char *from_environment = getenv("WINNOW_SERVER");
    if (!settings->server && !settings->in_process && from_environment && *from_environment)
        settings->server = from_environment;
    settings->never_start = run->line.command & (COMMAND_STATUS | COMMAND_STOP);
    settings->daemon = sibling_daemon(run->task);
    settings->token_file =
        run->line.token_file ? run->line.token_file : getenv("WINNOW_TOKEN_FILE");
    settings->hooks = (winnow_hooks){run, reopen_input, create_received_file, on_progress};
    run->client = winnow_open(settings, error);
    if (run->client)
        client_use_store(run->client, run->indexes);
    return run->client != NULL;
}

void run_status_command(invocation *run) {
    winnow_error error;
    if (!open_client(run, &error) || !(run->result = winnow_stats(run->client, &error)))
        fail_with(run->task, &error);
    (run->line.prometheus ? print_metrics : print_status)(stdout, run->result);
}

// That the user's own daemon is not running is what was asked for.
void run_stop_command(invocation *run) {
    winnow_error error;
    bool opened = open_client(run, &error);
    if (!opened && !run->line.settings.server)
        fputs("no daemon is running\n", stdout);
    else if (!opened || !winnow_stop(run->client, &error))
        fail_with(run->task, &error);
}
