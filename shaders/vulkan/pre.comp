/* The first block, with the features and the adapter before it. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/vulkan/features.glsl"
#include "shaders/vulkan/window_block.glsl"

/* From the frame, or in a probe from the features tensor. */
piece features_at(tile_place place, int token)
{
    ivec2 pixel = pixel_of(place, 2 * token);
    piece features = no_piece();
    if (place.index != OUTSIDE && is_present(args.source))
        features = fetch_halves(args.source.data, pixel.y * args.source.width + pixel.x);
    else if (place.index != OUTSIDE)
        make_features(features.at, pixel);
    return features;
}

void main()
{
    /* A token has 16 features, so a thread makes a whole token, and the warp two tiles at a time. */
    [[dont_unroll]] for (int i = lane(); i < TILES * TILE_TOKENS; i += WARP_SIZE) {
        int t = i / TILE_TOKENS, token = i % TILE_TOKENS;
        write_piece(shared_unit(0, t), 2 * token, features_at(window_tile(t), token));
        write_piece(shared_unit(0, t), 2 * token + 1, no_piece());
    }
    sync_warp();
    panel adapter;
    fetch_panel(adapter, args.parts[NR_ADAPTER], 0);
    FOR_LARGE(t, TILES) {
        sums r;
        clear_sums(r);
        multiply_halves(r, shared_unit(0, t), adapter);
        put(scratch(), r, unchanged);
        write_trunk_from_scratch(t);
    }
    run_block();
    store_window();
}
