// Each request runs the engine in a fork of the worker. That gives it its sandbox as its working
// folder, and lets a cancellation stop it at once: an output has no name until it is complete.
#include "cli/bazel_worker.h"

#include "cli/invocation.h"
#include "cli/shared_store.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Past this many at once, the next request is not read until one has finished.
enum { MOST_RUNNING = 64, READ_SIZE = 1 << 16, SIGNAL_STATUS = 128 };

typedef struct {
    json_int_t id;
    pid_t process;
    int pipe;
    bool is_cancelled;
    FILE *printed; // grows the next two
    char *text;
    size_t size;
} running_request;

typedef struct {
    int argument_count;
    const char *const *arguments;
    derived_store *indexes;                // may be NULL
    running_request running[MOST_RUNNING]; // free while `process` is 0
    uint32_t running_count;
    char input[READ_SIZE];
    size_t input_at, input_size;
} worker;

static _Noreturn void give_up(const char *action) {
    fprintf(stderr, "winnow: error: the worker cannot %s: %s\n", action, strerror(errno));
    exit(WINNOW_SYSTEM_FAILURE);
}

static void respond(running_request *request, int status) {
    // The protocol takes only UTF-8, but a listing may quote a comment in another encoding.
    json_t *output = json_stringn(request->text, request->size);
    for (size_t i = 0; !output && i < request->size; i++)
        request->text[i] = (char)(request->text[i] & 0x80 ? '?' : request->text[i]);
    json_t *response =
        json_pack("{sIsisosb}", "requestId", request->id, "exitCode", status, "output",
                  output ? output : json_stringn(request->text, request->size), "wasCancelled",
                  request->is_cancelled);
    if (json_dumpf(response, stdout, JSON_COMPACT) < 0 || puts("") < 0 || fflush(stdout) != 0)
        give_up("answer");
    json_decref(response);
}

static void collect_output(worker *w, running_request *request) {
    char piece[READ_SIZE];
    ssize_t size = read(request->pipe, piece, sizeof piece);
    if (size > 0) {
        fwrite(piece, 1, (size_t)size, request->printed);
        return;
    }
    int status = 0;
    if (size < 0 || waitpid(request->process, &status, 0) < 0)
        give_up("wait for a request");
    if (WIFSIGNALED(status) && !request->is_cancelled)
        fprintf(request->printed, "winnow: error: ended by signal %d\n", WTERMSIG(status));
    if (fclose(request->printed) != 0)
        give_up("collect a request's messages");
    close(request->pipe);
    respond(request, request->is_cancelled ? 0
                     : WIFEXITED(status)   ? WEXITSTATUS(status)
                                           : SIGNAL_STATUS + WTERMSIG(status));
    free(request->text);
    *request = (running_request){0};
    w->running_count--;
}

// Waits for something to happen. Returns whether the input can be read.
static bool serve_running(worker *w, bool wants_input) {
    struct pollfd watched[MOST_RUNNING + 1];
    for (int i = 0; i < MOST_RUNNING; i++)
        watched[i] = (struct pollfd){w->running[i].process ? w->running[i].pipe : -1, POLLIN, 0};
    watched[MOST_RUNNING] = (struct pollfd){wants_input ? STDIN_FILENO : -1, POLLIN, 0};
    if (poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR)
        give_up("wait");
    for (int i = 0; i < MOST_RUNNING; i++)
        if (watched[i].revents)
            collect_output(w, &w->running[i]);
    return watched[MOST_RUNNING].revents != 0;
}

static bool has_input(worker *w) {
    if (w->input_at < w->input_size)
        return true;
    while (!serve_running(w, true))
        continue;
    ssize_t size = read(STDIN_FILENO, w->input, sizeof w->input);
    if (size < 0)
        give_up("read a request");
    w->input_at = 0;
    w->input_size = (size_t)size;
    return size > 0;
}

// One byte at a time, since the parser would drop what it took past the end of a request.
static size_t give_byte(void *into, size_t room, void *context) {
    (void)room;
    worker *w = context;
    if (!has_input(w))
        return 0;
    *(char *)into = w->input[w->input_at++];
    return 1;
}

static bool has_request(worker *w) {
    while (has_input(w) && strchr(" \t\r\n", w->input[w->input_at]))
        w->input_at++;
    return w->input_at < w->input_size;
}

static int run_request(const worker *w, const json_t *request) {
    const char *sandbox = json_string_value(json_object_get(request, "sandboxDir"));
    const json_t *given = json_object_get(request, "arguments");
    const char **arguments =
        calloc(json_array_size(given) + (size_t)w->argument_count, sizeof(const char *));
    if (!arguments || (sandbox && *sandbox && chdir(sandbox) < 0))
        give_up("enter the request's sandbox");
    int count = 0;
    for (; count < w->argument_count; count++)
        arguments[count] = strcmp(w->arguments[count], BAZEL_WORKER_FLAG) == 0
                               ? "--in-process"
                               : w->arguments[count];
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *argument = json_string_value(json_array_get(given, i));
        arguments[count++] = argument ? argument : "";
    }
    int status = invocation_run(count, arguments, w->indexes);
    free(arguments);
    return status;
}

static void start_request(worker *w, json_int_t id, const json_t *request) {
    // Requests with id 0 cannot be told apart, so they take turns.
    while (w->running_count == MOST_RUNNING || (!id && w->running_count))
        serve_running(w, false);
    running_request *slot = w->running;
    while (slot->process)
        slot++;
    int ends[2];
    *slot = (running_request){.id = id};
    slot->printed = open_memstream(&slot->text, &slot->size);
    if (!slot->printed || pipe(ends) < 0 || (slot->process = fork()) < 0)
        give_up("start a request");
    if (!slot->process) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        _exit(run_request(w, request));
    }
    close(ends[1]);
    slot->pipe = ends[0];
    w->running_count++;
}

static void cancel_request(worker *w, json_int_t id) {
    for (running_request *slot = w->running; slot < w->running + MOST_RUNNING; slot++) {
        if (!slot->process || slot->id != id)
            continue;
        slot->is_cancelled = true;
        kill(slot->process, SIGKILL);
    }
}

int serve_bazel(int count, const char *const *arguments) {
    static worker w;
    w.argument_count = count;
    w.arguments = arguments;
    w.indexes = shared_store_create();
    int status = 0;
    while (!status && has_request(&w)) {
        json_error_t error;
        json_t *request = json_load_callback(give_byte, &w, JSON_DISABLE_EOF_CHECK, &error);
        json_int_t id = json_integer_value(json_object_get(request, "requestId"));
        if (!json_is_object(request)) {
            fprintf(stderr,
                    "winnow: error: a worker request is no JSON object (%s); set "
                    "requires-worker-protocol to json\n",
                    request ? "it is an array" : error.text);
            status = WINNOW_BAD_USAGE;
        } else if (json_is_true(json_object_get(request, "cancel"))) {
            cancel_request(&w, id);
        } else {
            start_request(&w, id, request);
        }
        json_decref(request);
    }
    while (w.running_count)
        serve_running(&w, false);
    return status;
}
