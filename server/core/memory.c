#include "server/core/memory.h"

void nr_memory_offer_room(nr_memory *memory)
{
    nr_peer *first = TAILQ_FIRST(&memory->waiting);
    if (first)
        first->wake(first);
}

bool nr_memory_has_room(nr_memory *memory, nr_peer *peer, uint64_t bytes, uint64_t most)
{
    const nr_peer *first = TAILQ_FIRST(&memory->waiting);
    bool room = !bytes || ((!first || first == peer) && memory->buffers.in_use + bytes <= most);
    if (!room && !peer->waits_for_memory) {
        TAILQ_INSERT_TAIL(&memory->waiting, peer, in_line);
    } else if (room && peer->waits_for_memory) {
        TAILQ_REMOVE(&memory->waiting, peer, in_line);
        nr_memory_offer_room(memory);
    }
    peer->waits_for_memory = !room;
    return room;
}
