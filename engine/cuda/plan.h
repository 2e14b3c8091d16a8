/* All that the frames of one size share on a GPU. */
#pragma once

#include "engine/cuda/weights.h"
#include "engine/graph/placement.h"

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
    const nr_cuda_weights *weights;
    const nr_graph *graph;
    nr_placement placement;
    bool in_rows[NR_MAX_TENSORS];
    CUdeviceptr arena, colour, past;
    CUdeviceptr
        parameters; /* the running frame's: with a fixed place for them, one recording serves all frames */
    CUgraphExec recording;
    nr_cuda_slot slots[NR_MAX_IN_FLIGHT];
} nr_cuda_plan;

typedef struct nr_cuda_history {
    const nr_cuda_device *device;
    CUdeviceptr address;
} nr_cuda_history;
