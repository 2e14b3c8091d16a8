/* Places a graph's tensors, and each step's scratch memory, in one arena by their lifetimes. */
#pragma once

#include "engine/graph/graph.h"

enum { NR_ARENA_ALIGNMENT = 256 };

typedef struct nr_placement {
    size_t tensor_offsets[NR_MAX_TENSORS];
    size_t scratch_offsets[NR_MAX_STEPS];
    size_t arena_bytes;
} nr_placement;

/* The memory that a backend needs during one step only. */
typedef size_t nr_scratch_function(const nr_step *step);

void nr_place(const nr_graph *graph, nr_scratch_function *scratch_bytes, nr_placement *placement);
