/* A layer of PASS_CONVOLVE, as a family hands it to a backend. */
#pragma once

#include <stdint.h>

/* A layer has a multiple of 16 outputs, or is narrow. */
enum { NR_TAPS = 9, NR_MAX_CONVOLVED_CHANNELS = 96 };

typedef struct nr_convolution {
    uint32_t inputs, outputs;
    const float
        *weights; /* [output][tap][input], where a tap is 3 * row + column; halves hold them exactly */
    const float *bias;
} nr_convolution;
