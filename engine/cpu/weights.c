#include "engine/cpu/weights.h"

#include "base/pages.h"
#include "base/util.h"
#include "engine/model/model.h"

#include <stdlib.h>

enum { PANEL_CODES = NR_GROUP * NR_GROUP, FIRST_UNFIXED_CODE = 0x68 /* 64 */ };

typedef struct loading {
    const nr_model *model;
    nr_cpu_weights *weights;
    uint16_t stored_pair[NR_PANEL]; /* where each pair of a panel lies in the container's order */
} loading;

static bool kept_widened(const nr_block *block)
{
    return block->shape.channels < NR_PHASED_CHANNELS;
}

static size_t prepared_bytes(const nr_block *block, nr_part_id id)
{
    const nr_part *part = &block->layout.parts[id];
    size_t element = part->type != NR_E4M3_MATRIX ? sizeof(float) : kept_widened(block) ? 2 : 1;
    return nr_round_up((size_t)part->count * part->rows * part->columns * element, 64);
}

/* Returns the largest magnitude among the codes. */
static uint8_t reorder_panel(const loading *load, uint8_t *restrict codes, const uint8_t *restrict stored)
{
    for (size_t pair = 0; pair < NR_PANEL; pair++)
        memcpy(codes + 2 * pair, stored + load->stored_pair[pair], 2);

    uint8_t largest = 0;
    for (size_t i = 0; i < PANEL_CODES; i++) {
        codes[i] = (codes[i] & 0x7f) == 0x7f ? 0 : codes[i];
        uint8_t magnitude = codes[i] & 0x7f;
        largest = NR_MAX(largest, magnitude);
    }
    return largest;
}

/* The largest sum of one column's magnitudes over a run of panels. */
static uint32_t reach_of_run(const nr_kernels *kernels, const uint8_t *codes, uint32_t panels)
{
    uint32_t sums[NR_PANEL] = {0}, reach = 0;
    for (size_t panel = 0; panel < panels; panel++) {
        alignas(64) uint32_t pairs[NR_PANEL];
        alignas(64) uint8_t magnitudes[PANEL_CODES];
        for (size_t i = 0; i < PANEL_CODES; i++)
            magnitudes[i] = codes[panel * PANEL_CODES + i] & 0x7f;
        kernels->widen(pairs, magnitudes, PANEL_CODES, true);
        for (size_t i = 0; i < NR_PANEL; i++)
            sums[i] += (pairs[i] & 0xffff) + (pairs[i] >> 16);
    }
    for (size_t column = 0; column < NR_GROUP; column++) {
        uint32_t sum = 0;
        for (size_t pair = 0; pair < NR_PAIRS; pair++)
            sum += sums[column * NR_PAIRS + pair];
        reach = NR_MAX(reach, sum);
    }
    return reach;
}

/* Reorders a matrix into `codes`, and returns its reach. */
static uint32_t reorder_matrix(const loading *load, uint8_t *codes, const nr_part *part,
                               const uint8_t *stored)
{
    const nr_cpu *cpu = load->weights->cpu;
    const uint32_t groups = part->rows / NR_GROUP, slices = part->columns / NR_GROUP;
    uint32_t reach = cpu->precision == NR_FAST ? 0 : NR_NOT_FIXED;
    for (size_t slice = 0; slice < (size_t)part->count * slices;
         slice++, codes += (size_t)groups * PANEL_CODES) {
        const uint8_t *first = stored + (slice / slices * slices * groups + slice % slices) * PANEL_CODES;
        for (size_t group = 0; group < groups; group++)
            if (reorder_panel(load, codes + group * PANEL_CODES, first + group * slices * PANEL_CODES) >=
                FIRST_UNFIXED_CODE)
                reach = NR_NOT_FIXED;
        for (uint32_t group = 0; group < groups && reach != NR_NOT_FIXED; group += NR_RUN) {
            uint32_t run = reach_of_run(cpu->kernels, codes + (size_t)group * PANEL_CODES,
                                        NR_MIN(groups - group, (uint32_t)NR_RUN));
            reach = NR_MAX(reach, run);
        }
    }
    return reach;
}

static void prepare_matrix(const loading *load, nr_cpu_part *out, const nr_block *block, nr_part_id id,
                           nr_worker *worker)
{
    const nr_part *part = &block->layout.parts[id];
    out->widened = kept_widened(block);
    out->slices = part->count * part->columns / NR_GROUP;
    uint8_t *codes = out->widened ? (uint8_t *)worker->widened : out->data;
    out->slice = (nr_slice){.groups = part->rows / NR_GROUP,
                            .step = NR_FINE_STEP,
                            .span = part->span / NR_GROUP,
                            .reach = reorder_matrix(load, codes, part, nr_part_data(block, id))};
    if (out->widened)
        load->weights->cpu->kernels->widen(out->data, codes, part->bytes, out->slice.reach != NR_NOT_FIXED);
}

static size_t stored_index(nr_part_id id, const nr_part *part, size_t i)
{
    if (part->type == NR_HALF_MATRIX)
        return nr_half_index(part->columns, i % part->rows, i / part->rows);
    if (id == NR_BIAS)
        return nr_bias_index(i / NR_UNIT / NR_UNIT, i % NR_UNIT, i / NR_UNIT % NR_UNIT);
    return i;
}

static void prepare_floats(const loading *load, float *out, const nr_block *block, nr_part_id id)
{
    const nr_part *part = &block->layout.parts[id];
    for (size_t i = 0; i < (size_t)part->rows * part->columns; i++) {
        float value = nr_part_value(block, id, stored_index(id, part, i));
        out[i] = id == NR_TEMPERATURE ? nr_round_half(value) : value;
        /* The fast kernels count on meeting finite numbers only. */
        if (load->weights->cpu->precision == NR_FAST && !isfinite(out[i]))
            out[i] = isnan(value) ? 0 : copysignf(NR_HALF_MAX, value);
    }
}

static void prepare_part(void *context, size_t index, uint32_t worker)
{
    const loading *load = context;
    const nr_block *block = &load->model->blocks[index / NR_PART_COUNT];
    nr_part_id id = index % NR_PART_COUNT;
    nr_cpu_part *out = &load->weights->blocks[index / NR_PART_COUNT].parts[id];
    if (block->layout.parts[id].type == NR_E4M3_MATRIX)
        prepare_matrix(load, out, block, id, &load->weights->cpu->workers[worker]);
    else
        prepare_floats(load, out->data, block, id);
}

/* Gives each part its place in the memory, if there is any yet. Returns the bytes needed. */
static size_t place_parts(nr_cpu_weights *weights, const nr_model *model)
{
    size_t offset = 0;
    for (uint32_t i = 0; i < model->block_count; i++) {
        for (nr_part_id id = 0; id < NR_PART_COUNT; id++) {
            size_t bytes = prepared_bytes(&model->blocks[i], id);
            weights->blocks[i].parts[id].data = weights->memory && bytes ? weights->memory + offset : NULL;
            offset += bytes;
        }
    }
    return offset;
}

int nr_cpu_load(void *device, const nr_model *model, void **result, nr_error *error)
{
    nr_cpu_weights *weights = *result =
        calloc(1, sizeof *weights + model->block_count * sizeof(nr_cpu_block));
    if (!weights || !(weights->memory = nr_pages_allocate(weights->bytes = place_parts(weights, model))))
        return nr_fail_memory(error, "the weights");
    weights->cpu = device;
    place_parts(weights, model);

    loading load = {.model = model, .weights = weights};
    for (size_t pair = 0; pair < NR_PANEL; pair++)
        load.stored_pair[pair] = (uint16_t)nr_e4m3_index(NR_GROUP, pair % NR_PAIRS * 2, pair / NR_PAIRS);
    nr_pool_run(weights->cpu->pool, (size_t)model->block_count * NR_PART_COUNT, prepare_part, &load);
    return nr_pool_status(weights->cpu->pool, error);
}

void nr_cpu_unload(void *loaded)
{
    nr_cpu_weights *weights = loaded;
    if (weights)
        nr_pages_free(weights->memory);
    free(weights);
}
