/* What the connections share. The loop's thread owns it. */
#pragma once

#include "server/core/core.h"

typedef struct nr_net {
    nr_core *core;
    uv_loop_t *loop;
    double started;
    TAILQ_HEAD(, nr_connection) connections; /* oldest first */
    uint64_t connection_count, greeted_count;

    void (*broken)(struct nr_net *net, int status,
                   const nr_error *why); /* a connection has ended in a fault */
    void (*closed)(struct nr_net *net);  /* a connection is gone */
} nr_net;
