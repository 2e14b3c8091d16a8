#include "server/core/buffers.h"

#include "base/pages.h"
#include "base/util.h"

/* Eight steps to each power of two, so that compressed frames of changing length can share buffers. */
static uint64_t capacity_for(uint64_t bytes)
{
    uint64_t step = 4096;
    while (step * 16 < bytes)
        step *= 2;
    return nr_round_up(bytes, step);
}

uint8_t *nr_buffers_take(nr_buffers *buffers, uint64_t bytes, uint64_t most)
{
    uint64_t capacity = capacity_for(bytes), spare_bytes = 0;
    uint8_t *data = NULL;
    for (size_t i = 0; i < NR_SPARE_BUFFERS && !data; i++) {
        if (buffers->spares[i].capacity == capacity) {
            data = buffers->spares[i].data;
            memset(&buffers->spares[i], 0, sizeof buffers->spares[i]);
        }
        spare_bytes += buffers->spares[i].capacity;
    }
    if (!data && buffers->in_use + spare_bytes + capacity > most)
        nr_buffers_free_spares(buffers);
    if (!data)
        data = nr_pages_allocate(capacity);
    buffers->in_use += data ? bytes : 0;
    return data;
}

void nr_buffers_give_back(nr_buffers *buffers, uint8_t *data, uint64_t bytes)
{
    buffers->in_use -= bytes;
    size_t place = 0;
    while (place < NR_SPARE_BUFFERS - 1 && buffers->spares[place].data)
        place++;
    nr_pages_free(buffers->spares[place].data);
    memmove(&buffers->spares[1], &buffers->spares[0], place * sizeof buffers->spares[0]);
    buffers->spares[0].data = data;
    buffers->spares[0].capacity = capacity_for(bytes);
}

void nr_buffers_free_spares(nr_buffers *buffers)
{
    for (size_t i = 0; i < NR_SPARE_BUFFERS; i++)
        nr_pages_free(buffers->spares[i].data);
    memset(buffers->spares, 0, sizeof buffers->spares);
}
