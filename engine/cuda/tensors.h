/* Tensors between the host's rows, columns and channels, and the kernels' fragments. */
#pragma once

#include "engine/cuda/device.h"

tensor_view nr_cuda_view(CUdeviceptr address, nr_size size, uint32_t channels, nr_element element);

/* For a tensor of 32 channels or more. */
void nr_cuda_copy_tensor(nr_cuda_calls *calls, const nr_cuda_device *device, tensor_view tensor, void *host,
                         nr_direction direction);
