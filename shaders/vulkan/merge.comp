/* The bridge: a warp for each group of each tile. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#define SHARED_UNITS 0
#define SCRATCH_UNITS 1
#include "shaders/vulkan/pieces.glsl"

void main()
{
    tile_place place = place_at(args.target, workgroup().x, workgroup().y);
    int group = workgroup().z;
    FOR_PIECES(p)
        store_codes(args.target, piece_index(args.target, place.index, group, p),
                    fetch_merged(place, group, p));
}
