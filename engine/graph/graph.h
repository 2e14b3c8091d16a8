/* The network at one size, as data: a list of steps and the tensors that pass between them. */
#pragma once

#include "engine/graph/geometry.h"
#include "engine/model/topology.h"

typedef enum nr_element { NR_E4M3, NR_HALF } nr_element;

enum { NR_CHECKPOINT_BYTES = 32 };

typedef struct nr_tensor {
    nr_size size;
    uint32_t channels;
    nr_element element;
    uint32_t first_step, last_step;       /* its lifetime, both included */
    char checkpoint[NR_CHECKPOINT_BYTES]; /* the name of its digest, or empty */
} nr_tensor;

typedef enum nr_step_kind {
    NR_STEP_BLOCK, /* a whole block, with the entry or merge before it and the pooling or exit after it */
    NR_STEP_DOWN,  /* the block's Wdown, on its pooled output */
    NR_STEP_UP,    /* the block's Wup, at the coarser level, into halves */
    NR_STEP_MERGE, /* the bridge: a merge and nothing else */
} nr_step_kind;

/* The places where a step reads and writes. Outputs are in the order of their checkpoints. */
typedef enum nr_slot {
    NR_IN,   /* one level coarser when there is a skip; absent when features come straight from the frame */
    NR_SKIP, /* to be merged with the input */
    NR_TAP_X,
    NR_TAP_R,
    NR_TAP_RAW, /* the taps show the inside of the post block, in probing graphs only */
    NR_OUT,
    NR_POOLED,
    NR_SLOT_COUNT,
    NR_FIRST_OUTPUT = NR_TAP_X,
} nr_slot;

enum { NR_NO_TENSOR = -1, NR_MAX_STEPS = NR_MAX_BLOCKS + 2 * NR_STAGES, NR_MAX_TENSORS = NR_MAX_STEPS + 16 };

typedef struct nr_step {
    nr_step_kind kind;
    uint32_t block; /* whose weights it uses */
    nr_block_shape shape;
    nr_size size;
    int tensors[NR_SLOT_COUNT];
} nr_step;

typedef struct nr_graph {
    nr_size picture, padded;
    int features; /* NR_NO_TENSOR unless the graph is for probing */
    int head;
    uint32_t step_count, tensor_count;
    nr_step steps[NR_MAX_STEPS];
    nr_tensor tensors[NR_MAX_TENSORS];
} nr_graph;

/* A probing graph also stores the features and the taps, which a frame never needs in memory. */
void nr_graph_build(nr_graph *graph, const nr_depths *depths, nr_size picture, nr_size padded, bool probing);

size_t nr_tensor_bytes(const nr_tensor *tensor);

/* The stage of nr_stage_name() that a step's time and work count towards. */
int nr_step_stage(const nr_step *step);

/* The multiply-adds that a step needs, whatever a backend spends on it. */
double nr_step_multiply_adds(const nr_step *step);
