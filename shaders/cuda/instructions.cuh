/* Shows the host what this chip's conversions and multiplies do. See engine/gpu/instruction_test.c. */
#pragma once

#include "shaders/cuda/tensors.cuh"

DEVICE void run_instructions(const launch_arguments &all)
{
    const int tile = block_x();
    auto x = fetch_tile<halves>(all.source, tile, 0);
    codes a = fetch_tile(all.skip, tile, 0);
    panel w = convert<panel>(fetch_fragment<code_panel>(all.matrix, 0));
    store_tile(all.target, tile, TESTED_CODES, decode(encode(x)));
    store_tile(all.target, tile, TESTED_OPERAND, convert<halves>(quantise(x)));
    store_tile(all.target, tile, TESTED_TRANSPOSE, transposed(x, x, 0));
    store_tile(all.target, tile, TESTED_PRODUCT, dot(convert<operand>(a), w));
    store_tile(all.target, tile, TESTED_HALF_PRODUCT,
               adapt(decode(a), fetch_fragment<code_panel>(all.parts[NR_ADAPTER], 0)));
}
