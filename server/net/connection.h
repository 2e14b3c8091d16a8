/* A connection: reads requests while there is room for them, and writes replies. */
#pragma once

#include "protocol/transport/channel.h"
#include "server/core/request.h"
#include "server/net/net.h"

/* One direction of a connection. A file cannot be polled, and is always ready. */
typedef struct nr_watch {
    uv_poll_t handle;
    bool pollable;
    int events;
} nr_watch;

typedef enum nr_connection_kind {
    NR_ACCEPTED, /* from a listener, and the only kind that has time limits */
    NR_ON_STDIO, /* its first message's magic has been read already */
    NR_HANDED_OVER,
} nr_connection_kind;

typedef struct nr_connection {
    TAILQ_ENTRY(nr_connection) link;
    nr_peer peer;
    nr_net *net;
    nr_connection_kind kind;
    nr_channel channel;
    nr_watch watches[2]; /* a socket needs only the first */
    uv_idle_t turn;      /* serves it again on the loop's next turn */
    int open_handles;

    nr_reader reader;
    nr_request *incoming;
    bool greeted, admitted;
    bool reading_ended;
    nr_request *final_error; /* sent after every other reply */
    TAILQ_HEAD(, nr_request) outbox;
    double opened, reading_since, writing_since, last_active;
} nr_connection;

/* Takes the descriptors over. */
int nr_connection_open(nr_net *net, int in, int out, nr_tls *tls, nr_connection_kind kind);

/* Reads no more. It closes after the replies that are due, and an error that gives this reason. */
void nr_connection_end(nr_connection *connection, int status, const char *limit, const nr_error *why);

/* Closes it now, and throws its work away. */
void nr_connection_abort(nr_connection *connection);

/* The same for a broken one. */
void nr_connection_fail(nr_connection *connection, const nr_error *why);

/* Has it look at its state again, on the loop's next turn. */
void nr_connection_wake(nr_connection *connection);
