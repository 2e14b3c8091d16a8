/* The caller's memory in which a stream's frames lie. It is pinned a chunk at a time, as frames reach it,
 * because a client's shared memory is mostly holes that pinning would fill. */
#pragma once

#include "engine/engine.h"

typedef struct nr_host_memory nr_host_memory;

/* The most that a device's streams may pin together. */
int nr_pinning_limit(size_t *bytes, nr_error *error);

/* Returns NULL if the device pins nothing, which the other functions accept. */
nr_host_memory *nr_host_memory_open(nr_device *device, uint8_t *start, size_t bytes);

/* Waits for the device, and unpins. */
void nr_host_memory_close(nr_host_memory *host);

bool nr_host_memory_holds(const nr_host_memory *host, const uint8_t *start, size_t bytes);
size_t nr_host_memory_pinned_bytes(const nr_host_memory *host);

typedef struct nr_host_piece {
    void *pin; /* the backend's, or NULL if the chunk was refused, which is final */
    size_t offset, bytes;
} nr_host_piece;

/* As much of a range that it holds as lies in one chunk. That chunk is pinned if this is its first use. */
nr_host_piece nr_host_memory_piece(nr_host_memory *host, const uint8_t *start, size_t bytes);
