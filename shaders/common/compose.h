/* From the network's head to the result and the next history. */
#ifndef NR_COMMON_COMPOSE_H
#define NR_COMMON_COMPOSE_H

#include "shaders/common/pass.h"
#include "shaders/common/planes.h"

NR_SHARED vec4 grade(frame_parameters p, vec4 t)
{
    vec4 x = sat_rgb(t * p.exposure);
    x = x + (x * x * (3.0F - x * 2.0F) - x) * p.contrast;
    float lightness = 0.5F * (larger(larger(x[0], x[1]), x[2]) + smaller(smaller(x[0], x[1]), x[2]));
    return (x - lightness) * p.saturation + lightness;
}

NR_SHARED uint history_bits(float t)
{
    return half_bits_toward_zero(clamp_float(t, -HISTORY_LIMIT, HISTORY_LIMIT));
}

/* `t` is what the network makes of a pixel. */
NR_SHARED void store_rendered(frame_parameters p, int x, int y, vec4 t)
{
    int index = y * p.width + x;
    store_bits(p.history_out, 8 * index, 4, history_bits(t[0]) | (history_bits(t[1]) << 16));
    store_bits(p.history_out, 8 * index + 4, 4, history_bits(t[2]) | (history_bits(1.0F) << 16));

    if (p.feeds_next_pass == 0) {
        vec4 original = load_pixel(p.original, index);
        if (p.conditioned != 0)
            t = original + (t - original) * sat(sat(p.structure) * load_mask(p.mask, x, y, 2));
        float strength = sat(p.intensity * load_mask(p.mask, x, y, 0));
        t = original + ((p.graded != 0 ? grade(p, t) : t) - original) * strength;
    }
    store_pixel(p.result, index, finished_rgb(t));
}

NR_SHARED void compose_pixel(frame_parameters p, int x, int y, vec4 head)
{
    int index = y * p.width + x;
    vec4 colour = load_pixel(p.colour, index);
    vec4 residual = make_vec4(zero_if_nan(head[0]), zero_if_nan(head[1]), zero_if_nan(head[2]), 0.0F);
    vec4 t = sat_rgb(colour + residual * 0.25F);
    if (p.has_history != 0) {
        vec4 past = load_pixel(p.past, index);
        t = t + (past - t) * (past[3] * sat(sigmoid(zero_if_nan(head[3])) * p.blend_scale));
    }
    store_rendered(p, x, y, t);
}

/* `other` has a scale and a bias for each channel, as two pixels. */
NR_SHARED void affine_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    vec4 colour = load_pixel(p.colour, y * p.width + x);
    store_rendered(p, x, y, sat_rgb(colour * load_pixel(a.other, 0) + load_pixel(a.other, 1)));
}

#endif
