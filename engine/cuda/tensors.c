#include "engine/cuda/tensors.h"

#include "engine/gpu/staging.h"

#include <stdlib.h>

tensor_view nr_cuda_view(CUdeviceptr address, nr_size size, uint32_t channels, nr_element element)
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

/* Where an even channel and the next lie. shaders/cuda/fragments.cuh describes the order. */
static size_t pair_offset(const tensor_view *tensor, size_t token, size_t channel)
{
    size_t fragment = token / TILE_TOKENS * (size_t)tensor->groups + channel / GROUP_CHANNELS;
    size_t lane = token % 8 * 4 + channel % 8 / 2, r = token % TILE_TOKENS / 8,
           j = channel % GROUP_CHANNELS / 8;
    if (tensor->halves)
        return fragment * HALVES_BYTES + j / 2 * PLANE_BYTES + lane * 16 + j % 2 * 8 + r * 4;
    return fragment * CODES_BYTES + lane * 16 + j / 2 * 8 + r * 4 + j % 2 * 2;
}

static void reorder(const tensor_view *tensor, uint8_t *fragments, uint8_t *host, nr_direction direction)
{
    size_t pair_bytes = tensor->halves ? 4 : 2;
    for (size_t y = 0; y < (size_t)tensor->height; y++) {
        for (size_t x = 0; x < (size_t)tensor->width; x++) {
            for (size_t channel = 0; channel < (size_t)tensor->groups * GROUP_CHANNELS; channel += 2) {
                uint8_t *place = fragments + pair_offset(tensor, token_at(tensor, x, y), channel);
                memcpy(direction == NR_TO_HOST ? host : place, direction == NR_TO_HOST ? place : host,
                       pair_bytes);
                host += pair_bytes;
            }
        }
    }
}

void nr_cuda_copy_tensor(nr_cuda_calls *calls, const nr_cuda_device *device, tensor_view tensor, void *host,
                         nr_direction direction)
{
    size_t tiles = (size_t)tensor.width * (size_t)tensor.height / TILE_TOKENS;
    size_t bytes = tiles * (size_t)tensor.groups * (tensor.halves ? HALVES_BYTES : CODES_BYTES);
    if (calls->status)
        return;
    uint8_t *fragments = malloc(bytes);
    if (!fragments) {
        calls->status = nr_fail_memory(calls->error, "a copy of a tensor");
        return;
    }
    if (direction == NR_TO_DEVICE)
        reorder(&tensor, fragments, host, direction);
    nr_cuda_copy(calls, device, (CUdeviceptr)tensor.data, fragments, bytes, direction);
    if (direction == NR_TO_HOST && !calls->status)
        reorder(&tensor, fragments, host, direction);
    free(fragments);
}
