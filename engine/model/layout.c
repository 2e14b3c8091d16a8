#include "engine/model/layout.h"

#include "base/util.h"

#include <stdio.h>

enum { PAD_BYTES = 16, PATH_HIDDEN = 128, SPLIT_PATHS = 8 };

static void next_record(nr_block_layout *layout)
{
    layout->records++;
}

static void pad(nr_block_layout *layout)
{
    layout->record_bytes[layout->records - 1] += PAD_BYTES;
}

static void add(nr_block_layout *layout, nr_part_id id, nr_part_type type, uint32_t count, uint32_t rows,
                uint32_t columns)
{
    size_t elements = (size_t)count * rows * (type == NR_HALF_MATRIX ? nr_round_up(columns, 16) : columns);
    size_t bytes = type == NR_E4M3_MATRIX    ? elements
                   : type == NR_FLOAT_VECTOR ? nr_round_up(elements * 4, PAD_BYTES)
                                             : elements * 2;
    uint32_t record = layout->records - 1;
    layout->parts[id] =
        (nr_part){type, count, rows, columns, rows, record, layout->record_bytes[record], bytes};
    layout->record_bytes[record] += bytes;
}

static void matrix(nr_block_layout *layout, nr_part_id id, uint32_t rows, uint32_t columns)
{
    add(layout, id, NR_E4M3_MATRIX, 1, rows, columns);
}

static void halves(nr_block_layout *layout, nr_part_id id, uint32_t length)
{
    add(layout, id, NR_HALF_VECTOR, 1, 1, length);
}

static void temperatures(nr_block_layout *layout, uint32_t channels)
{
    add(layout, NR_TEMPERATURE, NR_FLOAT_VECTOR, 1, 1, channels / NR_HEAD_CHANNELS);
}

static void window_attention(nr_block_layout *layout, uint32_t c)
{
    matrix(layout, NR_WQKV, c, 3 * c);
    halves(layout, NR_BIAS, c / NR_HEAD_CHANNELS * NR_WINDOW_TOKENS * NR_WINDOW_TOKENS);
    temperatures(layout, c);
}

static void projection(nr_block_layout *layout, uint32_t c)
{
    matrix(layout, NR_WPROJ, c, c);
    halves(layout, NR_ATTN_SKIP, c);
}

/* What lies between a window block's feed-forward matrices and its attention. */
static void window_middle(nr_block_layout *layout, const nr_block_shape *shape)
{
    uint32_t c = shape->channels;
    bool padded = !shape->up || c == NR_HEAD_CHANNELS;
    if (shape->up)
        matrix(layout, NR_WUP, 2 * c, c);
    if (padded)
        pad(layout);
    if (shape->kind == NR_PRE)
        add(layout, NR_ADAPTER, NR_HALF_MATRIX, 1, NR_FEATURES, c);
    halves(layout, NR_FFN_SKIP, c);
    if (shape->kind == NR_POST)
        halves(layout, NR_UP_SCALE, c);
    else if (padded)
        pad(layout);
    if (shape->up || shape->kind == NR_POST)
        halves(layout, NR_MERGE_SKIP, c);
}

static void window_block(nr_block_layout *layout, const nr_block_shape *shape)
{
    uint32_t c = shape->channels, paths = c / NR_HEAD_CHANNELS;
    add(layout, NR_W1, NR_E4M3_MATRIX, paths, c, PATH_HIDDEN);
    add(layout, NR_W2, NR_E4M3_MATRIX, paths, PATH_HIDDEN, NR_HEAD_CHANNELS);
    if (paths > 1)
        matrix(layout, NR_W3, c, c);
    window_middle(layout, shape);
    window_attention(layout, c);
    projection(layout, c);
    if (shape->down)
        matrix(layout, NR_WDOWN, c, 2 * c);
    if (!shape->down || paths == 1)
        pad(layout);
    if (shape->kind == NR_POST) {
        add(layout, NR_WHEAD, NR_HALF_MATRIX, 1, c, NR_OUTPUTS);
        next_record(layout);
        halves(layout, NR_BLEND_SCALE, 1);
    }
}

static void split_block(nr_block_layout *layout, const nr_block_shape *shape)
{
    uint32_t c = shape->channels, path = c / SPLIT_PATHS;
    matrix(layout, NR_W0, c, c);
    add(layout, NR_W1, NR_E4M3_MATRIX, SPLIT_PATHS, path, 4 * path);
    add(layout, NR_W2, NR_E4M3_MATRIX, SPLIT_PATHS, 4 * path, path);
    next_record(layout);
    matrix(layout, NR_W3, c, c);
    halves(layout, NR_FFN_SKIP, c);
    next_record(layout);
    window_attention(layout, c);
    next_record(layout);
    projection(layout, c);
    if (shape->down) {
        next_record(layout);
        matrix(layout, NR_WDOWN, c, 2 * c);
        pad(layout);
    }
}

static void global_block(nr_block_layout *layout, uint32_t c)
{
    matrix(layout, NR_W1, c, 4 * c);
    pad(layout);
    next_record(layout);
    matrix(layout, NR_W2, 4 * c, c);
    halves(layout, NR_FFN_SKIP, c);
    next_record(layout);
    temperatures(layout, c);
    matrix(layout, NR_WQKV, c, 3 * c);
    next_record(layout);
    halves(layout, NR_UNREAD_SCALAR, 1);
    next_record(layout);
    projection(layout, c);

    layout->parts[NR_W2].span = 1024;
    layout->parts[NR_WQKV].span = 512;
    layout->parts[NR_WPROJ].span = 256;
}

static void bridge(nr_block_layout *layout, uint32_t c)
{
    matrix(layout, NR_WUP, 2 * c, c);
    halves(layout, NR_MERGE_SKIP, c);
    layout->parts[NR_WUP].span = 256;
}

void nr_block_layout_of(const nr_block_shape *shape, nr_block_layout *layout)
{
    *layout = (nr_block_layout){.records = 1};
    if (shape->kind == NR_SPLIT)
        split_block(layout, shape);
    else if (shape->kind == NR_GLOBAL)
        global_block(layout, shape->channels);
    else if (shape->kind == NR_BRIDGE)
        bridge(layout, shape->channels);
    else
        window_block(layout, shape);
}

nr_record_name nr_record_name_of(uint32_t block, nr_block_kind kind, uint32_t record)
{
    nr_record_name name;
    if (kind == NR_POST && record == 1)
        snprintf(name.text, sizeof name.text, "block%u.layer0.blend_scale", block);
    else
        snprintf(name.text, sizeof name.text, "block%u.layer%u.layer", block, record);
    return name;
}
