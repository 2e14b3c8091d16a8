#include "server/daemon.h"

#include "base/program.h"
#include "base/util.h"
#include "server/connection.h"
#include "server/deadlines.h"
#include "server/models.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { TICK_MILLISECONDS = 100 };

/* After the deadline, how long clients have to read that their frames were cancelled. */
#define LAST_WORD_SECONDS 1.0

void nr_daemon_note_failure(nr_daemon *daemon, int status, const nr_error *error)
{
    if (daemon->status)
        return;
    daemon->status = status;
    daemon->error = *error;
}

/* Stopping */

static void cancel_devices(nr_daemon *daemon)
{
    for (size_t i = 0; i < daemon->station_count; i++)
        if (daemon->stations[i].opened)
            nr_device_cancel(daemon->stations[i].device);
}

static void close_if_drained(nr_daemon *daemon)
{
    if (daemon->phase < NR_DRAINING || daemon->phase == NR_CLOSING || daemon->connection_count)
        return;
    daemon->phase = NR_CLOSING;
    cancel_devices(daemon);
    for (size_t i = 0; i < daemon->station_count; i++)
        nr_station_close(&daemon->stations[i]);
    uv_close((uv_handle_t *)&daemon->tick, NULL);
    for (size_t i = 0; i < NR_COUNT(daemon->signals); i++)
        uv_unref((uv_handle_t *)&daemon->signals[i]);
}

static void drain(nr_daemon *daemon, int status, const nr_error *why)
{
    if (daemon->phase >= NR_DRAINING)
        return;
    daemon->phase = NR_DRAINING;
    daemon->deadline = nr_now() + daemon->config.limits.drain_seconds;
    if (!daemon->on_stdio)
        sd_notify(false, "STOPPING=1");
    nr_listeners_close(&daemon->listeners);
    nr_connection *connection;
    TAILQ_FOREACH (connection, &daemon->connections, link)
        nr_connection_end(connection, status, NULL, why);
    close_if_drained(daemon);
}

static void stop(nr_daemon *daemon)
{
    drain(daemon, -ECANCELED,
          &(nr_error){"the daemon is stopping; requests that have had no reply were not carried out"});
}

static void run_out_of_time(nr_daemon *daemon)
{
    if (daemon->phase == NR_CANCELLING) {
        while (!TAILQ_EMPTY(&daemon->connections))
            nr_connection_abort(TAILQ_FIRST(&daemon->connections));
        return;
    }
    daemon->phase = NR_CANCELLING;
    daemon->deadline = nr_now() + LAST_WORD_SECONDS;
    nr_daemon_note_failure(daemon, -ECANCELED,
                           &(nr_error){"stopped with requests unfinished or replies unread (drain_seconds)"});
    cancel_devices(daemon);
}

void nr_daemon_connection_closed(nr_daemon *daemon, bool was_stdio)
{
    if (was_stdio)
        stop(daemon);
    close_if_drained(daemon);
}

void nr_daemon_lose(nr_daemon *daemon, nr_station *station, const nr_error *why)
{
    station->lost = true;
    nr_error error = *why;
    nr_error_prefix(&error, "device %s is lost, so the daemon is stopping", station->config.name);
    nr_daemon_note_failure(daemon, -ECONNABORTED, &error);
    drain(daemon, -ENODEV, &error);
}

int nr_daemon_why_refusing(const nr_station *station, nr_error *error, const char **limit)
{
    if (station->lost)
        return nr_fail(error, -ENODEV, "device %s is lost, and the session's history with it",
                       station->config.name);
    if (station->daemon->phase < NR_CANCELLING)
        return 0;
    *limit = "drain_seconds";
    return nr_fail(error, -ECANCELED, "the daemon stopped before this was done (%s)", *limit);
}

/* Starting and reloading */

static void update_models(nr_daemon *daemon)
{
    /* Held, so that nothing counts as finished before all has been asked for. */
    daemon->loading++;
    for (size_t i = 0; i < daemon->station_count; i++)
        nr_models_update(&daemon->stations[i], &daemon->config);
    nr_daemon_loaded(daemon, 0, NULL);
}

static void reload(nr_daemon *daemon)
{
    nr_config *config = malloc(sizeof *config);
    nr_error error;
    int status =
        config ? nr_config_load(config, daemon->sources, &error) : nr_fail_memory(&error, "the settings");
    if (status) {
        nr_say("keeping the settings in force: %s", error.message);
        free(config);
        return;
    }
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, (uint64_t)(nr_now() * 1e6));
    nr_config *current = &daemon->config;
    current->limits = config->limits;
    current->model_count = config->model_count;
    memcpy(current->models, config->models, sizeof config->models);
    free(config);

    nr_connection *connection;
    TAILQ_FOREACH (connection, &daemon->connections, link)
        nr_connection_wake(connection);
    update_models(daemon);
}

static void announce(const nr_daemon *daemon)
{
    for (const nr_station *station = daemon->stations; station < daemon->stations + daemon->station_count;
         station++)
        nr_say("device %s: %s", station->config.name,
               nr_device_format(nr_device_describe(station->device)).text);
    if (nr_resident_is_builtin(nr_models_find(&daemon->stations[0], daemon->config.models[0].name)))
        nr_say(NR_BUILTIN_NOTICE);
    for (size_t i = 0; i < daemon->listeners.count; i++)
        nr_say("listening on %s", daemon->listeners.all[i].name);
}

static void begin_serving(nr_daemon *daemon)
{
    daemon->phase = NR_SERVING;
    nr_error error;
    if (!daemon->on_stdio) {
        nr_listeners_accept(daemon);
        announce(daemon);
        return;
    }
    /* On copies, because libuv will not close a standard descriptor. */
    int in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (in < 0 || out < 0 || nr_connection_open(daemon, in, out, NULL, true)) {
        nr_daemon_note_failure(daemon, nr_fail_errno(&error, "cannot serve standard input"), &error);
        stop(daemon);
    }
}

void nr_daemon_loaded(nr_daemon *daemon, int status, const nr_error *error)
{
    if (status && daemon->phase == NR_STARTING)
        nr_daemon_note_failure(daemon, status, error);
    else if (status && daemon->phase == NR_SERVING)
        nr_say("a model was not reloaded: %s", error->message);
    if (--daemon->loading > 0 || daemon->phase >= NR_DRAINING)
        return;

    if (daemon->phase == NR_SERVING)
        nr_say("reloaded the limits and the models");
    else if (daemon->status)
        stop(daemon);
    else
        begin_serving(daemon);
    if (daemon->phase == NR_SERVING && !daemon->on_stdio)
        sd_notify(false, "READY=1");
}

/* The watchdog is fed only while every device still gets its work done. */
static void feed_watchdog(nr_daemon *daemon, double now)
{
    if (daemon->watchdog_seconds <= 0 || now - daemon->watchdog_fed < daemon->watchdog_seconds / 4)
        return;
    for (const nr_station *station = daemon->stations; station < daemon->stations + daemon->station_count;
         station++)
        if (station->worker.current && now - station->worker.since > daemon->config.limits.hang_seconds)
            return;
    daemon->watchdog_fed = now;
    sd_notify(false, "WATCHDOG=1");
}

static void on_tick(uv_timer_t *handle)
{
    nr_daemon *daemon = handle->data;
    double now = nr_now();
    feed_watchdog(daemon, now);
    if (daemon->phase == NR_SERVING) {
        nr_listeners_accept(daemon);
        if (daemon->reload_wanted && !daemon->loading) {
            daemon->reload_wanted = false;
            reload(daemon);
        }
    }
    nr_enforce_deadlines(daemon);
    if ((daemon->phase == NR_DRAINING || daemon->phase == NR_CANCELLING) && now > daemon->deadline)
        run_out_of_time(daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
    nr_daemon *daemon = handle->data;
    if (number == SIGHUP && !daemon->on_stdio)
        daemon->reload_wanted = true;
    else if (daemon->phase == NR_DRAINING && number == SIGINT)
        daemon->deadline = 0; /* a second Ctrl-C means now */
    else
        stop(daemon);
}

static void start_handles(nr_daemon *daemon)
{
    const int numbers[NR_COUNT(daemon->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < NR_COUNT(numbers); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    uv_timer_init(&daemon->loop, &daemon->tick);
    daemon->tick.data = daemon;
    uv_timer_start(&daemon->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);

    uint64_t microseconds = 0;
    if (!daemon->on_stdio && sd_watchdog_enabled(false, &microseconds) > 0)
        daemon->watchdog_seconds = (double)microseconds / 1e6;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
}

static int start(nr_daemon *daemon, nr_error *error)
{
    int status = nr_config_load(&daemon->config, daemon->sources, error);
    if (!status && !daemon->on_stdio)
        status = nr_listeners_open(daemon, error);
    while (!status && daemon->station_count < daemon->config.device_count) {
        size_t i = daemon->station_count;
        status = nr_station_start(&daemon->stations[i], daemon, &daemon->config.devices[i], error);
        daemon->station_count += !status;
    }
    if (!status)
        update_models(daemon);
    return status;
}

int nr_daemon_run(const nr_config_sources *sources, bool on_stdio, nr_error *error)
{
    nr_daemon *daemon = calloc(1, sizeof *daemon);
    int status = daemon ? uv_loop_init(&daemon->loop) : -ENOMEM;
    if (status) {
        free(daemon);
        return nr_fail(error, status, "cannot start the loop: %s", uv_strerror(status));
    }
    daemon->sources = sources;
    daemon->on_stdio = on_stdio;
    daemon->started = nr_now();
    TAILQ_INIT(&daemon->connections);
    start_handles(daemon);
    if ((status = start(daemon, error))) {
        nr_daemon_note_failure(daemon, status, error);
        stop(daemon);
    }
    uv_run(&daemon->loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < NR_COUNT(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    nr_tls_close(daemon->listeners.tls);
    nr_buffers_free_spares(&daemon->buffers);
    status = daemon->status;
    *error = daemon->error;
    free(daemon);
    return status;
}
