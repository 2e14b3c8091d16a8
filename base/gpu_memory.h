/* A GPU's memory that another process has exported from Vulkan, as an opaque descriptor. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum { NR_UUID_BYTES = 16 };

/* In lower case, with its four hyphens. */
typedef struct nr_uuid {
    char text[37];
} nr_uuid;

static inline nr_uuid nr_uuid_of(const uint8_t bytes[NR_UUID_BYTES])
{
    nr_uuid uuid;
    char *next = uuid.text;
    for (int i = 0; i < NR_UUID_BYTES; i++)
        next += sprintf(next, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
    return uuid;
}

/* Vulkan imports it only with the exporter's own size and type, and on the same device and driver. */
typedef struct nr_gpu_memory {
    int descriptor;
    uint32_t type;
    uint64_t bytes;
    nr_uuid device, driver;
} nr_gpu_memory;
