/* Another process's GPU memory, in which a stream's frames lie. A range of the host's addresses stands for
 * it, so that its planes are described as any others are. Nothing is mapped there. */
#pragma once

#include "engine/engine.h"

/* All zero is none. */
typedef struct nr_imported_memory {
    nr_device *device;
    void *state; /* the backend's */
    uint8_t *start;
    size_t bytes;
} nr_imported_memory;

int nr_imported_memory_open(nr_imported_memory *imported, nr_device *device, const nr_gpu_memory *exported,
                            nr_error *error);

/* Waits for the device. */
void nr_imported_memory_close(nr_imported_memory *imported);

static inline bool nr_imported_memory_holds(const nr_imported_memory *imported, const uint8_t *address)
{
    return (uintptr_t)address - (uintptr_t)imported->start < imported->bytes;
}

/* Returns -EINVAL if a plane that lies there breaks a rule of nr_stream_import_memory(). */
int nr_imported_memory_check(const nr_imported_memory *imported, const nr_frame *frame,
                             const nr_picture *output, nr_error *error);
