/* Tensors between the host's rows, columns and channels, and a GPU's tiles. */
#pragma once

#include "engine/backend.h"
#include "engine/model/layout.h"
#include "shaders/common/launch.h"

tensor_view nr_gpu_view(uint64_t address, nr_size size, uint32_t channels, nr_element element);

static inline uint32_t nr_gpu_tiles(const tensor_view *tensor)
{
    return (uint32_t)(tensor->width * tensor->height / TILE_TOKENS);
}

/* How a backend moves bytes, and orders them within one group of one tile. */
typedef struct nr_gpu_copier {
    void *context;
    int (*copy)(void *context, uint64_t address, void *host, size_t bytes, nr_direction direction,
                nr_error *error);
    /* The place, in elements, of an even channel. The next channel follows it. */
    size_t (*place)(size_t token, size_t channel, bool halves);
} nr_gpu_copier;

/* For a tensor of 32 channels or more. */
int nr_gpu_copy_tiles(const nr_gpu_copier *copier, tensor_view tensor, void *host, nr_direction direction,
                      nr_error *error);
