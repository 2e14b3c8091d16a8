/* The network's kernels for one instruction set and precision. The build defines NR_SET_<set>,
 * NR_KERNELS_EXACT, and NR_TABLE as the name of the result. */
#include "engine/cpu/kernels/attention.h"
#include "engine/cpu/kernels/tiles.h"

#if NR_KERNELS_EXACT
#include "engine/cpu/kernels/dot_exact.h"
#else
#include "engine/cpu/kernels/dot_fast.h"
#endif

const nr_kernels NR_TABLE = {
    .widen = widen,
    .dot = dot,
    .dot16 = dot16,
    .quantise = quantise,
    .gate = gate,
    .unpack = unpack,
    .scale = scale,
    .merge = merge,
    .normalise = normalise,
    .window_softmax = window_softmax,
    .global_weights = global_weights,
    .global_mix = global_mix,
    .value_panels = value_panels,
    .load_e4m3 = load_e4m3,
    .store_e4m3 = store_e4m3,
    .load_half = load_half,
    .store_half = store_half,
    .upsample = upsample,
    .pool = pool,
};
