#include "server/connection.h"

#include "base/util.h"
#include "server/daemon.h"
#include "server/requests.h"
#include "server/session.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    GREETING_TEXT_BYTES = 1024,
    /* What one connection may read before the others get their turn. */
    STEPS_PER_TURN = 64,
};

static void serve(nr_connection *connection);

static void on_turn(uv_idle_t *handle)
{
    serve(handle->data);
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    (void)events;
    /* libuv has stopped watching. The next read or write will find out why. */
    if (status < 0)
        NR_OWNER(handle, nr_watch, handle)->events = 0;
    serve(handle->data);
}

void nr_connection_wake(nr_connection *connection)
{
    uv_idle_start(&connection->turn, on_turn);
}

static void watch(nr_connection *connection, nr_watch *which, int events)
{
    if (!which->pollable && events)
        nr_connection_wake(connection);
    else if (which->pollable && events != which->events)
        uv_poll_start(&which->handle, which->events = events, on_ready);
}

int nr_connection_open(nr_daemon *daemon, int in, int out, nr_tls *tls, bool is_stdio)
{
    nr_channel channel;
    nr_connection *connection =
        nr_channel_open(&channel, in, out, tls) ? NULL : calloc(1, sizeof *connection);
    if (!connection) {
        nr_channel_close(&channel);
        return -ENOMEM;
    }
    *connection = (nr_connection){.daemon = daemon,
                                  .channel = channel,
                                  .is_stdio = is_stdio,
                                  .open_handles = 1,
                                  .reader.max_text_bytes = GREETING_TEXT_BYTES,
                                  .turn.data = connection};
    connection->opened = connection->last_active = nr_now();
    TAILQ_INIT(&connection->outbox);
    TAILQ_INSERT_TAIL(&daemon->connections, connection, link);
    daemon->connection_count++;

    uv_idle_init(&daemon->loop, &connection->turn);
    for (int i = 0; i < (in == out ? 1 : 2); i++) {
        nr_watch *each = &connection->watches[i];
        each->pollable = uv_poll_init(&daemon->loop, &each->handle, i ? out : in) == 0;
        each->handle.data = connection;
        connection->open_handles += each->pollable;
    }
    if (is_stdio) {
        memcpy(connection->reader.header, NR_MESSAGE_MAGIC, sizeof NR_MESSAGE_MAGIC);
        connection->reader.filled = NR_MAGIC_BYTES;
    }
    nr_connection_wake(connection);
    return 0;
}

void nr_connection_greet(nr_connection *connection)
{
    connection->greeted = true;
    connection->daemon->greeted_count++;
}

static void on_closed(uv_handle_t *handle)
{
    nr_connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    nr_channel_close(&connection->channel);
    free(connection);
}

static void stop_reading(nr_connection *connection)
{
    connection->reading_ended = true;
    nr_connection_has_room(connection, 0);
    if (connection->incoming)
        nr_job_destroy(connection->incoming);
    connection->incoming = NULL;
    nr_reader_reset(&connection->reader);
}

void nr_connection_abort(nr_connection *connection)
{
    nr_daemon *daemon = connection->daemon;
    TAILQ_REMOVE(&daemon->connections, connection, link);
    daemon->connection_count--;
    daemon->greeted_count -= connection->greeted;
    stop_reading(connection);

    /* A session that is closing is no longer on the connection's list, but may still have its jobs. */
    for (nr_station *station = daemon->stations; station < daemon->stations + daemon->station_count;
         station++) {
        for (nr_session *session = LIST_FIRST(&station->sessions), *next; session; session = next) {
            next = LIST_NEXT(session, on_station);
            nr_session_abandon_jobs(session, connection);
        }
    }
    for (nr_job *job = TAILQ_FIRST(&connection->outbox), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        nr_job_destroy(job);
    }
    if (connection->last_word)
        nr_job_destroy(connection->last_word);
    while (!LIST_EMPTY(&connection->sessions))
        nr_session_detach(LIST_FIRST(&connection->sessions));

    uv_close((uv_handle_t *)&connection->turn, on_closed);
    for (size_t i = 0; i < NR_COUNT(connection->watches); i++)
        if (connection->watches[i].pollable)
            uv_close((uv_handle_t *)&connection->watches[i].handle, on_closed);
    nr_daemon_connection_closed(daemon, connection->is_stdio);
}

void nr_connection_fail(nr_connection *connection, const nr_error *why)
{
    if (connection->is_stdio)
        nr_daemon_note_failure(connection->daemon, -EPIPE, why);
    nr_connection_abort(connection);
}

void nr_connection_end(nr_connection *connection, int status, const char *limit, const nr_error *why)
{
    if (connection->reading_ended)
        return;
    stop_reading(connection);
    nr_connection_wake(connection);
    nr_job *job = connection->last_word = status ? nr_job_create(connection) : NULL;
    if (!job)
        return;
    job->status = status;
    job->limit = limit;
    job->error = *why;
    if (connection->is_stdio && status != -ECANCELED)
        nr_daemon_note_failure(connection->daemon, status, why);
}

void nr_connection_post(nr_connection *connection, nr_job *job)
{
    if (TAILQ_EMPTY(&connection->outbox))
        connection->writing_since = nr_now();
    TAILQ_INSERT_TAIL(&connection->outbox, job, link);
    nr_connection_wake(connection);
}

static nr_connection *longest_waiting(const nr_daemon *daemon)
{
    nr_connection *first = NULL, *each;
    for (each = daemon->waiting_count ? TAILQ_FIRST(&daemon->connections) : NULL; each;
         each = TAILQ_NEXT(each, link))
        if (each->ticket && (!first || each->ticket < first->ticket))
            first = each;
    return first;
}

void nr_connections_offer_room(nr_daemon *daemon)
{
    nr_connection *first = longest_waiting(daemon);
    if (first)
        nr_connection_wake(first);
}

bool nr_connection_has_room(nr_connection *connection, uint64_t bytes)
{
    nr_daemon *daemon = connection->daemon;
    const nr_connection *first = bytes ? longest_waiting(daemon) : NULL;
    bool room = !bytes || ((!first || first == connection) &&
                           daemon->buffers.in_use + bytes <= daemon->config.limits.max_queued_bytes);
    if (!room && !connection->ticket) {
        connection->ticket = ++daemon->tickets;
        daemon->waiting_count++;
    } else if (room && connection->ticket) {
        connection->ticket = 0;
        daemon->waiting_count--;
        nr_connections_offer_room(daemon);
    }
    return room;
}

/* Returns 0 when all is written, -EAGAIN, or a failure. */
static int write_replies(nr_connection *connection, nr_error *error)
{
    for (nr_job *job; (job = TAILQ_FIRST(&connection->outbox));) {
        int status = job->reply.head ? nr_channel_send(&connection->channel, &job->reply, error)
                                     : nr_fail_memory(error, "a reply");
        if (status)
            return status;
        TAILQ_REMOVE(&connection->outbox, job, link);
        nr_job_destroy(job);
        connection->writing_since = connection->last_active = nr_now();
    }
    return 0;
}

static void finish_request(nr_connection *connection)
{
    nr_job *job = connection->incoming;
    connection->incoming = NULL;
    nr_request_carry_out(job, connection->reader.json);
    nr_channel_drop_received(&connection->channel);
    nr_reader_reset(&connection->reader);
    connection->last_active = nr_now();
    if (connection->greeted)
        connection->reader.max_text_bytes = connection->daemon->config.limits.max_text_bytes;
    else
        stop_reading(connection);
}

static void begin_request(nr_connection *connection)
{
    const nr_reader *reader = &connection->reader;
    uint64_t most = connection->daemon->config.limits.max_connection_bytes;
    nr_error why;
    if (reader->payload_bytes > most) {
        nr_error_set(&why,
                     "a payload of %" PRIu64 " bytes is over the limit of %" PRIu64 " (max_connection_bytes)",
                     reader->payload_bytes, most);
        nr_connection_end(connection, -EMSGSIZE, "max_connection_bytes", &why);
    } else if (!(connection->incoming = nr_job_create(connection))) {
        nr_connection_end(connection, nr_fail_memory(&why, "a request"), NULL, &why);
    } else {
        connection->admitted = false;
        nr_request_read(connection->incoming, reader->json, reader->payload_bytes);
        /* A stranger's payload is not worth reading, even to throw it away. */
        if (!connection->greeted && connection->incoming->status)
            finish_request(connection);
    }
}

static void reading_failed(nr_connection *connection, int status, nr_error *why)
{
    const char *limit = NULL;
    if (status == -ESHUTDOWN) {
        status = nr_reader_is_idle(&connection->reader)
                     ? 0
                     : nr_fail(why, -EPROTO, "the input ends in the middle of a message");
    } else if (status == -EMSGSIZE && connection->greeted) {
        limit = "max_text_bytes";
        nr_error cause = *why;
        nr_error_set(why, "%s (%s)", cause.message, limit);
    }
    nr_connection_end(connection, status, limit, why);
}

/* No credit, no reading. */
static bool may_read(nr_connection *connection)
{
    if (connection->reading_ended)
        return false;
    if (connection->incoming && !connection->admitted &&
        (connection->admitted = nr_request_admit(connection->incoming))) {
        connection->reader.payload = connection->incoming->buffer;
        connection->reading_since = nr_now();
    }
    if (connection->incoming)
        return connection->admitted;
    return !nr_reader_is_idle(&connection->reader) ||
           connection->jobs < connection->daemon->config.limits.max_requests;
}

/* Returns 0 when it may not read, -EAGAIN when it has to wait for bytes, or a failure. */
static int read_requests(nr_connection *connection, nr_error *error)
{
    nr_reader *reader = &connection->reader;
    for (int step = 0; may_read(connection); step++) {
        if (step == STEPS_PER_TURN) {
            nr_connection_wake(connection);
            return -EAGAIN;
        }
        if (nr_reader_is_idle(reader))
            connection->reading_since = nr_now();
        ssize_t count = nr_channel_receive(&connection->channel, reader, error);
        if (count == -EAGAIN || count == -EPIPE || count == -EKEYREJECTED)
            return (int)count;
        if (count < 0)
            reading_failed(connection, (int)count, error);
        else if (reader->stage == NR_READING_PAYLOAD && !connection->incoming)
            begin_request(connection);
        else if (reader->stage == NR_MESSAGE_WHOLE)
            finish_request(connection);
    }
    return 0;
}

static void serve(nr_connection *connection)
{
    uv_idle_stop(&connection->turn);
    nr_error error;
    int writing = write_replies(connection, &error), reading = 0;
    if (writing == 0 || writing == -EAGAIN)
        reading = read_requests(connection, &error);
    if ((writing && writing != -EAGAIN) || (reading && reading != -EAGAIN)) {
        nr_connection_fail(connection, &error);
        return;
    }

    if (connection->last_word && connection->jobs == 1) {
        nr_job *job = connection->last_word;
        connection->last_word = NULL;
        nr_job_answer_error(job, "connection");
    }
    if (connection->reading_ended && connection->jobs == 0 &&
        !nr_channel_is_delivering(&connection->channel)) {
        nr_connection_abort(connection);
        return;
    }

    const nr_channel *channel = &connection->channel;
    int to_read = !reading ? 0 : channel->receive_needs_write ? UV_WRITABLE : UV_READABLE;
    int to_write = !writing ? 0 : channel->send_needs_read ? UV_READABLE : UV_WRITABLE;
    bool single = channel->in == channel->out;
    watch(connection, &connection->watches[0], single ? to_read | to_write : to_read);
    watch(connection, &connection->watches[1], single ? 0 : to_write);
}
