/* From the graph's steps and a frame's passes to kernel launches. Every GPU backend has the same kernels, and
 * chooses their grids. */
#pragma once

#include "engine/gpu/weights.h"
#include "engine/graph/placement.h"

typedef enum nr_kernel {
    NR_KERNEL_pre,
    NR_KERNEL_post,
    NR_KERNEL_window32,
    NR_KERNEL_window64,
    NR_KERNEL_window128,
    NR_KERNEL_window256,
    NR_KERNEL_split_paths,
    NR_KERNEL_split_attention,
    NR_KERNEL_product,
    NR_KERNEL_global_hidden,
    NR_KERNEL_global_qkv,
    NR_KERNEL_global_attention,
    NR_KERNEL_merge,
    NR_KERNEL_unpack,
    NR_KERNEL_reproject,
    NR_KERNEL_features,
    NR_KERNEL_compose,
    NR_KERNEL_pack,
    NR_KERNEL_search,
    NR_KERNEL_analysis,
    NR_KERNEL_conditioning,
    NR_KERNEL_finishing,
    NR_KERNEL_interpolation,
    NR_KERNEL_tracking,
    NR_KERNEL_refinement,
    NR_KERNEL_overlap,    /* apart, since it needs all of a thread's registers */
    NR_KERNEL_convolve16, /* outputs for each block */
    NR_KERNEL_convolve32,
    NR_KERNEL_convolve_exact,
    NR_KERNEL_instructions,
    NR_KERNEL_COUNT
} nr_kernel;

/* The transformer's own are those up to `merge`, and `instructions`. */
static inline bool nr_kernel_runs_passes(nr_kernel kernel)
{
    return kernel > NR_KERNEL_merge && kernel < NR_KERNEL_instructions;
}

static inline bool nr_kernel_convolves(nr_kernel kernel)
{
    return kernel >= NR_KERNEL_convolve16 && kernel <= NR_KERNEL_convolve_exact;
}

typedef struct nr_launch {
    nr_kernel kernel;
    launch_arguments arguments;
} nr_launch;

enum { NR_MAX_STEP_LAUNCHES = 5 };

typedef struct nr_launches {
    uint32_t count;
    nr_launch at[NR_MAX_STEP_LAUNCHES];
} nr_launches;

typedef struct nr_schedule {
    const nr_graph *graph;
    const nr_gpu_weights *weights;
    nr_placement placement;
    bool in_rows[NR_MAX_TENSORS];
    uint64_t arena, parameters; /* addresses, for the backend to fill in */
} nr_schedule;

void nr_schedule_init(nr_schedule *schedule, const nr_graph *graph, const nr_gpu_weights *weights);

nr_launches nr_schedule_step(const nr_schedule *schedule, uint32_t step);

/* Any pass but the network. */
nr_launch nr_schedule_pass(const nr_schedule *schedule, const pass_arguments *pass);

/* A PASS_CONVOLVE, which needs no schedule. */
nr_launch nr_convolution_launch(const pass_arguments *pass);

/* These two are as in nr_backend. */
size_t nr_gpu_plan_bytes(const nr_graph *graph);
int nr_gpu_copy_tensor(const nr_schedule *schedule, const nr_gpu_copier *copier, int tensor, void *host,
                       nr_direction direction, nr_error *error);

typedef struct nr_grid {
    uint32_t x, y, z;
} nr_grid;

/* One block of threads for each window, `depth` times. */
nr_grid nr_window_grid(const launch_arguments *all, uint32_t depth);

/* One for each so many tiles of the source, and so many of `groups` of columns. */
nr_grid nr_product_grid(const launch_arguments *all, uint32_t tiles_each, int groups, uint32_t groups_each);

/* One for each rectangle of the target's pixels. */
nr_grid nr_pixel_grid(const launch_arguments *all, nr_size each, uint32_t depth);

nr_grid nr_convolution_grid(const nr_launch *launch);
