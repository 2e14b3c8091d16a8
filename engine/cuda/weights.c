#include "engine/cuda/weights.h"

#include "base/util.h"
#include "engine/model/model.h"

#include <stdlib.h>

enum { PART_ALIGNMENT = 256 };

static bool is_widened(const nr_cuda_device *device, const nr_block *block, nr_part_id id)
{
    return device->multiply == NR_MULTIPLY_HALF && block->shape.channels <= WIDENED_CHANNELS &&
           block->layout.parts[id].type == NR_E4M3_MATRIX && id != NR_WDOWN && id != NR_WUP;
}

static size_t device_bytes(const nr_cuda_device *device, const nr_block *block, nr_part_id id)
{
    return block->layout.parts[id].bytes * (is_widened(device, block, id) ? 2 : 1);
}

/* From code_panel to half_panel. */
static void widen(uint16_t *to, const uint8_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t j = i % PANEL_BYTES / 256, lane = i % 256 / 8, k = i % 8;
        size_t source = i - i % PANEL_BYTES + j / 2 * PLANE_BYTES + lane * 16 + j % 2 * 8 + k;
        to[i] = nr_float_to_half(nr_e4m3_to_float(from[source]));
    }
}

/* A tensor core takes these two codes for NaN, and the network for 0. */
static void clear_nan_codes(uint8_t *restrict to, const uint8_t *restrict from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (from[i] & 0x7f) == 0x7f ? 0 : from[i];
}

static void prepare(const nr_cuda_device *device, const nr_block *block, nr_part_id id, void *to)
{
    const nr_part *part = &block->layout.parts[id];
    if (is_widened(device, block, id))
        widen(to, nr_part_data(block, id), part->bytes);
    else if (part->type == NR_E4M3_MATRIX)
        clear_nan_codes(to, nr_part_data(block, id), part->bytes);
    else
        memcpy(to, nr_part_data(block, id), part->bytes);
    for (size_t head = 0; id == NR_TEMPERATURE && head < part->columns; head++)
        ((uint32_t *)to)[head] = 0x10001U * nr_float_to_half(nr_part_value(block, id, head));
}

/* Returns the size of the largest part. */
static size_t lay_out(nr_cuda_weights *weights, const nr_model *model)
{
    size_t largest = PART_ALIGNMENT;
    for (uint32_t block = 0; block < model->block_count; block++) {
        for (nr_part_id id = 0; id < NR_PART_COUNT; id++) {
            size_t bytes = device_bytes(weights->device, &model->blocks[block], id);
            weights->offsets[block][id] = weights->bytes;
            weights->bytes += nr_round_up(bytes, PART_ALIGNMENT);
            largest = NR_MAX(largest, bytes);
        }
    }
    return largest;
}

int nr_cuda_load(void *device, const nr_model *model, void **result, nr_error *error)
{
    nr_cuda_weights *weights = *result = calloc(1, sizeof *weights);
    if (!weights)
        return nr_fail_memory(error, "the weights");
    weights->device = device;
    void *host = malloc(lay_out(weights, model));
    if (!host)
        return nr_fail_memory(error, "the weights");

    nr_cuda_calls calls = nr_cuda_begin(device, error);
    NR_CUDA(&calls, cuMemAlloc, &weights->address, weights->bytes);
    for (uint32_t block = 0; block < model->block_count; block++) {
        for (nr_part_id id = 0; id < NR_PART_COUNT && !calls.status; id++) {
            size_t bytes = device_bytes(device, &model->blocks[block], id);
            if (bytes == 0)
                continue;
            prepare(device, &model->blocks[block], id, host);
            nr_cuda_copy(&calls, device, weights->address + weights->offsets[block][id], host, bytes,
                         NR_TO_DEVICE);
        }
    }
    free(host);
    return calls.status;
}

void nr_cuda_unload(void *state)
{
    nr_cuda_weights *weights = state;
    if (!weights)
        return;
    nr_cuda_settle(weights->device);
    nr_cuda_free(weights->address);
    free(weights);
}
