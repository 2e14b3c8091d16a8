/* The transformer for Hopper, whose tensor cores take E4M3 only from a warpgroup: window32_wgmma, and so on.
 */
#ifdef __CUDACC__
#include "shaders/cuda/wgmma/hardware.cuh"
#endif

#include "shaders/cuda/prelude.cuh"

#include "shaders/cuda/instructions.cuh"
#include "shaders/cuda/wgmma/wide_layers.cuh"
#include "shaders/cuda/wgmma/window_block.cuh"

DEVICE void run_instructions(const launch_arguments &all)
{
    const auto weights = start_columns<instructions_shape, 1, 1>(all.matrix, all.skip);
    const int tile = tile_in_run(all.source);
    await_previous_kernel();
    halves product[1] = {};
    add_product<1>(product, all.skip, tile, weights);
    store_tested(all, tile, product[0]);
}

#define DEFINE_NETWORK(name, most_warpgroups, ...)        \
    DEVICE void start_##name(const launch_arguments &all) \
    {                                                     \
        let_next_kernel_start();                          \
        run_##name(all);                                  \
    }                                                     \
    KERNEL(name##_wgmma, (most_warpgroups)*WARPGROUP_THREADS, 1, start_##name)
NR_WGMMA_KERNELS(DEFINE_NETWORK)

#define DEFINE_MERGE(name, warps, least_blocks, ...)      \
    DEVICE void start_##name(const launch_arguments &all) \
    {                                                     \
        let_next_kernel_start();                          \
        await_previous_kernel();                          \
        run_##name(all);                                  \
    }                                                     \
    KERNEL(name##_wgmma, (warps)*LANES, least_blocks, start_##name)
NR_MERGE_KERNEL(DEFINE_MERGE)
