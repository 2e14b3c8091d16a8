/* Reading and writing the samples of pictures and guides. */
#ifndef NR_COMMON_PLANES_H
#define NR_COMMON_PLANES_H

#include "shaders/common/maths.h"
#include "shaders/common/parameters.h"

/* A mask is a factor on the controls, which have the same bound. */
#define MASK_LIMIT 16.0F

/* These address a buffer in elements of their own type. */
NR_SHARED int load_byte(memory data, int index)
{
    return as_int(load_bits(data, index, 1));
}

NR_SHARED void store_byte(memory data, int index, int value)
{
    store_bits(data, index, 1, as_uint(value));
}

NR_SHARED int load_int(memory data, int index)
{
    return as_int(load_bits(data, 4 * index, 4));
}

NR_SHARED void store_int(memory data, int index, int value)
{
    store_bits(data, 4 * index, 4, as_uint(value));
}

NR_SHARED float load_float(memory data, int index)
{
    return bits_float(load_bits(data, 4 * index, 4));
}

NR_SHARED void store_float(memory data, int index, float value)
{
    store_bits(data, 4 * index, 4, float_bits(value));
}

/* floor(base + (pixel + 0.5) * extent / pixels), in integers. */
NR_SHARED int texel_of(axis_map map, int pixel)
{
    return map.base + (map.extent == map.pixels ? pixel : (2 * pixel + 1) * map.extent / (2 * map.pixels));
}

NR_SHARED int sample_offset(plane_view plane, int x, int y)
{
    return y * plane.row_stride + x * plane.pixel_stride;
}

/* An integer sample comes back as its count. */
NR_SHARED float load_sample(plane_view plane, int offset)
{
    if (plane.type == SAMPLE_U8)
        return to_float(as_int(load_bits(plane.data, offset, 1)));
    if (plane.type == SAMPLE_F32)
        return bits_float(load_bits(plane.data, offset, 4));
    if (plane.type == SAMPLE_ABSENT)
        return 0.0F;
    uint bits = load_bits(plane.data, offset, 2);
    return plane.type == SAMPLE_U16 ? to_float(as_int(bits)) : half_bits_float(bits);
}

/* An integer sample must already be in range. */
NR_SHARED void store_sample(plane_view plane, int offset, float value)
{
    if (plane.type == SAMPLE_U8)
        store_bits(plane.data, offset, 1, as_uint(to_int(value)));
    else if (plane.type == SAMPLE_U16)
        store_bits(plane.data, offset, 2, as_uint(to_int(value)));
    else if (plane.type == SAMPLE_F32)
        store_bits(plane.data, offset, 4, float_bits(value));
    else if (plane.type == SAMPLE_F16)
        store_bits(plane.data, offset, 2,
                   half_bits_nearest(clamp_float(zero_if_nan(value), -65504.0F, 65504.0F)));
}

/* Where the texel under a pixel of the picture begins. */
NR_SHARED int pixel_offset(plane_view plane, texel_map map, int x, int y)
{
    return sample_offset(plane, texel_of(map.across, x), texel_of(map.down, y));
}

NR_SHARED float load_guide(guide_view guide, int x, int y, int channel)
{
    plane_view plane = guide.plane;
    float value = load_sample(plane, pixel_offset(plane, guide.map, x, y) + channel * plane.channel_stride);
    /* Some GPUs take subnormal floats for zero, so all devices must. */
    value = (float_bits(value) & 0x7f800000U) == 0U ? 0.0F : value;
    return plane.type == SAMPLE_U8    ? value * (1.0F / 255.0F)
           : plane.type == SAMPLE_U16 ? value * (1.0F / 65535.0F)
                                      : value;
}

NR_SHARED float load_mask(guide_view mask, int x, int y, int channel)
{
    if (mask.plane.type == SAMPLE_ABSENT)
        return 1.0F;
    return clamp_float(zero_if_nan(load_guide(mask, x, y, channel)), -MASK_LIMIT, MASK_LIMIT);
}

#endif
