/* The memory of queued requests. A few buffers are kept for reuse, since fresh pages cost more than copying.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NR_SPARE_BUFFERS = 4 };

typedef struct nr_buffers {
    uint64_t in_use; /* bytes */
    struct {
        uint8_t *data;
        uint64_t capacity;
    } spares[NR_SPARE_BUFFERS];
} nr_buffers;

/* NULL when memory has run out. Spares are freed as needed to keep the whole within `most`. */
uint8_t *nr_buffers_take(nr_buffers *buffers, uint64_t bytes, uint64_t most);
void nr_buffers_give_back(nr_buffers *buffers, uint8_t *data, uint64_t bytes);
void nr_buffers_free_spares(nr_buffers *buffers);
