#include "engine/model/package/logical.h"

#include "base/numbers.h"
#include "base/util.h"

#include <stdio.h>

enum { GROUP = NR_HEAD_CHANNELS, HEAD_TENSOR_ROWS = 16 };

static bool is_wide_window(const nr_block_shape *shape)
{
    return shape->kind == NR_WINDOW && shape->channels > GROUP;
}

static const char *suffix_of(const nr_block_shape *shape, nr_part_id id)
{
    static const char *const usual[NR_PART_COUNT] = {[NR_W0] = "first_projection_weight",
                                                     [NR_W1] = "weight1",
                                                     [NR_W2] = "weight2",
                                                     [NR_W3] = "weight3",
                                                     [NR_WQKV] = "qkv_weight",
                                                     [NR_WPROJ] = "projection_weight",
                                                     [NR_WDOWN] = "weight0",
                                                     [NR_WUP] = "weight0",
                                                     [NR_ADAPTER] = "input_adapter_weight",
                                                     [NR_WHEAD] = "out_gain",
                                                     [NR_FFN_SKIP] = "ffn_cos_skip",
                                                     [NR_ATTN_SKIP] = "attn_cos_skip",
                                                     [NR_MERGE_SKIP] = "sin",
                                                     [NR_UP_SCALE] = "inp_merge_sin",
                                                     [NR_BIAS] = "attn_bias",
                                                     [NR_TEMPERATURE] = "attn_scale",
                                                     [NR_UNREAD_SCALAR] = "attention_scalar",
                                                     [NR_BLEND_SCALE] = "blend_scale"};
    static const char *const by_kind[NR_POST + 1][NR_PART_COUNT] = {
        [NR_WINDOW] = {[NR_W1] = "ffn_expand_weight",
                       [NR_W2] = "ffn_branch_projection_weight",
                       [NR_W3] = "ffn_output_projection_weight"},
        [NR_SPLIT] =
            {[NR_W1] = "group_expand_weight", [NR_W2] = "group_project_weight", [NR_WDOWN] = "weight"},
        [NR_GLOBAL] = {[NR_W1] = "weight", [NR_W2] = "weight"},
        [NR_BRIDGE] = {[NR_WUP] = "conv_weight", [NR_MERGE_SKIP] = "inp_upsample_sin"},
        [NR_POST] = {[NR_MERGE_SKIP] = "inp_merge_cos"}};
    const char *own = shape->kind != NR_WINDOW || is_wide_window(shape) ? by_kind[shape->kind][id] : NULL;
    return own ? own : usual[id];
}

static nr_shape shape_of(const nr_block *block, nr_part_id id)
{
    const nr_part *part = &block->layout.parts[id];
    size_t groups = block->shape.channels / GROUP;
    if (id == NR_BIAS)
        return (nr_shape){3, {groups, NR_WINDOW_TOKENS, NR_WINDOW_TOKENS}};
    if (id == NR_WHEAD)
        return (nr_shape){2, {HEAD_TENSOR_ROWS, part->columns}};
    if (id == NR_W1 && is_wide_window(&block->shape))
        return (nr_shape){5, {groups, part->columns / GROUP, groups, GROUP, GROUP}};
    if (id == NR_W2 && is_wide_window(&block->shape))
        return (nr_shape){4, {groups, part->rows / GROUP, GROUP, GROUP}};
    if (part->count > 1)
        return (nr_shape){3, {part->count, part->rows, part->columns}};
    return part->rows > 1 ? (nr_shape){2, {part->rows, part->columns}} : (nr_shape){1, {part->columns}};
}

static nr_logical_tensor *add(nr_logical_tensors *all, const nr_model *model, uint32_t index, nr_part_id id,
                              const char *suffix)
{
    const nr_block *block = &model->blocks[index];
    const nr_part *part = &block->layout.parts[id];
    nr_logical_tensor *tensor = &all->at[all->count++];
    *tensor = (nr_logical_tensor){"", shape_of(block, id), 1, part->type == NR_FLOAT_VECTOR, block, id};
    snprintf(tensor->name, sizeof tensor->name, "block%u.layer%u.%s", index,
             id == NR_BLEND_SCALE ? 0 : part->record, suffix);
    for (size_t i = 0; i < tensor->shape.rank; i++)
        tensor->count *= tensor->shape.sides[i];
    return tensor;
}

nr_logical_tensors nr_logical_tensors_of(const nr_model *model, uint32_t index)
{
    const nr_block *block = &model->blocks[index];
    nr_logical_tensors all = {0};
    for (nr_part_id id = 0; id < NR_PART_COUNT; id++) {
        if (block->layout.parts[id].type == NR_ABSENT)
            continue;
        size_t count = add(&all, model, index, id, suffix_of(&block->shape, id))->count;
        if (id == NR_WHEAD)
            add(&all, model, index, id, "out_conv_weight")->first = count;
    }
    return all;
}

/* Where a run of 32 logical elements of an E4M3 matrix begins. They share a row. */
typedef struct run {
    size_t matrix, row, column;
} run;

static run run_at(const nr_logical_tensor *tensor, size_t i)
{
    const nr_part *part = &tensor->block->layout.parts[tensor->part];
    size_t elements = (size_t)part->rows * part->columns, within = i % elements;
    run at = {i / elements, within / part->columns, within % part->columns};
    if (tensor->shape.rank == NR_MAX_RANK) {
        at.row = within / GROUP % part->rows;
        at.column = within / GROUP / part->rows * GROUP;
    } else if (tensor->part == NR_WQKV) {
        at.column = 3 * (at.column % part->rows) + at.column / part->rows * GROUP;
    }
    return at;
}

static size_t code_place(const nr_part *part, run at, size_t i)
{
    return at.matrix * part->rows * part->columns + nr_e4m3_index(part->columns, at.row, at.column + i);
}

/* From 8y + x. */
static size_t window_token(size_t position)
{
    size_t x = position % 8, y = position / 8;
    return y / 4 * 32 + x / 4 * 16 + y % 4 * 4 + x % 4;
}

/* For the other types, in elements. */
static size_t value_place(const nr_logical_tensor *tensor, size_t i)
{
    const nr_part *part = &tensor->block->layout.parts[tensor->part];
    size_t heads = tensor->shape.sides[0], side = NR_WINDOW_TOKENS;
    i += tensor->first;
    if (part->type == NR_HALF_MATRIX)
        return nr_half_index(part->columns, i / part->columns, i % part->columns);
    if (tensor->part == NR_BIAS && heads != 1 && heads != 16)
        return nr_bias_index(i / side / side, window_token(i / side % side), window_token(i % side));
    return i;
}

float nr_logical_value(const nr_logical_tensor *tensor, size_t index)
{
    return nr_part_value(tensor->block, tensor->part, value_place(tensor, index));
}

void nr_logical_read(const nr_logical_tensor *tensor, uint8_t *values)
{
    const nr_part *part = &tensor->block->layout.parts[tensor->part];
    const uint8_t *stored = nr_part_data(tensor->block, tensor->part);
    size_t size = tensor->is_float ? 4 : 2;
    if (part->type != NR_E4M3_MATRIX) {
        for (size_t i = 0; i < tensor->count; i++)
            memcpy(values + i * size, stored + value_place(tensor, i) * size, size);
        return;
    }
    uint16_t halves[256];
    nr_e4m3_halves(halves);
    for (size_t first = 0; first < tensor->count; first += GROUP) {
        run at = run_at(tensor, first);
        for (size_t i = 0; i < GROUP; i++)
            nr_store_le(values + 2 * (first + i), halves[stored[code_place(part, at, i)]], 2);
    }
}

size_t nr_logical_write(const nr_logical_tensor *tensor, const uint8_t *values)
{
    const nr_part *part = &tensor->block->layout.parts[tensor->part];
    uint8_t *stored = (uint8_t *)nr_part_data(tensor->block, tensor->part);
    size_t size = tensor->is_float ? 4 : 2, rounded = 0;
    if (part->type != NR_E4M3_MATRIX) {
        for (size_t i = 0; i < tensor->count; i++)
            memcpy(stored + value_place(tensor, i) * size, values + i * size, size);
        return 0;
    }
    for (size_t first = 0; first < tensor->count; first += GROUP) {
        run at = run_at(tensor, first);
        for (size_t i = 0; i < GROUP; i++) {
            float value = nr_half_at(values, first + i);
            uint8_t code = stored[code_place(part, at, i)] = nr_float_to_e4m3(value);
            rounded += nr_e4m3_to_float(code) != value;
        }
    }
    return rounded;
}

nr_shape_text nr_shape_format(const nr_shape *shape)
{
    nr_shape_text result = {""};
    char *next = result.text;
    for (size_t i = 0; i < shape->rank; i++)
        next += sprintf(next, i ? "x%zu" : "%zu", shape->sides[i]);
    return result;
}
