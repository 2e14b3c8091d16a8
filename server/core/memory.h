/* The memory of all requests, and the peers that wait for it, first come first served. */
#pragma once

#include "server/core/buffers.h"
#include "server/core/peer.h"

typedef struct nr_memory {
    nr_buffers buffers;
    TAILQ_HEAD(, nr_peer) waiting;
} nr_memory;

/* Whether the peer may take `bytes` now, within `most`. If not, it waits its turn. Asking for none ends a
 * wait. */
bool nr_memory_has_room(nr_memory *memory, nr_peer *peer, uint64_t bytes, uint64_t most);

/* Lets the peer that has waited longest try again. */
void nr_memory_offer_room(nr_memory *memory);
