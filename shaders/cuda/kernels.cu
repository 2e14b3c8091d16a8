/* The transformer's kernels, for the multiply that NR_MULTIPLY names: window32_fp8, window32_half, and so on.
 */
#ifdef __CUDACC__
#include "shaders/cuda/hardware.cuh"
#endif

#include "shaders/cuda/prelude.cuh"

#include "shaders/cuda/global_block.cuh"
#include "shaders/cuda/instructions.cuh"
#include "shaders/cuda/split_block.cuh"
#include "shaders/cuda/window_block.cuh"

DEVICE void run_instructions(const launch_arguments &all)
{
    panel w = convert<panel>(fetch_fragment<code_panel>(all.matrix, 0));
    store_tested(all, block_x(), dot(convert<operand>(fetch_tile(all.skip, block_x(), 0)), w));
}

#define JOINED(name, multiply) name##_##multiply
#define NAMED(name, multiply) JOINED(name, multiply)
#define DEFINE(name, warps, least_blocks, with_fp8, operands) \
    KERNEL(NAMED(name, NR_MULTIPLY), (warps)*LANES,           \
           MULTIPLY == multiplier::fp8 ? (with_fp8) : (least_blocks), run_##name)

NR_NETWORK_KERNELS(DEFINE)
NR_MERGE_KERNEL(DEFINE)
