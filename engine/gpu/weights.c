#include "engine/gpu/weights.h"

#include "base/util.h"

#include <stdlib.h>

enum { PART_ALIGNMENT = 256 };

void nr_gpu_weights_lay_out(nr_gpu_weights *weights, const nr_model *model, const nr_weight_form *form,
                            const nr_gpu_copier *copier)
{
    for (uint32_t block = 0; block < model->block_count; block++) {
        for (nr_part_id id = 0; id < NR_PART_COUNT; id++) {
            size_t bytes = form->bytes(copier->context, &model->blocks[block], id);
            weights->offsets[block][id] = weights->bytes;
            weights->bytes += nr_round_up(bytes, PART_ALIGNMENT);
            weights->largest_part = NR_MAX(weights->largest_part, bytes);
        }
    }
}

static void write_temperatures(const nr_block *block, uint32_t *pairs)
{
    for (size_t head = 0; head < block->layout.parts[NR_TEMPERATURE].columns; head++)
        pairs[head] = 0x10001U * nr_float_to_half(nr_part_value(block, NR_TEMPERATURE, head));
}

/* Parts go up in batches, since each copy is a wait. */
int nr_gpu_weights_upload(const nr_gpu_weights *weights, const nr_model *model, const nr_weight_form *form,
                          const nr_gpu_copier *copier, nr_error *error)
{
    enum { BATCH_BYTES = 4 << 20 };
    uint8_t *batch = calloc(1, BATCH_BYTES + weights->largest_part + PART_ALIGNMENT);
    if (!batch)
        return nr_fail_memory(error, "the weights");
    int status = 0;
    for (size_t i = 0, sent = 0; !status && sent < weights->bytes; i++) {
        const nr_block *block = &model->blocks[i / NR_PART_COUNT];
        nr_part_id id = i % NR_PART_COUNT;
        size_t start = weights->offsets[i / NR_PART_COUNT][id] - sent,
               bytes = form->bytes(copier->context, block, id);
        if (id == NR_TEMPERATURE)
            write_temperatures(block, (uint32_t *)(batch + start));
        else if (bytes > 0)
            form->write(copier->context, block, id, batch + start);
        size_t filled = start + nr_round_up(bytes, PART_ALIGNMENT);
        if (filled >= BATCH_BYTES || sent + filled == weights->bytes) {
            status =
                copier->copy(copier->context, weights->address + sent, batch, filled, NR_TO_DEVICE, error);
            sent += filled;
        }
    }
    free(batch);
    return status;
}
