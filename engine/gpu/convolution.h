/* The weights of PASS_CONVOLVE on a GPU. */
#pragma once

#include "engine/frame/convolution.h"

#include <stddef.h>

/* How each kind of kernel takes them. The kernels' own comments say more. */
typedef enum nr_convolution_form {
    NR_PLAIN_FLOATS, /* shaders/common/plain_convolution.h */
    NR_MMA_SLICES,   /* shaders/cuda/convolution.cuh */
    NR_MATRIX_PANELS /* shaders/vulkan/convolve.comp */
} nr_convolution_form;

/* As nr_backend's pack_convolution. */
size_t nr_gpu_pack_convolution(nr_convolution_form form, const nr_convolution *layer, uint8_t *packed);
