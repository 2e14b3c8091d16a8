/* Every kernel, for the multiply that NR_MULTIPLY names: window32_fp8, window32_half, and so on. */
#ifdef __CUDACC__
#include "shaders/cuda/hardware.cuh"
#endif

#include "shaders/cuda/prelude.cuh"

#include "shaders/cuda/global_block.cuh"
#include "shaders/cuda/instructions.cuh"
#include "shaders/cuda/split_block.cuh"
#include "shaders/cuda/window_block.cuh"

#define JOINED(name, multiply) name##_##multiply
#define NAMED(name, multiply) JOINED(name, multiply)
#define DEFINE(name, warps, least_blocks, operands) \
    KERNEL(NAMED(name, NR_MULTIPLY), (warps)*LANES, least_blocks, run_##name)

NR_CUDA_KERNELS(DEFINE)
