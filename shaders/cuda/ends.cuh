/* The ways into the first block, and into and out of the last. */
#pragma once

#include "shaders/cuda/features.cuh"
#include "shaders/cuda/tensors.cuh"

/* From the frame, or in a probe from the features tensor. */
DEVICE pixel_features features_of_token(const launch_arguments &all, tile_place place, int token)
{
    int x = place.x * TILE_SIDE + token % TILE_SIDE, y = place.y * TILE_SIDE + token / TILE_SIDE;
    if (place.index == OUTSIDE)
        return {};
    if (all.source.data)
        return load<pixel_features>(all.source.data + (y * all.source.width + x) * sizeof(pixel_features));
    return features_at(load<frame_parameters>(all.frame), x, y);
}

/* Each eight lanes make the features of a tile, two tokens each, and deal them out through shared memory from
 * the quad `dealt` on. */
DEVICE void deal_features(const launch_arguments &all, tile_place place, int dealt)
{
    pixel_features upper = features_of_token(all, place, lane() % 8);
    pixel_features lower = features_of_token(all, place, lane() % 8 + 8);
    UNROLL
    for (int i = 0; i < 4; i++)
        store_shared(dealt + 4 * lane() + i, {{upper.at[i], lower.at[i], upper.at[i + 4], lower.at[i + 4]}});
}

/* The pre block's `r`, for one of those four tiles. */
DEVICE halves take_features(const launch_arguments &all, int dealt, int tile)
{
    halves features = {};
    features.set_plane(0, load_shared(dealt + tile * LANES + lane()));
    return adapt(features, fetch_fragment<code_panel>(all.parts[NR_ADAPTER], 0));
}

/* The post block's `r`. */
DEVICE halves enter_post(const launch_arguments &all, tile_place place)
{
    halves low = decode(fetch_enlarged<codes>(all.source, place, 0)) * fetch_scale(all.parts[NR_UP_SCALE], 0);
    halves r = merged(all, low, place, 0);
    if (all.tap_x.data) {
        store_tile(all.tap_x, place.index, 0, encode(r));
        store_tile(all.tap_r, place.index, 0, r);
    }
    return r;
}

DEVICE void store_head(const launch_arguments &all, tile_place place, const halves &raw)
{
    if (all.tap_raw.data)
        store_tile(all.tap_raw, place.index, 0, raw);
    auto w = fetch_fragment<code_panel>(all.parts[NR_WHEAD], 0);
    pair head[2] = {};
    UNROLL
    for (int k = 0; k < 4; k += 2)
        multiply_halves(head, raw.at[k], raw.at[k + 1], w.at[k][0], w.at[k][1]);
    if (place.index == OUTSIDE || 2 * (lane() % 4) >= NR_OUTPUTS)
        return;
    UNROLL
    for (int r = 0; r < 2; r++) {
        size_t pixel = pixel_y(place, r) * all.target.width + pixel_x(place);
        store(all.target.data + (pixel * NR_OUTPUTS / 2 + lane() % 4) * sizeof(pair), head[r]);
    }
}
