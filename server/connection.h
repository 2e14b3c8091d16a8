/* A connection: reads requests while there is room for them, and writes replies. */
#pragma once

#include "protocol/transport/channel.h"
#include "server/job.h"

/* One direction of a connection. A file cannot be polled, and is always ready. */
typedef struct nr_watch {
    uv_poll_t handle;
    bool pollable;
    int events;
} nr_watch;

struct nr_connection {
    TAILQ_ENTRY(nr_connection) link; /* oldest first */
    nr_daemon *daemon;
    nr_channel channel;
    nr_watch watches[2]; /* a socket needs only the first */
    uv_idle_t turn;      /* serves it again on the loop's next turn */
    int open_handles;
    bool is_stdio;

    nr_reader reader;
    nr_job *incoming;
    bool greeted, admitted;
    bool reading_ended;
    nr_job *last_word; /* sent after every other reply */
    TAILQ_HEAD(, nr_job) outbox;
    LIST_HEAD(, nr_session) sessions;

    uint64_t jobs, bytes;
    uint64_t ticket; /* its place among those waiting for the daemon's memory, or 0 */
    double opened, reading_since, writing_since, last_active;
};

/* Takes the descriptors over. With --stdio, the first message's magic has been read already. */
int nr_connection_open(nr_daemon *daemon, int in, int out, nr_tls *tls, bool is_stdio);

void nr_connection_greet(nr_connection *connection);
void nr_connection_post(nr_connection *connection, nr_job *job);

/* Whether the daemon has `bytes` for it now. If not, it waits its turn. */
bool nr_connection_has_room(nr_connection *connection, uint64_t bytes);

/* Lets the connection that has waited longest for memory try again. */
void nr_connections_offer_room(nr_daemon *daemon);

/* Reads no more. It closes after the replies that are due, and an error that gives this reason. */
void nr_connection_end(nr_connection *connection, int status, const char *limit, const nr_error *why);

/* Closes it now, and throws its work away. */
void nr_connection_abort(nr_connection *connection);

/* The same for a broken one. With --stdio, that is the program's failure. */
void nr_connection_fail(nr_connection *connection, const nr_error *why);

/* Has it look at its state again, on the loop's next turn. */
void nr_connection_wake(nr_connection *connection);
