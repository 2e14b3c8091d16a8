#include "server/daemon.h"

#include "base/program.h"
#include "base/util.h"
#include "media/stream_options.h"
#include "server/core/devices.h"
#include "server/net/connection.h"
#include "server/net/control_socket.h"
#include "server/net/deadlines.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { TICK_MILLISECONDS = 100 };

/* After the deadline, how long clients have to read that their frames were cancelled. */
#define FINAL_ERROR_SECONDS 1.0

/* A private server with no connection gives its memory back after this long. The library starts another. */
#define PRIVATE_IDLE_SECONDS 60

typedef enum daemon_phase {
    STARTING,
    SERVING,
    DRAINING,   /* finishing what it has accepted */
    CANCELLING, /* out of time, and telling clients so */
    CLOSING,
} daemon_phase;

/* The loop's thread owns all of this, with no locks. */
typedef struct nr_daemon {
    uv_loop_t loop;
    uv_signal_t signals[3];
    uv_timer_t tick;
    const nr_config_sources *sources;
    nr_server_mode mode;
    nr_config config; /* as last read; the core has what is in force */

    daemon_phase phase;
    double deadline, last_connected, watchdog_seconds, watchdog_fed;
    bool reload_wanted;
    int status;
    nr_error error;

    nr_core core;
    nr_net net;
    nr_listeners listeners;
    nr_control_socket control;
} nr_daemon;

/* The first failure noted becomes the program's. */
static void note_failure(nr_daemon *daemon, int status, const nr_error *error)
{
    if (daemon->status)
        return;
    daemon->status = status;
    daemon->error = *error;
}

/* Any other server may have the variables of a service that started it, and must not speak for that. */
static void notify_systemd(const nr_daemon *daemon, const char *state)
{
    if (daemon->mode == NR_DAEMON_MODE)
        sd_notify(false, state);
}

/* Stopping */

static void close_if_drained(nr_daemon *daemon)
{
    if (daemon->phase < DRAINING || daemon->phase == CLOSING || daemon->net.connection_count)
        return;
    daemon->phase = CLOSING;
    nr_core_close(&daemon->core);
    uv_close((uv_handle_t *)&daemon->tick, NULL);
    for (size_t i = 0; i < NR_COUNT(daemon->signals); i++)
        uv_unref((uv_handle_t *)&daemon->signals[i]);
}

static void drain(nr_daemon *daemon, int status, const nr_error *why)
{
    if (daemon->phase >= DRAINING)
        return;
    daemon->phase = DRAINING;
    daemon->deadline = nr_now() + daemon->core.config.limits.drain_seconds;
    notify_systemd(daemon, "STOPPING=1");
    nr_listeners_close(&daemon->listeners);
    nr_control_socket_close(&daemon->control);
    nr_connection *connection;
    TAILQ_FOREACH (connection, &daemon->net.connections, link)
        nr_connection_end(connection, status, NULL, why);
    close_if_drained(daemon);
}

static void stop(nr_daemon *daemon)
{
    drain(daemon, -ECANCELED,
          &(nr_error){"the daemon is stopping; requests that have had no reply were not carried out"});
}

static void abort_connections(nr_net *net)
{
    while (!TAILQ_EMPTY(&net->connections))
        nr_connection_abort(TAILQ_FIRST(&net->connections));
}

static void run_out_of_time(nr_daemon *daemon)
{
    if (daemon->phase == CANCELLING) {
        abort_connections(&daemon->net);
        return;
    }
    daemon->phase = CANCELLING;
    daemon->deadline = nr_now() + FINAL_ERROR_SECONDS;
    note_failure(daemon, -ECANCELED,
                 &(nr_error){"stopped with requests unfinished or replies unread (drain_seconds)"});
    nr_core_cancel(&daemon->core);
}

static void on_connection_broken(nr_net *net, int status, const nr_error *why)
{
    nr_daemon *daemon = NR_OWNER(net, nr_daemon, net);
    if (daemon->mode == NR_STDIO_MODE)
        note_failure(daemon, status, why);
}

static void on_connection_closed(nr_net *net)
{
    nr_daemon *daemon = NR_OWNER(net, nr_daemon, net);
    daemon->last_connected = nr_now();
    if (daemon->mode == NR_STDIO_MODE)
        stop(daemon);
    close_if_drained(daemon);
}

static void on_parent_gone(nr_net *net)
{
    abort_connections(net);
    stop(NR_OWNER(net, nr_daemon, net));
}

static void on_device_lost(nr_core *core, const char *device, const nr_error *why)
{
    nr_daemon *daemon = NR_OWNER(core, nr_daemon, core);
    nr_error error = *why;
    nr_error_prefix(&error, "device %s is lost, so the daemon is stopping", device);
    note_failure(daemon, -ECONNABORTED, &error);
    drain(daemon, -ENODEV, &error);
}

/* Starting and reloading */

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
    nr_core_reconfigure(&daemon->core, &config->core);
    free(config);
    nr_connection *connection;
    TAILQ_FOREACH (connection, &daemon->net.connections, link)
        nr_connection_wake(connection);
}

static void announce(nr_daemon *daemon)
{
    if (!daemon->sources->file && daemon->config.file.text[0])
        nr_say("the models, devices and limits are those of %s", daemon->config.file.text);
    NR_FOR_QUEUES (queue, &daemon->core)
        nr_say("device %s: %s", queue->config.name, nr_device_format(nr_device_describe(queue->device)).text);
    if (nr_is_builtin(daemon->core.config.models[NR_RENDERING].each[0].path))
        nr_announce_builtin(&(nr_stream_options){0});
    for (size_t i = 0; i < daemon->listeners.count; i++)
        nr_say("listening on %s", daemon->listeners.all[i].name);
}

static int serve_stdio(nr_net *net, nr_error *error)
{
    /* On copies, because libuv will not close a standard descriptor. */
    int in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (in < 0 || out < 0 || nr_connection_open(net, in, out, NULL, NR_ON_STDIO))
        return nr_fail_errno(error, "cannot serve standard input");
    return 0;
}

static void begin_serving(nr_daemon *daemon)
{
    daemon->phase = SERVING;
    if (daemon->mode == NR_DAEMON_MODE) {
        nr_listeners_accept(&daemon->listeners);
        announce(daemon);
        return;
    }
    nr_error error;
    int status = daemon->mode == NR_STDIO_MODE ? serve_stdio(&daemon->net, &error)
                                               : nr_control_socket_open(&daemon->control, &error);
    if (status) {
        note_failure(daemon, status, &error);
        stop(daemon);
    }
}

static void on_loaded(nr_core *core, int status, const nr_error *error)
{
    nr_daemon *daemon = NR_OWNER(core, nr_daemon, core);
    if (status && daemon->phase == STARTING)
        note_failure(daemon, status, error);
    else if (status && daemon->phase == SERVING)
        nr_say("a model was not reloaded: %s", error->message);
    if (core->loading > 0 || daemon->phase >= DRAINING)
        return;

    if (daemon->phase == SERVING)
        nr_say("reloaded the limits and the models");
    else if (daemon->status)
        stop(daemon);
    else
        begin_serving(daemon);
    if (daemon->phase == SERVING)
        notify_systemd(daemon, "READY=1");
}

static void on_warning(nr_core *core, const char *warning)
{
    (void)core;
    nr_say("warning: %s", warning);
}

/* The watchdog is fed only while every device still gets its work done. */
static void feed_watchdog(nr_daemon *daemon, double now)
{
    if (daemon->watchdog_seconds <= 0 || now - daemon->watchdog_fed < daemon->watchdog_seconds / 4)
        return;
    NR_FOR_QUEUES (queue, &daemon->core)
        if (queue->worker.current && now - queue->worker.since > daemon->core.config.limits.hang_seconds)
            return;
    daemon->watchdog_fed = now;
    notify_systemd(daemon, "WATCHDOG=1");
}

static void on_tick(uv_timer_t *handle)
{
    nr_daemon *daemon = handle->data;
    double now = nr_now();
    feed_watchdog(daemon, now);
    if (daemon->phase == SERVING) {
        nr_listeners_accept(&daemon->listeners);
        if (daemon->reload_wanted && !daemon->core.loading) {
            daemon->reload_wanted = false;
            reload(daemon);
        }
        if (daemon->mode == NR_PRIVATE_MODE && !daemon->net.connection_count &&
            now - daemon->last_connected > PRIVATE_IDLE_SECONDS)
            stop(daemon);
    }
    nr_enforce_deadlines(&daemon->net);
    if ((daemon->phase == DRAINING || daemon->phase == CANCELLING) && now > daemon->deadline)
        run_out_of_time(daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
    nr_daemon *daemon = handle->data;
    if (number == SIGHUP && daemon->mode == NR_DAEMON_MODE)
        daemon->reload_wanted = true;
    else if (daemon->phase == DRAINING && number == SIGINT)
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
    if (sd_watchdog_enabled(false, &microseconds) > 0)
        daemon->watchdog_seconds = (double)microseconds / 1e6;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
}

static void connect_parts(nr_daemon *daemon)
{
    daemon->core.callbacks = (nr_core_callbacks){on_loaded, on_device_lost, on_warning};
    daemon->net = (nr_net){&daemon->core, &daemon->loop, nr_now(), .broken = on_connection_broken,
                           .closed = on_connection_closed};
    TAILQ_INIT(&daemon->net.connections);
    daemon->listeners.net = daemon->control.net = &daemon->net;
    daemon->listeners.key_file = daemon->config.key_file;
    daemon->control.ended = on_parent_gone;
}

static int start(nr_daemon *daemon, nr_error *error)
{
    int status = nr_config_load(&daemon->config, daemon->sources, error);
    if (!status && daemon->mode == NR_DAEMON_MODE)
        status = nr_listeners_open(&daemon->listeners, &daemon->config.listen, error);
    daemon->core.config = daemon->config.core;
    return status ? status : nr_core_start(&daemon->core, &daemon->loop, error);
}

int nr_daemon_run(const nr_config_sources *sources, nr_error *error)
{
    nr_daemon *daemon = calloc(1, sizeof *daemon);
    int status = daemon ? uv_loop_init(&daemon->loop) : -ENOMEM;
    if (status) {
        free(daemon);
        return nr_fail(error, status, "cannot start the loop: %s", uv_strerror(status));
    }
    daemon->sources = sources;
    daemon->mode = sources->mode;
    connect_parts(daemon);
    start_handles(daemon);
    if ((status = start(daemon, error))) {
        note_failure(daemon, status, error);
        stop(daemon);
    }
    uv_run(&daemon->loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < NR_COUNT(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    nr_tls_close(daemon->listeners.tls);
    nr_buffers_free_spares(&daemon->core.memory.buffers);
    status = daemon->status;
    *error = daemon->error;
    free(daemon);
    return status;
}
