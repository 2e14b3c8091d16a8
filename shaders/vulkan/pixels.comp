/* The passes around the network, from the shared per-pixel source: one thread for each pixel. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/common/compose.h"
#include "shaders/common/passes.h"
#include "shaders/vulkan/features.glsl"

void store_features(int x, int y)
{
    float features[16];
    make_features(features, ivec2(x, y));
    [[unroll]] for (int i = 0; i < 8; i++)
        words_out(args.skip.data).at[8 * (y * args.skip.width + x) + i] =
            packHalf2x16(vec2(features[2 * i], features[2 * i + 1]));
}

void main()
{
    int x = workgroup().x * PIXEL_COLUMNS + int(gl_LocalInvocationIndex) % PIXEL_COLUMNS;
    int y = workgroup().y * PIXEL_ROWS + int(gl_LocalInvocationIndex) / PIXEL_COLUMNS;
    pass_arguments a = dispatch.pass;
    frame_parameters p = this_frame;
    if (x >= a.columns || y >= a.rows || is_idle(p, a.kind))
        return;
    if (FORM == FORM_UNPACK)
        unpack_pixel(p, x, y);
    else if (FORM == FORM_REPROJECT)
        reproject_pixel(p, x, y);
    else if (FORM == FORM_FEATURES)
        store_features(x, y);
    else if (FORM == FORM_COMPOSE)
        compose_pixel(p, x, y, load_half_pixel(args.source.data, y * args.source.width + x));
    else if (FORM == FORM_PACK)
        pack(p, x, y);
    else if (FORM == FORM_SEARCH)
        search_patch(p, a, x, y);
    else if (FORM == FORM_ANALYSIS)
        run_analysis_pass(p, a, a.kind, x, y);
    else
        run_finishing_pass(p, a, a.kind, x, y);
}
