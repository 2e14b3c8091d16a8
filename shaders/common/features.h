/* The network's 16 inputs at a position of the padded picture. They are made in three pieces, gathering apart
 * from arithmetic, so that a processor can do the arithmetic for many pixels at once. */
#ifndef NR_COMMON_FEATURES_H
#define NR_COMMON_FEATURES_H

#include "shaders/common/planes.h"
#include "shaders/common/wiener.h"

NR_SHARED uint scramble(uint v)
{
    return (v ^ (v >> ((v >> 28) + 4U))) * 0x108ef2d9U;
}

NR_SHARED uint pixel_hash(uint x, uint y, uint index)
{
    uint s = scramble((x * 0x8da6b343U) ^ (y * 0xd8163841U) ^ (index * 0x9e3779b9U) ^ 0x243f6a88U);
    return s ^ (s >> 22);
}

/* 1 to 2^24. */
NR_SHARED uint uniform_count(uint v)
{
    uint s = scramble(v);
    return ((s >> 30) ^ (s >> 8)) + 1U;
}

NR_SHARED float gaussian_radius(uint v)
{
    return square_root(
        absolute(2.0F * natural_log(to_float(as_int(uniform_count(v))) * 5.9604644775390625e-8F)));
}

NR_SHARED int mirror(int i, int side)
{
    return i < side ? i : i < 2 * side - 2 ? 2 * side - 2 - i : 0;
}

NR_SHARED float centre(float c)
{
    return round_half(round_half(round_half(c) - 0.5F) * 0.125F);
}

/* What the features take from the picture. */
NR_STRUCT(feature_sources)
{
    vec4 colour;
    vec4 past;
    float tone;
    float structure;
    float skin;
};

NR_SHARED feature_sources gather_sources(frame_parameters p, int padded_x, int padded_y)
{
    int x = mirror(padded_x, p.width);
    int y = mirror(padded_y, p.height);
    feature_sources sources;
    sources.colour = load_pixel(p.colour, y * p.width + x);
    sources.past = p.has_history != 0 ? load_pixel(p.past, y * p.width + x) : sources.colour;
    sources.tone = p.tone * load_mask(p.mask, x, y, 1);
    float blue = load_mask(p.mask, x, y, 2);
    sources.structure = p.structure * blue;
    sources.skin = p.skin * blue;
    return sources;
}

NR_STRUCT(pixel_noise)
{
    float value[3];
};

NR_SHARED pixel_noise noise_at(int padded_x, int padded_y, uint index)
{
    uint m = pixel_hash(as_uint(padded_x), as_uint(padded_y), index);
    float r0 = gaussian_radius(m * 0x2c9277b5U + 0xac564b05U);
    float r1 = gaussian_radius(m * 0xcaa5b80dU + 0x21dd796bU);
    uint a0 = uniform_count(m * 0xfa6dc5f9U + 0x4712a88eU);
    uint a1 = uniform_count(m * 0x83232c31U + 0x3463e0acU);
    pixel_noise noise;
    noise.value[0] = round_half(r0 * cosine_of_turn(a0));
    noise.value[1] = round_half(r0 * sine_of_turn(a0));
    noise.value[2] = round_half(r1 * cosine_of_turn(a1));
    return noise;
}

/* Features 0 to 2 of a conditioned model, which takes no noise. */
NR_SHARED pixel_noise wiener_features(frame_parameters p, int padded_x, int padded_y)
{
    pixel_noise change;
    FOR (axis, COLOUR_AXES)
        change.value[axis] =
            round_half(wiener_change(p, mirror(padded_x, p.width), mirror(padded_y, p.height), axis));
    return change;
}

NR_SHARED pixel_noise first_features(frame_parameters p, int padded_x, int padded_y)
{
    return p.conditioned != 0 ? wiener_features(p, padded_x, padded_y)
                              : noise_at(padded_x, padded_y, p.index);
}

/* Features 10 to 15 of a conditioned model. */
NR_SHARED float condition(frame_parameters p, int i)
{
    if (i == 14)
        return p.has_history != 0 && p.motion_source == MOTION_NONE ? 1.0F : 0.0F;
    if (i == 15)
        return p.light.transfer == TRANSFER_LINEAR ? -1.0F : load_float(p.findings, FOUND_LEVELS + 4);
    return load_float(p.findings, FOUND_LEVELS + i - 10);
}

/* What feature `i`, 3 to 15, is made from. */
NR_SHARED float feature_source(frame_parameters p, feature_sources sources, int i)
{
    if (i >= 4 && i <= 9)
        return i <= 6 ? sources.colour[i - 4] : sources.past[i - 7];
    if (i >= 10 && p.conditioned != 0)
        return condition(p, i);
    if (i == 10)
        return p.style;
    if (i == 11)
        return sources.tone;
    if (i == 12)
        return p.auto_mask != 0 ? 1.0F : sources.structure;
    if (i == 13 || i == 14)
        return p.auto_mask == 0 ? -1.0F : i == 13 ? sources.skin : sources.structure;
    return i == 3 ? 1.0F : 0.0F;
}

NR_SHARED float finish_feature(float source, int i)
{
    return i >= 4 && i <= 9 ? centre(source) : round_half(source);
}

#endif
