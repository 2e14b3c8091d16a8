#include "engine/cuda/blocks.h"

#include "base/util.h"
#include "engine/cuda/wgmma.h"
#include "shaders/cuda/common.h"

const char *const nr_multiply_names[NR_MULTIPLY_COUNT] = {"wgmma", "fp8", "half", "exact"};

#define SHAPE(name, warps, least_blocks, with_fp8, operands) \
    [NR_KERNEL_##name] = {#name, (warps)*LANES, operands},
#define COMMON_SHAPE(name, threads, least_blocks, quads) [NR_KERNEL_##name] = {#name, threads, 0, quads},
static const struct {
    const char *name;
    unsigned threads, operands, quads;
} shapes[NR_KERNEL_COUNT] = {NR_NETWORK_KERNELS(SHAPE) NR_MERGE_KERNEL(SHAPE)
                                 NR_COMMON_KERNELS(COMMON_SHAPE)};

nr_multiply nr_multiply_named(const char *name)
{
    nr_multiply multiply = 0;
    while (multiply < NR_MULTIPLY_EXACT && strcmp(name, nr_multiply_names[multiply]) != 0)
        multiply++;
    return multiply;
}

nr_cuda_kernel_name nr_cuda_kernel_name_of(nr_multiply multiply, nr_kernel kernel)
{
    nr_cuda_kernel_name name;
    snprintf(name.text, sizeof name.text, "%s_%s", shapes[kernel].name,
             nr_kernel_runs_passes(kernel) ? "common" : nr_multiply_names[multiply]);
    return name;
}

unsigned nr_cuda_most_shared_bytes(nr_multiply multiply, nr_kernel kernel)
{
    if (nr_kernel_runs_passes(kernel))
        return shapes[kernel].quads * 16;
    if (multiply == NR_MULTIPLY_WGMMA)
        return nr_wgmma_most_shared_bytes(kernel);
    return shapes[kernel].operands * (multiply == NR_MULTIPLY_HALF ? HALVES_BYTES : CODES_BYTES);
}

/* Blocks take the count of tiles that leaves the busiest multiprocessor least to do. Bringing the weights is
 * reckoned as one tile more. */
static uint32_t best_tiles(const launch_arguments *all, uint32_t groups_each, uint32_t multiprocessors)
{
    uint32_t best = 0;
    size_t least = SIZE_MAX;
    for (uint32_t tiles = PAIR_TILES; tiles <= PRODUCT_TILES; tiles++) {
        nr_grid grid = nr_product_grid(all, tiles, all->target.groups, groups_each);
        size_t work = nr_divide_up((size_t)grid.x * grid.z, multiprocessors) * (tiles + 1);
        if (work <= least)
            best = tiles, least = work;
    }
    return best;
}

/* For the kernels whose blocks have one size. */
static nr_grid grid_of(nr_kernel kernel, const launch_arguments *all)
{
    int groups = all->target.groups;
    nr_grid grid;
    switch (kernel) {
    case NR_KERNEL_split_paths:
        return nr_product_grid(all, PAIR_TILES, groups, PATH_GROUPS * WIDE_WARPS);
    case NR_KERNEL_split_attention:
        return nr_window_grid(all, (uint32_t)groups / WIDE_WARPS);
    case NR_KERNEL_global_qkv:
        grid = nr_product_grid(all, RUN_TILES, groups, WIDE_WARPS);
        return (nr_grid){grid.x * RUN_TILES / PAIR_TILES, grid.y, grid.z};
    case NR_KERNEL_global_attention:
        return nr_product_grid(all, PAIR_TILES * WIDE_WARPS, groups, 1);
    case NR_KERNEL_merge:
        return nr_pixel_grid(all, (nr_size){TILE_SIDE, TILE_SIDE}, (uint32_t)groups);
    case NR_KERNEL_instructions:
        return nr_product_grid(all, 1, 1, 1);
    default:
        return kernel <= NR_KERNEL_window256 ? nr_window_grid(all, 1)
                                             : nr_pixel_grid(all, (nr_size){LANES, PIXEL_ROWS}, 1);
    }
}

nr_cuda_blocks nr_cuda_blocks_of(nr_multiply multiply, const nr_launch *launch, uint32_t multiprocessors)
{
    unsigned shared_bytes = nr_cuda_most_shared_bytes(multiply, launch->kernel);
    if (multiply == NR_MULTIPLY_WGMMA && nr_wgmma_most_shared_bytes(launch->kernel) > 0)
        return nr_wgmma_blocks(launch, multiprocessors);
    const launch_arguments *all = &launch->arguments;
    nr_cuda_blocks blocks = {.threads = shapes[launch->kernel].threads, .shared_bytes = shared_bytes};
    if (launch->kernel == NR_KERNEL_product || launch->kernel == NR_KERNEL_global_hidden) {
        uint32_t groups_each = WIDE_WARPS * (launch->kernel == NR_KERNEL_product ? 1 : HIDDEN_GROUPS);
        blocks.tiles =
            multiply == NR_MULTIPLY_EXACT ? PRODUCT_TILES : best_tiles(all, groups_each, multiprocessors);
        blocks.grid = nr_product_grid(all, blocks.tiles, all->target.groups, groups_each);
    } else if (nr_kernel_convolves(launch->kernel)) {
        blocks.grid = nr_convolution_grid(launch);
    } else {
        blocks.grid = grid_of(launch->kernel, all);
    }
    return blocks;
}
