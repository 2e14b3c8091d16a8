/* Where a block's weights lie in its records, and the order of their elements. */
#pragma once

#include "engine/model/topology.h"

#include <stddef.h>

typedef enum nr_part_type {
    NR_ABSENT,
    NR_E4M3_MATRIX,
    NR_HALF_MATRIX,
    NR_HALF_VECTOR,
    NR_FLOAT_VECTOR,
} nr_part_type;

/* `count` matrices from `rows` inputs to `columns` outputs, one for each path. A vector has one row. */
typedef struct nr_part {
    nr_part_type type;
    uint32_t count, rows, columns;
    uint32_t span; /* the exact product sums its rows in runs of this length */
    uint32_t record;
    size_t offset, bytes;
} nr_part;

enum { NR_MAX_BLOCK_RECORDS = 5, NR_WINDOW_TOKENS = 64 };

typedef struct nr_block_layout {
    nr_part parts[NR_PART_COUNT];
    uint32_t records;
    size_t record_bytes[NR_MAX_BLOCK_RECORDS];
} nr_block_layout;

void nr_block_layout_of(const nr_block_shape *shape, nr_block_layout *layout);

typedef struct nr_record_name {
    char text[48];
} nr_record_name;
nr_record_name nr_record_name_of(uint32_t block, nr_block_kind kind, uint32_t record);

/* The byte that multiplies input `channel` in an E4M3 matrix. */
static inline size_t nr_e4m3_index(size_t columns, size_t channel, size_t n)
{
    size_t k = (channel & ~(size_t)14) | (channel << 1 & 12) | (channel >> 2 & 2);
    return k / 32 * 32 * columns + n / 16 * 512 + n % 8 * 64 + k % 16 / 4 * 16 + n % 16 / 8 * 8 +
           k % 32 / 16 * 4 + k % 4;
}

static inline size_t nr_half_index(size_t columns, size_t k, size_t n)
{
    return (k / 16 * ((columns + 15) / 16) + n / 16) * 256 + n % 8 * 32 + k % 8 / 2 * 8 + n % 16 / 8 * 4 +
           k % 16 / 8 * 2 + k % 2;
}

static inline size_t nr_bias_index(size_t head, size_t query, size_t key)
{
    return head * 4096 + query / 16 * 1024 + key / 16 * 256 + query % 8 * 32 + key % 8 / 2 * 8 +
           key % 16 / 8 * 4 + query % 16 / 8 * 2 + key % 2;
}
