// The loop's life: starting, keeping watch, going idle, and stopping.
#include "daemon/server.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    PATROL_MS = 250,
    // Spare pages speed up the next job of a build, but a quiet daemon should be small.
    QUIET_MS = 5 * 1000,
    // How long a stopping daemon waits for clients that do not read their replies.
    LAST_WRITES_MS = 10 * 1000,
};

static void on_connection(uv_stream_t *from, int status) {
    server *s = from->loop->data;
    if (status < 0)
        return;
    uv_timer_stop(&s->idle_timer);
    connection_accept(s, (listener *)from);
}

static void on_finished(uv_async_t *signal) {
    schedule_collect(signal->loop->data);
}

// Whatever the last turn of the loop has made room for starts here, and not inside its callbacks.
static void before_waiting(uv_prepare_t *handle) {
    server *s = handle->loop->data;
    connections_resume_starved(s);
    schedule_start_waiting(s);
    log_flush(&s->log);
}

static void on_patrol(uv_timer_t *timer) {
    server *s = timer->loop->data;
    for (connection *c = LIST_FIRST(&s->connections); c; c = LIST_NEXT(c, of_server))
        connection_patrol(c);
    for (listener *l = s->listeners; l < s->listeners + s->listener_count; l++)
        if (l->is_behind && !s->is_stopping)
            connection_accept(s, l);
    if (s->last_job_ms && !s->stats.jobs_active && uv_now(&s->loop) - s->last_job_ms > QUIET_MS) {
        s->last_job_ms = 0;
        block_release_spare();
        malloc_trim(0);
    }
}

// A cancelled job stops within moments. One that never does has lost a worker for good, and only a
// restart brings it back, so then the watchdog is left to bark.
static bool has_stuck_job(const server *s) {
    uint64_t limit_ns = ((uint64_t)s->settings->job_seconds + 60) * 1000 * 1000 * 1000;
    for (const connection *c = LIST_FIRST(&s->connections); c; c = LIST_NEXT(c, of_server))
        for (const request *r = LIST_FIRST(&c->requests); r; r = LIST_NEXT(r, of_connection))
            if (r->is_late && r->place == REQUEST_IN_POOL &&
                clock_wall_ns() - r->started_ns > limit_ns)
                return true;
    return false;
}

static void on_watchdog(uv_timer_t *timer) {
    const server *s = timer->loop->data;
    if (!has_stuck_job(s))
        sd_notifyf(false, "WATCHDOG=1\nSTATUS=%" PRIu64 " jobs active, %" PRIu64 " done",
                   s->stats.jobs_active, s->stats.jobs_done);
}

static void on_stop_signal(uv_signal_t *handle, int number) {
    (void)number;
    server_stop(handle->loop->data);
}

static void on_idle(uv_timer_t *timer) {
    server_stop(timer->loop->data);
}

static void on_last_writes_late(uv_timer_t *timer) {
    server *s = timer->loop->data;
    if (s->stats.jobs_active || uv_now(&s->loop) - s->last_job_ms < QUIET_MS)
        return;
    for (connection *c = LIST_FIRST(&s->connections); c; c = LIST_NEXT(c, of_server))
        connection_abandon(c);
}

void server_connection_closed(server *s) {
    if (!LIST_EMPTY(&s->connections))
        return;
    if (s->is_stopping)
        uv_stop(&s->loop);
    else if (s->settings->idle_seconds)
        uv_timer_start(&s->idle_timer, on_idle, (uint64_t)s->settings->idle_seconds * 1000, 0);
}

void server_stop(server *s) {
    if (s->is_stopping)
        return;
    s->is_stopping = true;
    sd_notify(false, "STOPPING=1");
    log_line(&s->log, LOG_INFO, "stopping jobs=%" PRIu64, s->stats.jobs_active);
    // Unlinking first means that a successor's socket is never removed by mistake.
    listeners_unlink(s);
    for (uint32_t i = 0; i < s->listener_count; i++)
        uv_close(&s->listeners[i].socket.handle, NULL);
    uv_timer_start(&s->idle_timer, on_last_writes_late, LAST_WRITES_MS, LAST_WRITES_MS);
    for (connection *c = LIST_FIRST(&s->connections); c; c = LIST_NEXT(c, of_server))
        connection_end_input(c);
    server_connection_closed(s);
}

static int start_listener(server *s, listener *l) {
    socket_handle_init(&s->loop, &l->socket, l->is_remote);
    int status = l->is_remote ? uv_tcp_open(&l->socket.tcp, l->descriptor)
                              : uv_pipe_open(&l->socket.pipe, l->descriptor);
    return status ? status : uv_listen(&l->socket.stream, SOMAXCONN, on_connection);
}

// Timers and prepare handles need nothing from the system, so they cannot fail.
static void start_timers(server *s) {
    uv_timer_init(&s->loop, &s->idle_timer);
    uv_timer_init(&s->loop, &s->patrol_timer);
    uv_timer_init(&s->loop, &s->watchdog_timer);
    uv_prepare_init(&s->loop, &s->before_waiting);
    uv_prepare_start(&s->before_waiting, before_waiting);
    uv_timer_start(&s->patrol_timer, on_patrol, PATROL_MS, PATROL_MS);
    uint64_t watchdog_us = 0;
    if (sd_watchdog_enabled(false, &watchdog_us) > 0)
        uv_timer_start(&s->watchdog_timer, on_watchdog, 0, MAXIMUM(watchdog_us / 2000, 1));
}

static int start_handles(server *s) {
    static const int STOP_SIGNALS[] = {SIGTERM, SIGINT};
    start_timers(s);
    int status = uv_async_init(&s->loop, &s->finished_signal, on_finished);
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS) && !status; i++) {
        status = uv_signal_init(&s->loop, &s->stop_signals[i]);
        status =
            status ? status : uv_signal_start(&s->stop_signals[i], on_stop_signal, STOP_SIGNALS[i]);
    }
    for (uint32_t i = 0; i < s->listener_count && !status; i++)
        status = start_listener(s, &s->listeners[i]);
    return status;
}

static bool start(server *s, winnow_error *error) {
    // Neither a client that has gone nor a log that has filled its quota may end the daemon.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    TAILQ_INIT(&s->starved);
    TAILQ_INIT(&s->waiting);
    s->job_memory.limit = s->settings->jobs_budget;
    block_limit_spare(s->settings->jobs_budget / 4);
    s->log.is_journal = getenv("JOURNAL_STREAM") != NULL;
    int status = uv_loop_init(&s->loop);
    s->loop.data = s;
    status = status ? status : start_handles(s);
    if (status || !(s->store = store_create(s->settings->cache_limit)) ||
        !(s->pool = pool_create(s->settings->workers, true))) {
        listeners_unlink(s);
        return wire_fail(error, WINNOW_SYSTEM_FAILURE, "winnowd", "cannot start: %s",
                         status ? uv_strerror(status) : "no memory or threads for the workers");
    }
    s->started_ms = uv_now(&s->loop);
    s->stats = (winnow_stats_result){
        .version = WINNOW_BUILD, .pid = (uint32_t)getpid(), .workers = pool_worker_count(s->pool)};
    return true;
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

bool server_run(server *s, winnow_error *error) {
    if (!start(s, error))
        return false;
    log_line(&s->log, LOG_INFO, "ready version=%s workers=%u", WINNOW_BUILD, s->stats.workers);
    sd_notify(false, "READY=1");
    server_connection_closed(s);
    uv_run(&s->loop, UV_RUN_DEFAULT);
    log_flush(&s->log);
    pool_destroy(s->pool);
    uv_walk(&s->loop, close_handle, NULL);
    uv_run(&s->loop, UV_RUN_DEFAULT);
    uv_loop_close(&s->loop);
    store_destroy(s->store);
    return true;
}
