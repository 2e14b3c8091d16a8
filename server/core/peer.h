/* A client, as the core sees it. A connection embeds one, and a test can be one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct nr_request nr_request;

/* Set the callbacks, and zero the rest. */
typedef struct nr_peer {
    void (*reply)(struct nr_peer *peer,
                  nr_request *request); /* it destroys the request when it is done with it */
    void (*wake)(struct nr_peer *peer); /* memory is free again */

    LIST_HEAD(, nr_session) sessions;
    uint64_t requests, bytes; /* that it holds */
    bool waits_for_memory;
    TAILQ_ENTRY(nr_peer) in_line;
} nr_peer;
