/* The kernels that every set has in common, which are all but the transformer's: unpack_common, and so on. */
#ifdef __CUDACC__
#include "shaders/cuda/hardware.cuh"
#endif

#include "shaders/cuda/prelude.cuh"

#include "shaders/cuda/convolution.cuh"
#include "shaders/cuda/pixels.cuh"

#define DEFINE(name, threads, least_blocks, quads) KERNEL(name##_common, threads, least_blocks, run_##name)
NR_COMMON_KERNELS(DEFINE)
