/* PASS_CONVOLVE on the CPU, in floats. Sums have a fixed order, so every instruction set gives the same
 * bytes.
 *
 * Fast precision halves a wide layer's products with Winograd's F(4,3), down the columns only: four rows of
 * output come from six transformed rows of input, each with three taps across. */
#pragma once

#include "engine/cpu/kernels.h"
#include "engine/frame/convolution.h"
#include "shaders/common/convolution.h"

enum {
    NR_CONVOLVED_COLUMNS = 16,
    NR_CONVOLVED_ROWS = 8,
    NR_WINOGRAD_OUTPUTS = 4,
    NR_WINOGRAD_INPUTS = 6,
    NR_CHANNEL_BLOCK = 16,
    NR_CHANNEL_BLOCKS = NR_MAX_CONVOLVED_CHANNELS / NR_CHANNEL_BLOCK,
};

/* A tile's input and its border, at distances that the kernels know when they are compiled. */
typedef float nr_staged_rows[NR_CHANNEL_BLOCKS][NR_CONVOLVED_ROWS + 2][NR_CONVOLVED_COLUMNS + 2]
                            [NR_CHANNEL_BLOCK];

struct nr_convolution_tile {
    alignas(64) nr_staged_rows at, transformed;
};

/* A wide layer has its outputs along the vectors: [block of outputs][row][input][column][output]. A narrow
 * one has its inputs there: [output][block of inputs][row][column][input]. */
typedef struct nr_cpu_convolution {
    float bias[NR_MAX_CONVOLVED_CHANNELS];
    uint8_t
        read_blocks[NARROW_OUTPUTS]; /* a bit for each block that a narrow layer's output has weights for */
    bool is_transformed;
    alignas(64) float weights[];
} nr_cpu_convolution;

struct nr_cpu;

size_t nr_cpu_pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed);
void nr_cpu_convolve(const struct nr_cpu *cpu, const pass_arguments *pass);
