/* A window block, with the merge before an up block. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/vulkan/window_block.glsl"

void main()
{
    FOR_LARGE(t, TILES) FOR_PIECES(p) {
        tile_place place = window_tile(t);
        if (is_present(args.skip)) {
            write_trunk(t, p, fetch_merged(place, warp(), p), false);
        } else {
            int index = piece_index(args.source, place.index, warp(), p);
            write_trunk(t, p, from_codes(fetch_codes(args.source, index)), true);
        }
    }
    run_block();
    store_window();
}
