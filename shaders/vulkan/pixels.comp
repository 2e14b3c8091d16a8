/* The passes around the network, from the shared per-pixel source: one thread for each pixel. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/common/compose.h"
#include "shaders/common/pack.h"
#include "shaders/common/reproject.h"
#include "shaders/vulkan/features.glsl"

void store_features(int x, int y)
{
    float features[16];
    make_features(features, ivec2(x, y));
    [[unroll]] for (int i = 0; i < 8; i++)
        words_out(args.target.data).at[8 * (y * args.target.width + x) + i] =
            packHalf2x16(vec2(features[2 * i], features[2 * i + 1]));
}

void main()
{
    int x = workgroup().x * PIXEL_COLUMNS + int(gl_LocalInvocationIndex) % PIXEL_COLUMNS;
    int y = workgroup().y * PIXEL_ROWS + int(gl_LocalInvocationIndex) / PIXEL_COLUMNS;
    if (x >= args.target.width || y >= args.target.height)
        return;
    frame_parameters p = this_frame;
    if (FORM == FORM_UNPACK) {
        unpack_pixel(p, x, y);
    } else if (FORM == FORM_REPROJECT) {
        /* One recording serves all frames, so this runs even when there is no history. */
        if (p.has_history != 0)
            reproject_pixel(p, x, y);
    } else if (FORM == FORM_FEATURES) {
        store_features(x, y);
    } else if (FORM == FORM_COMPOSE) {
        compose_pixel(p, x, y, load_half_pixel(args.source.data, y * args.source.width + x));
    } else {
        pack_pixel(p, x, y);
        if (p.coding.subsampled != 0 && x << p.coding.across.shift < p.width &&
            y << p.coding.down.shift < p.height)
            pack_chroma(p, x, y);
    }
}
