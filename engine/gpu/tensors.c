#include "engine/gpu/tensors.h"

#include "engine/gpu/staging.h"

#include <stdlib.h>

tensor_view nr_gpu_view(uint64_t address, nr_size size, uint32_t channels, nr_element element)
{
    return (tensor_view){nr_device_memory(address), (int)size.width, (int)size.height,
                         (int)channels / GROUP_CHANNELS, .halves = element == NR_HALF};
}

static size_t token_at(const tensor_view *tensor, size_t x, size_t y)
{
    size_t tile = y / TILE_SIDE * ((size_t)tensor->width / TILE_SIDE) + x / TILE_SIDE;
    return tensor->in_rows ? y * (size_t)tensor->width + x
                           : tile * TILE_TOKENS + y % TILE_SIDE * TILE_SIDE + x % TILE_SIDE;
}

static void reorder(const nr_gpu_copier *copier, const tensor_view *tensor, uint8_t *tiles, uint8_t *host,
                    nr_direction direction)
{
    size_t width = (size_t)tensor->width, groups = (size_t)tensor->groups,
           element_bytes = tensor->halves ? 2 : 1;
    for (size_t pixel = 0; pixel < width * (size_t)tensor->height; pixel++) {
        size_t token = token_at(tensor, pixel % width, pixel / width);
        for (size_t channel = 0; channel < groups * GROUP_CHANNELS; channel += 2) {
            size_t block = token / TILE_TOKENS * groups + channel / GROUP_CHANNELS;
            size_t within = copier->place(token % TILE_TOKENS, channel % GROUP_CHANNELS, tensor->halves);
            uint8_t *place = tiles + (block * TILE_TOKENS * GROUP_CHANNELS + within) * element_bytes;
            memcpy(direction == NR_TO_HOST ? host : place, direction == NR_TO_HOST ? place : host,
                   2 * element_bytes);
            host += 2 * element_bytes;
        }
    }
}

int nr_gpu_copy_tiles(const nr_gpu_copier *copier, tensor_view tensor, void *host, nr_direction direction,
                      nr_error *error)
{
    size_t bytes = (size_t)nr_gpu_tiles(&tensor) * (size_t)tensor.groups * TILE_TOKENS * GROUP_CHANNELS
                   << tensor.halves;
    uint8_t *tiles = malloc(bytes);
    if (!tiles)
        return nr_fail_memory(error, "a copy of a tensor");
    if (direction == NR_TO_DEVICE)
        reorder(copier, &tensor, tiles, host, direction);
    int status = copier->copy(copier->context, (uintptr_t)tensor.data, tiles, bytes, direction, error);
    if (direction == NR_TO_HOST && !status)
        reorder(copier, &tensor, tiles, host, direction);
    free(tiles);
    return status;
}
