#include "server/net/connection.h"

#include "base/util.h"
#include "server/core/scheduler.h"
#include "server/net/replies.h"
#include "server/net/requests.h"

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

static void post(nr_connection *connection, nr_request *request)
{
    if (TAILQ_EMPTY(&connection->outbox))
        connection->writing_since = nr_now();
    TAILQ_INSERT_TAIL(&connection->outbox, request, link);
    nr_connection_wake(connection);
}

static void on_reply(nr_peer *peer, nr_request *request)
{
    nr_connection *connection = NR_OWNER(peer, nr_connection, peer);
    if (request->type == NR_HELLO && !request->failure.status) {
        connection->greeted = true;
        connection->net->greeted_count++;
    }
    nr_encode_reply(request, connection->net, connection->channel.is_local);
    post(connection, request);
}

static void on_room(nr_peer *peer)
{
    nr_connection_wake(NR_OWNER(peer, nr_connection, peer));
}

int nr_connection_open(nr_net *net, int in, int out, nr_tls *tls, nr_connection_kind kind)
{
    nr_channel channel;
    nr_connection *connection =
        nr_channel_open(&channel, in, out, tls) ? NULL : calloc(1, sizeof *connection);
    if (!connection) {
        nr_channel_close(&channel);
        return -ENOMEM;
    }
    *connection = (nr_connection){.peer = {on_reply, on_room},
                                  .net = net,
                                  .channel = channel,
                                  .kind = kind,
                                  .open_handles = 1,
                                  .reader.max_text_bytes = GREETING_TEXT_BYTES,
                                  .turn.data = connection};
    connection->opened = connection->last_active = nr_now();
    TAILQ_INIT(&connection->outbox);
    TAILQ_INSERT_TAIL(&net->connections, connection, link);
    net->connection_count++;

    uv_idle_init(net->loop, &connection->turn);
    for (int i = 0; i < (in == out ? 1 : 2); i++) {
        nr_watch *each = &connection->watches[i];
        each->pollable = uv_poll_init(net->loop, &each->handle, i ? out : in) == 0;
        each->handle.data = connection;
        connection->open_handles += each->pollable;
    }
    if (kind == NR_ON_STDIO) {
        memcpy(connection->reader.header, NR_MESSAGE_MAGIC, sizeof NR_MESSAGE_MAGIC);
        connection->reader.filled = NR_MAGIC_BYTES;
    }
    nr_connection_wake(connection);
    return 0;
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
    nr_memory_has_room(&connection->net->core->memory, &connection->peer, 0, 0);
    if (connection->incoming)
        nr_request_destroy(connection->incoming);
    connection->incoming = NULL;
    nr_reader_reset(&connection->reader);
}

void nr_connection_abort(nr_connection *connection)
{
    nr_net *net = connection->net;
    TAILQ_REMOVE(&net->connections, connection, link);
    net->connection_count--;
    net->greeted_count -= connection->greeted;
    stop_reading(connection);

    nr_abandon_peer(net->core, &connection->peer);
    for (nr_request *request = TAILQ_FIRST(&connection->outbox), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        nr_request_destroy(request);
    }
    if (connection->final_error)
        nr_request_destroy(connection->final_error);

    uv_close((uv_handle_t *)&connection->turn, on_closed);
    for (size_t i = 0; i < NR_COUNT(connection->watches); i++)
        if (connection->watches[i].pollable)
            uv_close((uv_handle_t *)&connection->watches[i].handle, on_closed);
    net->closed(net);
}

void nr_connection_fail(nr_connection *connection, const nr_error *why)
{
    connection->net->broken(connection->net, -EPIPE, why);
    nr_connection_abort(connection);
}

void nr_connection_end(nr_connection *connection, int status, const char *limit, const nr_error *why)
{
    if (connection->reading_ended)
        return;
    stop_reading(connection);
    nr_connection_wake(connection);
    nr_request *request = connection->final_error =
        status ? nr_request_create(connection->net->core, &connection->peer) : NULL;
    if (!request)
        return;
    request->failure = (nr_failure){status, *why, limit};
    if (status != -ECANCELED)
        connection->net->broken(connection->net, status, why);
}

/* Returns 0 when all is written, -EAGAIN, or a failure. */
static int write_replies(nr_connection *connection, nr_error *error)
{
    for (nr_request *request; (request = TAILQ_FIRST(&connection->outbox));) {
        int status = request->reply.head ? nr_channel_send(&connection->channel, &request->reply, error)
                                         : nr_fail_memory(error, "a reply");
        if (status)
            return status;
        TAILQ_REMOVE(&connection->outbox, request, link);
        nr_request_destroy(request);
        connection->writing_since = connection->last_active = nr_now();
    }
    return 0;
}

static void finish_request(nr_connection *connection)
{
    nr_request *request = connection->incoming;
    connection->incoming = NULL;
    nr_request_carry_out(request, connection->reader.json, connection->net, connection->channel.received);
    nr_channel_drop_received(&connection->channel);
    nr_reader_reset(&connection->reader);
    connection->last_active = nr_now();
    if (connection->greeted)
        connection->reader.max_text_bytes = connection->net->core->config.limits.max_text_bytes;
    else
        stop_reading(connection);
}

static void begin_request(nr_connection *connection)
{
    const nr_reader *reader = &connection->reader;
    uint64_t most = connection->net->core->config.limits.max_connection_bytes;
    nr_error why;
    if (reader->payload_bytes > most) {
        nr_error_set(&why,
                     "a payload of %" PRIu64 " bytes is over the limit of %" PRIu64 " (max_connection_bytes)",
                     reader->payload_bytes, most);
        nr_connection_end(connection, -EMSGSIZE, "max_connection_bytes", &why);
    } else if (!(connection->incoming = nr_request_create(connection->net->core, &connection->peer))) {
        nr_connection_end(connection, nr_fail_memory(&why, "a request"), NULL, &why);
    } else {
        connection->admitted = false;
        nr_request_read(connection->incoming, reader->json, reader->payload_bytes, connection->greeted);
        /* A stranger's payload is not worth reading, even to throw it away. */
        if (!connection->greeted && connection->incoming->failure.status)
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
           connection->peer.requests < connection->net->core->config.limits.max_requests;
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

    if (connection->final_error && connection->peer.requests == 1) {
        nr_request *request = connection->final_error;
        connection->final_error = NULL;
        nr_encode_final_error(request);
        post(connection, request);
    }
    if (connection->reading_ended && connection->peer.requests == 0 &&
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
