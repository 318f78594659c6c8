#include "cli/bazel_worker.h"
#include "cli/invocation.h"

#include <signal.h>

int main(int count, char **arguments) {
    // Past a file size limit, fail like any other write, so that staged files are cleaned up.
    signal(SIGXFSZ, SIG_IGN);
    for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (strcmp(arguments[i], BAZEL_WORKER_FLAG) == 0)
            return serve_bazel(count - 1, (const char *const *)arguments + 1);
    return invocation_run(count - 1, (const char *const *)arguments + 1, NULL);
}
