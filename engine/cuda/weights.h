/* A model in device memory. Its stored order is already that of the tensor cores' fragments. */
#pragma once

#include "engine/cuda/device.h"

typedef struct nr_cuda_weights {
    nr_cuda_device *device;
    CUdeviceptr address;
    size_t bytes;
    size_t offsets[NR_MAX_BLOCKS][NR_PART_COUNT];
} nr_cuda_weights;

int nr_cuda_load(void *device, const nr_model *model, void **weights, nr_error *error);
void nr_cuda_unload(void *weights);
