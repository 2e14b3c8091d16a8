/* All that the frames of one size share on a GPU. */
#pragma once

#include "engine/cuda/weights.h"
#include "engine/gpu/command_cache.h"
#include "engine/gpu/timestamps.h"

/* Pinned host memory, and its twin on the device. */
typedef struct nr_cuda_mirror {
    void *host;
    CUdeviceptr device;
    size_t bytes;
} nr_cuda_mirror;

/* One frame's way up, through the kernels, and down. */
typedef struct nr_cuda_slot {
    nr_cuda_mirror up, down;
    CUevent uploaded, downloaded;
    nr_gpu_timestamps timestamps;
    CUevent events[NR_MAX_TIMESTAMPS]; /* of the timestamps */
    bool busy, packs;
} nr_cuda_slot;

typedef struct nr_cuda_plan {
    nr_cuda_device *device;
    nr_schedule schedule;
    CUdeviceptr arena;
    CUdeviceptr parameters; /* the running frame's, at a fixed address, so that one recording serves all */
    nr_command_cache cache;
    CUgraphExec recordings[NR_CACHED_LISTS];
    nr_cuda_slot slots[NR_MAX_IN_FLIGHT];
} nr_cuda_plan;

typedef struct nr_cuda_buffer {
    const nr_cuda_device *device;
    CUdeviceptr address;
} nr_cuda_buffer;
