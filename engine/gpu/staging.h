/* What crosses the bus for one frame. Up goes one buffer: the parameters, then each plane that the frame
 * reads, in the format it arrived in and without its padding. Down comes the packed picture. */
#pragma once

#include "engine/frame/job.h"

typedef struct nr_traffic {
    size_t up, down; /* bytes */
    size_t room;     /* that `up` would be if there were a history */
} nr_traffic;

nr_traffic nr_traffic_of(const nr_frame_job *job);

/* The device memory of a plan's two surfaces, and of its slots for 8-bit RGBA frames with float motion. */
size_t nr_usual_frame_bytes(nr_size size);

/* Where a frame's surfaces and its two buffers lie on the device. */
typedef struct nr_gpu_places {
    uint64_t colour, past, history_in, history_out, up, down;
} nr_gpu_places;

/* Fills `host` with what goes up. */
void nr_stage(uint8_t *host, const nr_frame_job *job, const nr_gpu_places *places);

void nr_unstage(const nr_picture *output, const uint8_t *host);

/* A device's address, as the shared source holds it. The host never follows it. */
static inline memory nr_device_memory(uint64_t address)
{
    return (memory)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}
