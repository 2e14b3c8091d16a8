/* The units that a step is cut into, and how their tokens travel to and from tensors. */
#pragma once

#include "engine/cpu/kernels.h"
#include "engine/graph/graph.h"

enum { NR_UNIT_TILES = NR_UNIT / NR_TILE };

/* A tensor lies as rows of 4x4 tiles, each [channel][token], so that a window is four pieces of memory. */
typedef struct nr_cpu_tensor {
    uint8_t *data; /* NULL in an unused slot */
    nr_size size;
    uint32_t channels;
    nr_element element;
} nr_cpu_tensor;

/* A window without its tiles that fall outside the level; or in a global block, 64 tokens in row order. */
typedef struct nr_unit {
    int tiles, tokens;
    bool in_row_order;
    uint32_t first_token;                        /* in row order */
    uint32_t x[NR_UNIT_TILES], y[NR_UNIT_TILES]; /* in a window: each tile's corner, */
    int quarter[NR_UNIT_TILES];                  /* and its place in the window */
} nr_unit;

size_t nr_unit_count(const nr_step *step);
nr_unit nr_unit_of(const nr_step *step, size_t index);

/* The place of one element. */
uint8_t *nr_tensor_at(const nr_cpu_tensor *tensor, uint32_t x, uint32_t y, uint32_t channel);

/* Each moves one group of channels. Storing into an E4M3 tensor applies Q. */
void nr_unit_load(const nr_kernels *kernels, const nr_unit *unit, nr_values *out, const nr_cpu_tensor *tensor,
                  uint32_t group);
void nr_unit_store(const nr_kernels *kernels, const nr_unit *unit, const nr_cpu_tensor *tensor,
                   uint32_t group, const nr_values *in);

/* The same from, and to, a tensor one level coarser. */
void nr_unit_load_upsampled(const nr_kernels *kernels, const nr_unit *unit, nr_values *out, nr_values *spare,
                            const nr_cpu_tensor *tensor, uint32_t group);
void nr_unit_store_pooled(const nr_kernels *kernels, const nr_unit *unit, const nr_cpu_tensor *tensor,
                          uint32_t group, const nr_values *in);

/* Moves the tokens to their places among 64, with zeros where the unit has none. */
void nr_unit_spread(const nr_unit *unit, nr_values *values);

/* The reverse, into `out`. */
void nr_unit_select(const nr_unit *unit, nr_values *out, const nr_values *in);
