/* A model's weights in the order that the CPU's kernels read them. */
#pragma once

#include "engine/cpu/device.h"
#include "engine/model/layout.h"

/* An E4M3 matrix is a row of slices, its paths side by side. The wide blocks hold nine tenths of the weights,
 * so theirs stay one byte each until they are used. Every other part is floats: a vector in its order, a half
 * matrix as [column][row], and a bias as two nr_values for each head, [key][query]. */
typedef struct nr_cpu_part {
    void *data;
    bool widened;
    uint32_t slices;
    nr_slice slice; /* what they all have in common */
} nr_cpu_part;

typedef struct nr_cpu_block {
    nr_cpu_part parts[NR_PART_COUNT];
} nr_cpu_block;

typedef struct nr_cpu_weights {
    nr_cpu *cpu;
    uint8_t *memory;
    size_t bytes;
    nr_cpu_block blocks[];
} nr_cpu_weights;

int nr_cpu_load(void *device, const nr_model *model, void **weights, nr_error *error);
void nr_cpu_unload(void *weights);
