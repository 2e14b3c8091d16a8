/* The parts of a block's weights, and the network's inputs and outputs. C and CUDA; prelude.glsl repeats
 * them. */
#pragma once

enum { NR_FEATURES = 16, NR_OUTPUTS = 4 };

typedef enum nr_part_id {
    NR_W0,
    NR_W1,
    NR_W2,
    NR_W3,
    NR_WQKV,
    NR_WPROJ,
    NR_WDOWN,
    NR_WUP,
    NR_ADAPTER,
    NR_WHEAD,
    NR_FFN_SKIP,
    NR_ATTN_SKIP,
    NR_MERGE_SKIP,
    NR_UP_SCALE,
    NR_BIAS,
    NR_TEMPERATURE,
    NR_UNREAD_SCALAR,
    NR_BLEND_SCALE,
    NR_PART_COUNT,
} nr_part_id;
