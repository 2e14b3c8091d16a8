/* One GPU, with one set of kernels loaded. */
#pragma once

#include "engine/cuda/blocks.h"
#include "engine/cuda/driver.h"
#include "shaders/cuda/launch.h"

#include <stdatomic.h>

typedef struct nr_cuda_device {
    CUdevice handle;
    CUcontext context;
    int multiprocessors;
    nr_multiply multiply;
    CUmodule module, common_module;
    CUfunction kernels[NR_KERNEL_COUNT];
    CUstream up, work, down;
    atomic_bool cancelled;
} nr_cuda_device;

int nr_cuda_list(nr_device_list *list, nr_error *error);
int nr_cuda_open(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error);
void nr_cuda_close(void *device);
void nr_cuda_cancel(void *device);

/* Loads the kernels of the passes, unless they are there. A set that is only tried needs none. */
void nr_cuda_load_common(nr_cuda_calls *calls, nr_cuda_device *device);

/* Makes the device this thread's. The calls start out failed if it has been cancelled. */
nr_cuda_calls nr_cuda_begin(const nr_cuda_device *device, nr_error *error);

/* The same for releasing things: it waits for all work, and goes on whatever has failed. */
void nr_cuda_settle(const nr_cuda_device *device);

/* Accepts 0. */
void nr_cuda_free(CUdeviceptr address);
