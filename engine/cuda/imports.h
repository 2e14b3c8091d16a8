/* Memory that another process has exported from Vulkan. */
#pragma once

#include "engine/cuda/device.h"

typedef struct nr_cuda_import {
    CUexternalMemory handle;
    CUdeviceptr address;
} nr_cuda_import;

/* Empty if the driver cannot import. */
nr_uuid nr_cuda_import_uuid(CUdevice device);

/* As the backend's. */
void *nr_cuda_import_memory(void *device, const nr_gpu_memory *exported);
void nr_cuda_release_import(void *device, void *import);
