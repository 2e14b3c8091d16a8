/* PASS_CONVOLVE on the CPU, in floats. Sums have a fixed order, so every instruction set gives the same
 * bytes.
 *
 * Fast precision leaves a wide layer a quarter of its products, with Winograd's F(4x4, 3x3): a square of 4x4
 * outputs comes from 6x6 transformed inputs, each with one weight. */
#pragma once

#include "engine/cpu/kernels.h"
#include "engine/frame/convolution.h"
#include "shaders/common/convolution.h"

enum {
    NR_CONVOLVED_COLUMNS = 16,
    NR_CONVOLVED_ROWS = 8,
    NR_WINOGRAD_OUTPUTS = 4,
    NR_WINOGRAD_INPUTS = 6,
    NR_WINOGRAD_POINTS = NR_WINOGRAD_INPUTS * NR_WINOGRAD_INPUTS,
    NR_WINOGRAD_SQUARES =
        NR_CONVOLVED_COLUMNS * NR_CONVOLVED_ROWS / (NR_WINOGRAD_OUTPUTS * NR_WINOGRAD_OUTPUTS),
    NR_CHANNEL_BLOCK = 16,
    NR_CHANNEL_BLOCKS = NR_MAX_CONVOLVED_CHANNELS / NR_CHANNEL_BLOCK,
};

/* A tile's input and its border, at distances that the kernels know when they are compiled. */
typedef float nr_staged_rows[NR_CHANNEL_BLOCKS][NR_CONVOLVED_ROWS + 2][NR_CONVOLVED_COLUMNS + 2]
                            [NR_CHANNEL_BLOCK];

/* One block of channels at one point of each square. */
typedef float nr_winograd_block[NR_WINOGRAD_SQUARES][NR_CHANNEL_BLOCK];

struct nr_convolution_tile {
    alignas(64) nr_staged_rows at;
    nr_winograd_block transformed[NR_CHANNEL_BLOCKS][NR_WINOGRAD_POINTS], products[NR_WINOGRAD_POINTS];
};

/* A wide layer has its outputs along the vectors: [block of outputs][row][input][column][output], or when
 * transformed [block of outputs][point][input][output]. A narrow one has its inputs there: [output][block of
 * inputs][row][column][input]. */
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
