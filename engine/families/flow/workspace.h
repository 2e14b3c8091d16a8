/* Where the built-in interpolation keeps what its passes make. */
#pragma once

#include "engine/frame/surfaces.h"
#include "shaders/common/correction.h"

enum { COMPONENTS = 4, MOST_LEVELS = 8 };

/* The refinement network's tensors. Those of a level have a half, a quarter or an eighth of its size. */
typedef enum nr_refinement_tensor {
    TENSOR_INPUT,
    TENSOR_HALF,
    TENSOR_QUARTER,
    TENSOR_INNER_QUARTER,
    TENSOR_EIGHTH,
    TENSOR_INNER_EIGHTH,
    TENSOR_OUTPUT,
    REFINEMENT_TENSORS
} nr_refinement_tensor;

typedef struct nr_flow_workspace {
    int halvings, level_count;
    nr_size sizes[MOST_LEVELS]; /* the finest first */
    nr_size places;             /* of the refinement network */
    memory levels[MOST_LEVELS], shifts[2], tracks[GRIDS], bounds[GRIDS], guesses[GRIDS], layers, fade;
    memory components[COMPONENTS], level_copy, made_level;
    memory notes, corrections, tensors[REFINEMENT_TENSORS];
    memory planes[CORRECTED_PLANES]; /* over the tensors after the input, which are spent by then */
    size_t bytes;
} nr_flow_workspace;

nr_flow_workspace nr_flow_workspace_at(uint64_t base, nr_size size);

/* A macro, since the shared source's functions must be inlined. */
#define EACH_SIDE(count, size) \
    ((nr_size){(uint32_t)count((int)(size).width), (uint32_t)count((int)(size).height)})

static inline int four_by_four(int side)
{
    return (side + 3) / 4;
}

static inline nr_size both_planes(nr_size size)
{
    return (nr_size){size.width, 2 * size.height};
}

static inline nr_size bordered(nr_size size)
{
    return (nr_size){(uint32_t)level_stride((int)size.width), (uint32_t)level_rows((int)size.height)};
}
