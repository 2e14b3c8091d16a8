#include "engine/frame/host_memory.h"

#include "base/options.h"
#include "base/util.h"
#include "engine/network.h"

#include <stdlib.h>
#include <unistd.h>

/* A copy ends with its chunk. At this size, starting the next costs a few hundredths of its time. */
enum { CHUNK_BYTES = 4 << 20 };

typedef struct chunk {
    void *pin;
    bool asked;
} chunk;

struct nr_host_memory {
    nr_device *device;
    uint8_t *start; /* it is whole pages */
    size_t bytes, pinned_bytes;
    chunk chunks[];
};

int nr_pinning_limit(size_t *bytes, nr_error *error)
{
    const char *text = getenv("NR_PINNED_MIB");
    *bytes = (size_t)sysconf(_SC_PHYS_PAGES) / 8 * (size_t)sysconf(_SC_PAGESIZE);
    if (!text || !*text)
        return 0;
    uint32_t mib;
    nr_error wanted;
    if (!nr_read_count(&(nr_option){.high = UINT32_MAX}, text, &mib, &wanted))
        return nr_fail(error, -EINVAL, "NR_PINNED_MIB takes a whole number of MiB, not '%.64s'", text);
    *bytes = (size_t)mib << 20;
    return 0;
}

nr_host_memory *nr_host_memory_open(nr_device *device, uint8_t *start, size_t bytes)
{
    if (!device->backend->pin)
        return NULL;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (uintptr_t)start % page;
    bytes = nr_round_up(before + bytes, page);
    nr_host_memory *host = calloc(1, sizeof *host + nr_divide_up(bytes, CHUNK_BYTES) * sizeof(chunk));
    if (host)
        *host = (nr_host_memory){device, start - before, bytes};
    return host;
}

void nr_host_memory_close(nr_host_memory *host)
{
    if (!host)
        return;
    nr_device *device = host->device;
    for (size_t i = 0; i < nr_divide_up(host->bytes, CHUNK_BYTES); i++)
        if (host->chunks[i].pin)
            device->backend->unpin(device->state, host->chunks[i].pin);
    device->pinnable_bytes += host->pinned_bytes;
    free(host);
}

bool nr_host_memory_holds(const nr_host_memory *host, const uint8_t *start, size_t bytes)
{
    return host && bytes <= host->bytes && (uintptr_t)start - (uintptr_t)host->start <= host->bytes - bytes;
}

size_t nr_host_memory_pinned_bytes(const nr_host_memory *host)
{
    return host ? host->pinned_bytes : 0;
}

static void *pin_chunk(nr_host_memory *host, size_t index)
{
    nr_device *device = host->device;
    size_t offset = index * CHUNK_BYTES, bytes = NR_MIN(host->bytes - offset, CHUNK_BYTES);
    void *pin = bytes <= device->pinnable_bytes
                    ? device->backend->pin(device->state, host->start + offset, bytes)
                    : NULL;
    if (pin) {
        device->pinnable_bytes -= bytes;
        host->pinned_bytes += bytes;
    }
    return pin;
}

nr_host_piece nr_host_memory_piece(nr_host_memory *host, const uint8_t *start, size_t bytes)
{
    size_t index = (size_t)(start - host->start) / CHUNK_BYTES;
    size_t offset = (size_t)(start - host->start) % CHUNK_BYTES;
    if (!host->chunks[index].asked)
        host->chunks[index] = (chunk){pin_chunk(host, index), true};
    return (nr_host_piece){host->chunks[index].pin, offset, NR_MIN(bytes, CHUNK_BYTES - offset)};
}
