/* From the samples of any picture format to RGB. */
#ifndef NR_COMMON_UNPACK_H
#define NR_COMMON_UNPACK_H

#include "shaders/common/light.h"
#include "shaders/common/planes.h"

/* Keeps infinities out of the arithmetic. No picture has use for more. */
#define SAMPLE_LIMIT 1e9F

/* The two chroma samples around a texel on one axis, and the share of the second. */
NR_STRUCT(chroma_pair)
{
    int first;
    int second;
    float share;
};

NR_SHARED chroma_pair chroma_around(chroma_axis axis, axis_map map, int pixel)
{
    float position = (to_float(texel_of(map, pixel)) - axis.site) * axis.inverse_step;
    int before = floor_int(position);
    int low = map.base >> axis.shift;
    int high = (map.base + map.extent - 1) >> axis.shift;
    chroma_pair pair;
    pair.first = clamp_int(before, low, high);
    pair.second = clamp_int(before + 1, low, high);
    pair.share = position - to_float(before);
    return pair;
}

NR_SHARED float chroma_in_row(plane_view plane, chroma_pair across, int row)
{
    float first = load_sample(plane, sample_offset(plane, across.first, row));
    return first + across.share * (load_sample(plane, sample_offset(plane, across.second, row)) - first);
}

NR_SHARED float chroma_between(plane_view plane, chroma_pair across, chroma_pair down)
{
    float upper = chroma_in_row(plane, across, down.first);
    return upper + down.share * (chroma_in_row(plane, across, down.second) - upper);
}

NR_SHARED float source_component(frame_parameters p, int c, int x, int y)
{
    return load_sample(p.source.component[c], pixel_offset(p.source.component[c], p.source_map, x, y));
}

NR_SHARED float tamed(float value)
{
    return clamp_float(zero_if_nan(value), -SAMPLE_LIMIT, SAMPLE_LIMIT);
}

/* RGB as the stream codes it, not clamped, and the weight of a change. */
NR_SHARED vec4 source_signal(frame_parameters p, int x, int y)
{
    float first = tamed(source_component(p, 0, x, y));
    float second;
    float third;
    if (p.coding.subsampled != 0) {
        chroma_pair across = chroma_around(p.coding.across, p.source_map.across, x);
        chroma_pair down = chroma_around(p.coding.down, p.source_map.down, y);
        second = chroma_between(p.source.component[1], across, down);
        third = chroma_between(p.source.component[2], across, down);
    } else {
        second = tamed(source_component(p, 1, x, y));
        third = tamed(source_component(p, 2, x, y));
    }
    vec4 rgb = p.coding.to_rgb[0] * (first - p.coding.zero[0]) +
               p.coding.to_rgb[1] * (second - p.coding.zero[1]) +
               p.coding.to_rgb[2] * (third - p.coding.zero[2]);

    float weight = 1.0F;
    if (p.coding.premultiplied != 0) {
        weight = tamed(source_component(p, 3, x, y)) * p.coding.alpha_scale;
        if (weight > 1e-10F)
            rgb = rgb * reciprocal(weight);
        else
            weight = 0.0F;
    }
    return with_alpha(rgb, weight);
}

NR_SHARED void unpack_pixel(frame_parameters p, int x, int y)
{
    vec4 signal = source_signal(p, x, y);
    vec4 rgb = p.light.transfer == TRANSFER_SDR ? signal : proxy_of(p.light, signal);
    store_pixel(p.whole, y * p.whole_width + x, with_alpha(finished_rgb(rgb), signal[3]));
}

#endif
