/* What the host and the kernels agree on: their names and their shapes. C and C++.
 * Include a prelude first. */
#pragma once

#include "shaders/common/parts.h"

#include "shaders/common/launch.h"

enum {
    LANES = 32,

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
    PRODUCT_TILES = 4, /* at most; in fast precision they may be as few as a pair */
    PAIR_TILES = 2,
    HIDDEN_GROUPS = 2, /* of columns for each warp of global_hidden */
};

/* X(name, warps, least blocks on a multiprocessor, the same with FP8, operands in shared memory). The least
 * blocks are as many as fit with no register spilled. */
#define NR_NETWORK_KERNELS(X)                                           \
    X(pre, 1, 8, 12, WINDOW_TILES)                                      \
    X(post, 1, 8, 12, 0)                                                \
    X(window32, 1, 8, 12, 0)                                            \
    X(window64, 2, 4, 6, 2 * 2 * WINDOW_TILES)                          \
    X(window128, 4, 2, 4, 2 * 4 * WINDOW_TILES)                         \
    X(window256, 8, 1, 2, 2 * 8 * WINDOW_TILES)                         \
    X(split_paths, WIDE_WARPS, 2, 3, 2 * WIDE_WARPS * PAIR_TILES)       \
    X(split_attention, WIDE_WARPS, 2, 2, 2 * WIDE_WARPS * WINDOW_TILES) \
    X(product, WIDE_WARPS, 2, 3, 2 * WIDE_WARPS * PRODUCT_TILES)        \
    X(global_hidden, WIDE_WARPS, 2, 3, 2 * WIDE_WARPS * PRODUCT_TILES)  \
    X(global_qkv, WIDE_WARPS, 2, 2, 2 * WIDE_WARPS * PAIR_TILES)        \
    X(global_attention, WIDE_WARPS, 2, 3, 0)                            \
    X(instructions, 1, 1, 1, 0)

/* The one that multiplies nothing. */
#define NR_MERGE_KERNEL(X) X(merge, 1, 1, 1, 0)
