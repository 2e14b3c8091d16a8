/* Blocks of 32 channels: one warp takes a window from start to end, in registers. */
#pragma once

#include "shaders/cuda/attention.cuh"
#include "shaders/cuda/pixels.cuh"

using window_halves = halves[WINDOW_TILES];

/* Turns r into y. */
DEVICE void narrow_feed_forward(const launch_arguments &all, window_halves &y)
{
    channel_scale skip = fetch_scale(all.parts[NR_FFN_SKIP], 0);
    operand x[WINDOW_TILES];
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++) {
        x[t] = quantise(y[t]);
        y[t] = y[t] * skip;
    }
    UNROLL_TWICE
    for (int hidden = 0; hidden < PATH_HIDDEN_GROUPS; hidden++) {
        auto w1 = fetch_fragment<panel>(all.parts[NR_W1], hidden),
             w2 = fetch_fragment<panel>(all.parts[NR_W2], hidden);
        UNROLL
        for (int t = 0; t < WINDOW_TILES; t++)
            multiply(y[t], gate(dot(x[t], w1)), w2);
    }
}

/* Calls finish(tile, raw) for each tile. */
template <class Finish> DEVICE void narrow_block(const launch_arguments &all, window_halves &y, Finish finish)
{
    narrow_feed_forward(all, y);

    operand rounded[WINDOW_TILES];
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++)
        rounded[t] = quantise(y[t]);
    key_run run;
    auto w = fetch_fragment<panel>(all.parts[NR_WQKV], KEY);
    UNROLL
    for (int i = 0; i < 2; i++)
        run.keys[i] = keys_of(dot(rounded[2 * i], w), dot(rounded[2 * i + 1], w));
    w = fetch_fragment<panel>(all.parts[NR_WQKV], VALUE);
    UNROLL
    for (int i = 0; i < 2; i++)
        run.values[i] = values_of(dot(rounded[2 * i], w), dot(rounded[2 * i + 1], w));
    w = fetch_fragment<panel>(all.parts[NR_WQKV], QUERY);
    window_halves q;
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++)
        q[t] = dot(rounded[t], w);

    w = fetch_fragment<panel>(all.parts[NR_WPROJ], 0);
    channel_scale skip = fetch_scale(all.parts[NR_ATTN_SKIP], 0);
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++)
        multiply(y[t] = y[t] * skip, quantise(attend_in_window(all, 0, t, q[t], run)), w);
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++)
        finish(window_tile(all, t), y[t]);
}

DEVICE void narrow_block_to_tensor(const launch_arguments &all, window_halves &r)
{
    narrow_block(all, r,
                 [&](tile_place place, const halves &raw) { store_block_output(all, place, 0, raw); });
}

DEVICE void run_window32(const launch_arguments &all)
{
    window_halves r;
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++) {
        tile_place place = window_tile(all, t);
        r[t] = all.skip.data ? fetch_merged(all, place, 0) : decode(fetch_tile(all.source, place.index, 0));
    }
    narrow_block_to_tensor(all, r);
}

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

/* Each lane makes the features of two tokens, and deals them out through shared memory. */
DEVICE void run_pre(const launch_arguments &all)
{
    tile_place place = window_tile(all, lane() / 8);
    pixel_features upper = features_of_token(all, place, lane() % 8);
    pixel_features lower = features_of_token(all, place, lane() % 8 + 8);
    UNROLL
    for (int i = 0; i < 4; i++)
        store_shared(4 * lane() + i, {{upper.at[i], lower.at[i], upper.at[i + 4], lower.at[i + 4]}});
    barrier();

    auto adapter = fetch_fragment<code_panel>(all.parts[NR_ADAPTER], 0);
    window_halves r;
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++) {
        halves features = {};
        features.set_plane(0, load_shared(t * LANES + lane()));
        r[t] = adapt(features, adapter);
    }
    narrow_block_to_tensor(all, r);
}

DEVICE void store_head(const launch_arguments &all, tile_place place, const halves &raw)
{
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

DEVICE void run_post(const launch_arguments &all)
{
    channel_scale up_scale = fetch_scale(all.parts[NR_UP_SCALE], 0);
    window_halves r;
    UNROLL
    for (int t = 0; t < WINDOW_TILES; t++) {
        tile_place place = window_tile(all, t);
        r[t] = merged(all, decode(fetch_enlarged<codes>(all.source, place, 0)) * up_scale, place, 0);
        if (all.tap_x.data) {
            store_tile(all.tap_x, place.index, 0, encode(r[t]));
            store_tile(all.tap_r, place.index, 0, r[t]);
        }
    }
    narrow_block(all, r, [&](tile_place place, const halves &raw) {
        if (all.tap_raw.data)
            store_tile(all.tap_raw, place.index, 0, raw);
        store_head(all, place, raw);
    });
}
