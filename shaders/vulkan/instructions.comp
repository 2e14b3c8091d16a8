/* Shows the host what this device's conversions and multiplies do. See engine/gpu/instruction_test.c. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#define SHARED_UNITS 1
#define SCRATCH_UNITS 1
#include "shaders/vulkan/pieces.glsl"

void main()
{
    int tile = workgroup().x;
    FOR_PIECES(p) {
        int index = piece_index(args.source, tile, 0, p);
        piece x = fetch_halves(args.source.data, index);
        FOR(i, 16) x.at[i] = zero_if_nan(x.at[i]);
        store_halves(args.target, piece_index(args.target, tile, TESTED_CODES, p), from_codes(to_codes(x)));
        write_piece(scratch(), p, x);
        write_piece(0, p, from_codes(fetch_codes(args.skip, index)));
    }
    sync_warp();

    sums total;
    load_sums(total, scratch());
    put(scratch(), total, quantise);
    store_scratch_halves(args.target, tile, TESTED_OPERAND);

    [[dont_unroll]] for (int tried = TESTED_PRODUCT; tried <= TESTED_HALF_PRODUCT; tried++) {
        bool of_halves = tried == TESTED_HALF_PRODUCT;
        panel w;
        fetch_panel(w, of_halves ? args.parts[NR_ADAPTER] : args.matrix, 0);
        clear_sums(total);
        ADD_PRODUCTS(total, 0, w, of_halves);
        put(scratch(), total, unchanged);
        store_scratch_halves(args.target, tile, tried);
    }
}
