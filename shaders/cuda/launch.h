/* What the host and the kernels agree on: their names, their shapes and their arguments. C and C++.
 * Include a prelude first. */
#pragma once

#include "engine/model/layout.h"

enum {
    LANES = 32,
    TILE_SIDE = 4,
    TILE_TOKENS = 16,
    GROUP_CHANNELS = 32,
    WINDOW_TILES = 4,
    RUN_TILES = 4, /* global attention takes keys in runs of 64 */

    /* A fragment is stored as planes of 16 bytes a lane. */
    PLANE_BYTES = 512,
    CODES_BYTES = PLANE_BYTES,      /* a tile's group in E4M3 */
    HALVES_BYTES = 2 * PLANE_BYTES, /* the same in halves */
    PANEL_BYTES = 2 * PLANE_BYTES,  /* 32x32 weights in E4M3 */

    /* With half multiplies, blocks up to this width keep their weights as halves: they stay in the L1 cache,
     * and such blocks are short of arithmetic. Wider ones are short of L2 bandwidth, and widen in registers.
     */
    WIDENED_CHANNELS = 64,

    /* The kernels of the split and global blocks: their warps, and the tiles that each warp takes. */
    WIDE_WARPS = 4,
    PRODUCT_TILES = 4,
    PAIR_TILES = 2,
    HIDDEN_GROUPS = 2, /* of columns for each warp of global_hidden */
    PATH_GROUPS = 2,   /* of a split block's path */

    PIXEL_ROWS = 4, /* a block of the per-pixel kernels is this many rows of a warp each */
};

/* X(name, warps, least blocks on a multiprocessor, operands in shared memory) */
#define NR_CUDA_KERNELS(X)                                           \
    X(pre, 1, 8, WINDOW_TILES)                                       \
    X(post, 1, 8, 0)                                                 \
    X(window32, 1, 8, 0)                                             \
    X(window64, 2, 4, 2 * 2 * WINDOW_TILES)                          \
    X(window128, 4, 2, 2 * 4 * WINDOW_TILES)                         \
    X(window256, 8, 1, 2 * 8 * WINDOW_TILES)                         \
    X(split_paths, WIDE_WARPS, 2, 2 * WIDE_WARPS * PAIR_TILES)       \
    X(split_attention, WIDE_WARPS, 2, 2 * WIDE_WARPS * WINDOW_TILES) \
    X(product, WIDE_WARPS, 2, 2 * WIDE_WARPS * PRODUCT_TILES)        \
    X(global_hidden, WIDE_WARPS, 2, 2 * WIDE_WARPS * PRODUCT_TILES)  \
    X(global_qkv, WIDE_WARPS, 2, 2 * WIDE_WARPS * PAIR_TILES)        \
    X(global_attention, WIDE_WARPS, 2, 0)                            \
    X(merge, 1, 1, 0)                                                \
    X(unpack, PIXEL_ROWS, 1, 0)                                      \
    X(reproject, PIXEL_ROWS, 1, 0)                                   \
    X(features, PIXEL_ROWS, 1, 0)                                    \
    X(compose, PIXEL_ROWS, 1, 0)                                     \
    X(pack, PIXEL_ROWS, 1, 0)                                        \
    X(instructions, 1, 1, 0)

/* A tensor of 32 channels or more lies as [tile][group] fragments, each ready to be a multiply's operand. The
 * features and the head lie as rows of pixels. */
NR_STRUCT(tensor_view)
{
    memory data; /* or NULL */
    int width, height;
    int groups;
    int halves;
    int in_rows; /* a tile is 16 tokens in row order, as global attention sums them, rather than 4x4 */
};

NR_STRUCT(launch_arguments)
{
    tensor_view in, skip, out, pooled;
    tensor_view tap_x, tap_r, tap_raw;
    memory parts[NR_PART_COUNT]; /* temperatures are pairs of halves here */
    memory frame;                /* its frame_parameters */
    int shift_x, shift_y;        /* of the window grid, in tiles */

    /* `product` computes dot(in, matrix; skip * skip_scale), in runs of `span` groups. */
    memory matrix, skip_scale;
    int span;

    memory keys; /* of global attention: [head][run] of two key panels and two value panels */
};

/* What `instructions` makes of each tile of halves `in`, as the groups of `out`. `skip` is the E4M3 operand.
 */
enum {
    TRIED_CODES,
    TRIED_OPERAND,
    TRIED_TRANSPOSE,
    TRIED_PRODUCT,
    TRIED_HALF_PRODUCT,
    TRIED_COUNT,
};
