/* What the host and the kernels of common.cu agree on. C and C++. */
#pragma once

#include "shaders/common/convolution.h"
#include "shaders/cuda/launch.h"

enum {
    PIXEL_ROWS = 4, /* a block of the per-pixel kernels is this many rows of a warp each */

    /* A staged pixel is padded from four quads, so that neighbouring tokens lie in different banks. */
    STAGED_PIXEL_QUADS = 6,
};

/* X(name, threads, least blocks on a multiprocessor, quads of shared memory) */
#define NR_COMMON_KERNELS(X)                                                \
    X(unpack, PIXEL_ROWS *LANES, 1, 0)                                      \
    X(reproject, PIXEL_ROWS *LANES, 1, 0)                                   \
    X(features, PIXEL_ROWS *LANES, 1, 0)                                    \
    X(compose, PIXEL_ROWS *LANES, 1, 0)                                     \
    X(pack, PIXEL_ROWS *LANES, 1, 0)                                        \
    X(search, PIXEL_ROWS *LANES, 1, 0)                                      \
    X(analysis, PIXEL_ROWS *LANES, 1, 0)                                    \
    X(conditioning, PIXEL_ROWS *LANES, 1, 0)                                \
    X(finishing, PIXEL_ROWS *LANES, 1, 0)                                   \
    X(interpolation, PIXEL_ROWS *LANES, 1, 0)                               \
    X(tracking, PIXEL_ROWS *LANES, 1, 0)                                    \
    X(refinement, PIXEL_ROWS *LANES, 1, 0)                                  \
    X(overlap, PIXEL_ROWS *LANES, 1, 0)                                     \
    X(convolve16, CONVOLVING_THREADS, 4, STAGED_PIXELS *STAGED_PIXEL_QUADS) \
    X(convolve32, CONVOLVING_THREADS, 4, STAGED_PIXELS *STAGED_PIXEL_QUADS) \
    X(convolve_exact, CONVOLVING_THREADS, 2, 4 * STAGED_PLANE)
