/* Kernels and copies in the work stream. */
#pragma once

#include "engine/cuda/device.h"

void nr_cuda_launch(nr_cuda_calls *calls, const nr_cuda_device *device, const nr_launch *launch);
void nr_cuda_launch_step(nr_cuda_calls *calls, const nr_cuda_device *device, const nr_schedule *schedule,
                         uint32_t step);

/* Its copies wait for the stream. */
nr_gpu_copier nr_cuda_copier(const nr_cuda_device *device);

/* These are as in nr_backend. */
int nr_cuda_test_instructions(void *device, nr_error *finding, nr_error *error);
size_t nr_cuda_pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed);
int nr_cuda_test_convolution(void *device, nr_error *error);
