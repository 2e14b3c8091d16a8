/* From the result back to samples. What travels back is the change, so that no change means the same bytes.
 */
#ifndef NR_COMMON_PACK_H
#define NR_COMMON_PACK_H

#include "shaders/common/bars.h"
#include "shaders/common/motion.h"

NR_SHARED vec4 change_at(frame_parameters p, int x, int y)
{
    vec4 colour = load_pixel(p.whole, y * p.whole_width + x);
    vec4 finished = load_pixel(p.finished, y * p.whole_width + x);
    return (p.finished_kind == FINISHED_PICTURE ? finished - colour : finished) * colour[3];
}

NR_SHARED float changed_count(float original, float change, float largest)
{
    /* A sample that came in above its bit depth is not the network's to correct. */
    return clamp_float(original + to_float(floor_int(change + 0.5F)), 0.0F, larger(largest, original));
}

NR_SHARED void pack_component(frame_parameters p, int c, int x, int y)
{
    plane_view target = p.target.component[c];
    float value = p.finished_kind == FINISHED_SIGNAL ? p.coding.zero[c] : source_component(p, c, x, y);
    vec4 change = change_at(p, x, y);
    if (target.type == SAMPLE_U8 || target.type == SAMPLE_U16)
        value = changed_count(value, dot_rgb(change, p.coding.from_rgb[c]), p.coding.largest);
    else if (p.coding.premultiplied == 0 && p.finished_kind == FINISHED_PICTURE && p.renders != 0)
        value = load_pixel(p.finished, y * p.whole_width + x)[c];
    else if (change[c] != 0.0F)
        value = zero_if_nan(value) + change[c];
    store_sample(target, sample_offset(target, x, y), value);
}

/* Every component but subsampled chroma. */
NR_SHARED void pack_pixel(frame_parameters p, int x, int y)
{
    pack_component(p, 0, x, y);
    if (p.coding.subsampled == 0 && p.target.component[1].type != SAMPLE_ABSENT) {
        pack_component(p, 1, x, y);
        pack_component(p, 2, x, y);
    }
    if (p.target.component[3].type != SAMPLE_ABSENT)
        store_sample(p.target.component[3], sample_offset(p.target.component[3], x, y),
                     source_component(p, 3, x, y));
}

/* The share of a chroma sample's footprint that lies on the pixel `offset` after the first that it covers. */
NR_SHARED float footprint_share(chroma_axis axis, int offset)
{
    float reach = 0.5F * to_float(1 << axis.shift) + 0.5F;
    return sat(reach - absolute(to_float(offset) - axis.site)) * axis.inverse_step;
}

/* The lowest offset with a share. */
NR_SHARED int footprint_start(chroma_axis axis)
{
    return axis.site == 0.0F ? -((1 << axis.shift) >> 1) : 0;
}

NR_SHARED vec4 mean_change(frame_parameters p, int left, int top)
{
    chroma_axis across = p.coding.across;
    chroma_axis down = p.coding.down;
    vec4 sum = make_vec4(0.0F, 0.0F, 0.0F, 0.0F);
    for (int dy = footprint_start(down); dy < (1 << down.shift); dy++) {
        for (int dx = footprint_start(across); dx < (1 << across.shift); dx++) {
            vec4 change = change_at(p, clamp_int(left + dx, 0, p.whole_width - 1),
                                    clamp_int(top + dy, 0, p.whole_height - 1));
            sum = sum + change * (footprint_share(across, dx) * footprint_share(down, dy));
        }
    }
    return sum;
}

/* One sample of each subsampled plane. */
NR_SHARED void pack_chroma(frame_parameters p, int column, int row)
{
    int left = column << p.coding.across.shift;
    int top = row << p.coding.down.shift;
    vec4 change = mean_change(p, left, top);
    /* A footprint may reach out of a bar. */
    if (p.keeps_bars != 0 && is_in_bar(p, left, top) &&
        is_in_bar(p, left + (1 << p.coding.across.shift) - 1, top + (1 << p.coding.down.shift) - 1))
        change = make_vec4(0.0F, 0.0F, 0.0F, 0.0F);
    int source_column = texel_of(p.source_map.across, left) >> p.coding.across.shift;
    int source_row = texel_of(p.source_map.down, top) >> p.coding.down.shift;
    for (int c = 1; c <= 2; c++) {
        plane_view source = p.source.component[c];
        plane_view target = p.target.component[c];
        float original = p.finished_kind == FINISHED_SIGNAL
                             ? p.coding.zero[c]
                             : load_sample(source, sample_offset(source, source_column, source_row));
        store_sample(target, sample_offset(target, column, row),
                     changed_count(original, dot_rgb(change, p.coding.from_rgb[c]), p.coding.largest));
    }
}

NR_SHARED void pack(frame_parameters p, int x, int y)
{
    if (x == 0 && y == 0)
        store_pixel(p.cut_flag, 0, make_vec4(is_cut(p) ? 1.0F : 0.0F, 0.0F, 0.0F, 0.0F));
    pack_pixel(p, x, y);
    int column = x >> p.coding.across.shift, row = y >> p.coding.down.shift;
    if (p.coding.subsampled != 0 && column << p.coding.across.shift == x && row << p.coding.down.shift == y)
        pack_chroma(p, column, row);
}

#endif
