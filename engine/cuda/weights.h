/* A model in device memory. Its stored order is already that of the tensor cores' fragments. */
#pragma once

#include "engine/cuda/device.h"

typedef struct nr_cuda_weights {
    nr_gpu_weights parts;
    const nr_cuda_device *device;
} nr_cuda_weights;

/* Its context is the device. */
extern const nr_weight_form nr_cuda_weight_form;

int nr_cuda_load(void *device, const nr_model *model, void **weights, nr_error *error);
void nr_cuda_unload(void *weights);
