#include "server/net/deadlines.h"

#include "base/util.h"
#include "server/net/connection.h"

#define END(connection, limit, what) \
    end_late(connection, #limit, (connection)->net->core->config.limits.limit, what)

static void end_late(nr_connection *connection, const char *limit, double seconds, const char *what)
{
    nr_error why;
    nr_error_set(&why, "%s after %g seconds (%s)", what, seconds, limit);
    nr_connection_end(connection, -ETIMEDOUT, limit, &why);
}

/* A player may pause with replies unread, so that is borne for as long as idleness, unless others need the
 * memory. */
static double patience_for_writing(const nr_connection *connection)
{
    const nr_net *net = connection->net;
    const nr_limits *limits = &net->core->config.limits;
    if (!connection->greeted)
        return limits->handshake_seconds;
    return (!TAILQ_EMPTY(&net->core->memory.waiting) && connection->peer.bytes) || connection->final_error
               ? limits->message_seconds
               : limits->idle_seconds;
}

static void check(nr_connection *connection, double now)
{
    const nr_limits *limits = &connection->net->core->config.limits;
    bool held_up = connection->incoming && !connection->admitted;
    bool lingering = connection->reading_ended && connection->peer.requests == 0;
    bool in_tls_handshake = connection->channel.ssl && !SSL_is_init_finished(connection->channel.ssl);
    bool late_greeting = !connection->greeted && now - connection->opened > limits->handshake_seconds;

    if ((!TAILQ_EMPTY(&connection->outbox) &&
         now - connection->writing_since > patience_for_writing(connection)) ||
        (lingering && now - connection->last_active > limits->message_seconds) ||
        (late_greeting && in_tls_handshake))
        nr_connection_abort(connection);
    else if (lingering)
        nr_connection_wake(connection);
    else if (late_greeting)
        END(connection, handshake_seconds, "there is no \"hello\"");
    else if (!nr_reader_is_idle(&connection->reader) && !held_up &&
             now - connection->reading_since > limits->message_seconds)
        END(connection, message_seconds, "a message is still unfinished");
    else if (nr_reader_is_idle(&connection->reader) && !connection->peer.requests &&
             now - connection->last_active > limits->idle_seconds)
        END(connection, idle_seconds, "the connection is still idle");
}

void nr_enforce_deadlines(nr_net *net)
{
    double now = nr_now();
    for (nr_connection *connection = TAILQ_FIRST(&net->connections), *next; connection; connection = next) {
        next = TAILQ_NEXT(connection, link);
        /* A connection that is not being read would otherwise keep a device busy for a client that has died.
         */
        if (connection->peer.requests && nr_channel_is_deserted(&connection->channel))
            nr_connection_fail(connection, &(nr_error){"the program reading the output has quit"});
        else if (connection->kind == NR_ACCEPTED)
            check(connection, now);
    }
}

/* Turning the newcomer away instead would let silent strangers lock everyone out. */
void nr_limit_handshakes(nr_net *net)
{
    for (nr_connection *connection = TAILQ_FIRST(&net->connections), *next;
         connection && net->connection_count - net->greeted_count >= net->core->config.limits.max_handshakes;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        if (!connection->greeted)
            nr_connection_abort(connection);
    }
}
