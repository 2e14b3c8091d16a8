/* All that the frames of one size share on a GPU. */
#pragma once

#include "engine/cuda/weights.h"

/* Pinned host memory, and its twin on the device. */
typedef struct nr_cuda_mirror {
    void *host;
    CUdeviceptr device;
    size_t bytes;
} nr_cuda_mirror;

/* A frame goes down the levels and up again, with the work around the network at each end. */
enum { NR_CUDA_MARKS = 2 * NR_TIMED_STAGES + 1 };

/* One frame's way up, through the kernels, and down. */
typedef struct nr_cuda_slot {
    nr_cuda_mirror up, down;
    CUevent uploaded, downloaded;
    CUevent
        marks[NR_CUDA_MARKS];  /* the work's start, the start of each stage if those are timed, and its end */
    int stages[NR_CUDA_MARKS]; /* that each mark begins */
    int mark_count;
    bool busy;
} nr_cuda_slot;

typedef struct nr_cuda_plan {
    const nr_cuda_device *device;
    nr_schedule
        schedule; /* with a fixed place for the running frame's parameters, one recording serves all */
    CUdeviceptr arena, colour, past, parameters;
    CUgraphExec recording;
    nr_cuda_slot slots[NR_MAX_IN_FLIGHT];
} nr_cuda_plan;

typedef struct nr_cuda_history {
    const nr_cuda_device *device;
    CUdeviceptr address;
} nr_cuda_history;
