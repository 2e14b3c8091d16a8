/* A split block's W0 and paths. A warp's columns of W0 are one path's input. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#define TILES PAIR_TILES
#define SLICE_GROUPS WIDE_WARPS
#define SHARED_UNITS (WIDE_WARPS * PATH_GROUPS * TILES)
#define SCRATCH_UNITS TILES
#define tile_index(t) tile_or_outside(args.source, workgroup().x * TILES + (t))

#include "shaders/vulkan/pieces.glsl"
#include "shaders/vulkan/product.glsl"

const int HIDDEN_GROUPS = 4 * PATH_GROUPS;

void main()
{
    int path = workgroup().z * WARPS + warp(), u = warp() * PATH_GROUPS;
    clear_products(PATH_GROUPS);
    weights w0 = weights(args.parts[NR_W0], args.source.groups, path * PATH_GROUPS);
    add_tensor(args.source, w0, PATH_GROUPS, args.source.groups);
    barrier();
    FOR_LARGE(t, TILES) FOR_LARGE(c, PATH_GROUPS) store_sums(shared_unit(u + c, t), products[t][c], quantise);
    sync_warp();

    weights w1 = weights(args.parts[NR_W1], HIDDEN_GROUPS, path * PATH_GROUPS * HIDDEN_GROUPS);
    weights w2 = weights(args.parts[NR_W2], PATH_GROUPS, path * PATH_GROUPS * HIDDEN_GROUPS);
    clear_products(PATH_GROUPS);
    [[dont_unroll]] for (int h = 0; h < HIDDEN_GROUPS; h++) {
        sums hidden[TILES];
        FOR_LARGE(t, TILES) clear_sums(hidden[t]);
        panel factors;
        FOR_LARGE(c, PATH_GROUPS) {
            fetch_weights(factors, w1, c, h);
            FOR_LARGE(t, TILES) multiply(hidden[t], shared_unit(u + c, t), factors);
        }
        sync_warp();
        FOR_LARGE(t, TILES) store_sums(scratch() + t, hidden[t], gate);
        sync_warp();
        FOR_LARGE(c, PATH_GROUPS) {
            fetch_weights(factors, w2, h, c);
            FOR_LARGE(t, TILES) multiply(products[t][c], scratch() + t, factors);
        }
    }
    FOR_LARGE(t, TILES) FOR_LARGE(c, PATH_GROUPS) {
        put(scratch(), products[t][c], unchanged);
        store_scratch(args.target, tile_index(t), path * PATH_GROUPS + c);
    }
}
