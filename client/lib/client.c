#include "lib/client.h"

#include "jobs/engine.h"
#include "jobs/pool.h"
#include "lib/exchange.h"
#include "lib/known_hashes.h"
#include "protocol/tokens.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

// A lost remote call is tried again after each of these pauses, which give a proxy time to notice.
static const long RETRY_PAUSES_MS[] = {0, 100, 500, 2500};

struct winnow_client {
    winnow_settings settings;
    wire_address address;
    char token[WIRE_LONGEST_TOKEN + 1];
    channel channel;
    pool *pool; // made when first needed
    derived_store *store;
};

// A result, and whatever it points into.
typedef struct {
    reply reply;
    job *job;
} held_result;

static bool may_run_in_process(const winnow_client *client) {
    return !client->settings.server && !client->settings.never_start;
}

static bool connect_daemon(winnow_client *client, winnow_error *error) {
    const winnow_settings *settings = &client->settings;
    if (client->channel.descriptor >= 0)
        return true;
    if (client->address.transport != WIRE_UNIX)
        return channel_connect_remote(&client->channel, &client->address, error) &&
               exchange_greeting(&client->channel, client->token, error);
    client->channel.descriptor =
        may_run_in_process(client)
            ? connect_or_start_daemon(&client->address,
                                      settings->daemon ? settings->daemon : "winnowd")
            : wire_connect(&client->address);
    return client->channel.descriptor >= 0 ||
           wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "no daemon answers at %s: %s",
                     client->address.text, strerror(errno));
}

static bool take_token(void *context, const char *token) {
    memcpy(context, token, strlen(token) + 1);
    return false;
}

// A remote server is reached by the first call, which can try again.
static bool prepare_connection(winnow_client *client, winnow_error *error) {
    if (client->address.transport == WIRE_UNIX)
        return connect_daemon(client, error);
    client->channel.is_remote = true;
    if (!client->settings.token_file)
        return wire_fail(error, WINNOW_BAD_USAGE, NULL, "%s needs a token: add --token-file FILE",
                         client->address.text);
    return wire_read_tokens(client->settings.token_file, take_token, client->token, error);
}

winnow_client *winnow_open(const winnow_settings *settings, winnow_error *error) {
    if (settings->workers > POOL_MOST_WORKERS || (settings->in_process && settings->server)) {
        wire_fail(error, WINNOW_BAD_USAGE, NULL, "%s",
                  settings->server ? "choose a server or running in process, not both"
                                   : "too many workers");
        return NULL;
    }
    winnow_client *client = malloc(sizeof *client);
    if (!client) {
        wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "out of memory");
        return NULL;
    }
    *client = (winnow_client){.settings = *settings, .channel.descriptor = -1};
    client->channel.hooks = &client->settings.hooks;
    if (settings->in_process)
        return client;
    bool connected =
        (settings->server ? wire_parse_address(settings->server, &client->address, error)
                          : wire_default_address(&client->address, error)) &&
        prepare_connection(client, error);
    client->settings.in_process = !connected;
    if (connected || may_run_in_process(client))
        return client;
    free(client);
    return NULL;
}

void winnow_close(winnow_client *client) {
    if (!client)
        return;
    channel_close(&client->channel);
    if (client->pool)
        pool_destroy(client->pool);
    free(client);
}

void winnow_free(const void *result) {
    held_result *held = (held_result *)result;
    if (!held)
        return;
    job_destroy(held->job);
    reply_free(&held->reply);
    free(held);
}

void client_use_store(winnow_client *client, derived_store *store) {
    client->store = store;
}

typedef struct {
    const winnow_hooks *hooks;
    winnow_files *libs;
} hashing;

static void hash_libraries(task *t, void *context) {
    const hashing *h = context;
    winnow_file *libs = arena_copy(&t->keep, h->libs->items, h->libs->count * sizeof *libs);
    for (winnow_file *file = libs; file < libs + h->libs->count; file++) {
        wire_digest digest = hash_of_file(h->hooks, file->data);
        file->sha256 = (winnow_bytes){arena_copy(&t->keep, &digest, sizeof digest), sizeof digest};
    }
    h->libs->items = libs;
}

static bool call_in_process(winnow_client *client, wire_method method, const wire_params *params,
                            held_result *held, winnow_error *error) {
    if (!WIRE_METHODS[method].is_job)
        return wire_fail(error, WINNOW_BAD_USAGE, NULL, "'%s' needs a daemon",
                         WIRE_METHODS[method].name);
    // Without threads the job still runs, on this one.
    if (!client->pool)
        client->pool = pool_create(client->settings.workers, false);
    held->job = job_create(client->pool ? pool_executor(client->pool) : NULL, ENGINE_MEMORY_LIMIT);
    if (!held->job)
        return wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "out of memory");
    channel_report(&client->channel, WINNOW_WORKING, 0, 0);
    wire_params given = *params;
    if (client->store && method == WIRE_OPTIMIZE && given.optimize.rules.count &&
        task_try(held->job->tasks, hash_libraries,
                 &(hashing){&client->settings.hooks, &given.optimize.libs}, &(fault){FAULT_NONE}))
        held->job->store = client->store;
    return engine_call(held->job, 0, method, &given, &held->reply.result, error);
}

// A job has no effect but its result, so sending it again is safe.
static bool call_daemon(winnow_client *client, wire_method method, const wire_params *params,
                        reply *out, winnow_error *error) {
    channel *c = &client->channel;
    for (size_t failures = 0;; failures++) {
        c->is_lost = false;
        if (connect_daemon(client, error) && exchange_call(c, method, params, out, error))
            return true;
        reply_free(out);
        if (!c->is_lost || !c->is_remote || failures == COUNT_OF(RETRY_PAUSES_MS))
            return false;
        long pause = RETRY_PAUSES_MS[failures];
        nanosleep(&(struct timespec){pause / 1000, pause % 1000 * 1000 * 1000}, NULL);
    }
}

static bool call_anywhere(winnow_client *client, wire_method method, const wire_params *params,
                          held_result *held, winnow_error *error) {
    if (!client->settings.in_process) {
        if (call_daemon(client, method, params, &held->reply, error))
            return true;
        // The user's daemon may have gone idle and left just as this client arrived.
        if (client->channel.descriptor >= 0 || !may_run_in_process(client) ||
            !WIRE_METHODS[method].is_job)
            return false;
    }
    return call_in_process(client, method, params, held, error);
}

static const void *call(winnow_client *client, wire_method method, wire_params params,
                        winnow_error *error) {
    held_result *held = calloc(1, sizeof *held);
    bool succeeded = held ? call_anywhere(client, method, &params, held, error)
                          : wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "out of memory");
    channel_report(&client->channel, WINNOW_FINISHED, 0, 0);
    if (succeeded)
        return held;
    winnow_free(held);
    return NULL;
}

const winnow_optimize_result *winnow_optimize(winnow_client *client,
                                              const winnow_optimize_request *request,
                                              winnow_error *error) {
    return call(client, WIRE_OPTIMIZE, (wire_params){.optimize = *request}, error);
}

const winnow_methods_result *winnow_optimize_methods(winnow_client *client,
                                                     const winnow_methods_request *request,
                                                     winnow_error *error) {
    return call(client, WIRE_OPTIMIZE_METHODS, (wire_params){.methods = *request}, error);
}

const winnow_inspect_result *
winnow_inspect(winnow_client *client, const winnow_inspect_request *request, winnow_error *error) {
    return call(client, WIRE_INSPECT, (wire_params){.inspect = *request}, error);
}

const winnow_stats_result *winnow_stats(winnow_client *client, winnow_error *error) {
    return call(client, WIRE_STATS, (wire_params){{0}}, error);
}

bool winnow_stop(winnow_client *client, winnow_error *error) {
    const void *result = call(client, WIRE_STOP, (wire_params){{0}}, error);
    bool stopped = result != NULL;
    winnow_free(result);
    return stopped;
}

const char *winnow_version(void) {
    return WINNOW_BUILD;
}
