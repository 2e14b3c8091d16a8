/* From the network's change to the finished picture, and the debug views of that. */
#ifndef NR_COMMON_FINISH_H
#define NR_COMMON_FINISH_H

#include "shaders/common/motion.h"
#include "shaders/common/pass.h"
#include "shaders/common/unpack.h"

/* The modes of PASS_VIEW, which are the values of nr_view. */
#define VIEW_RESULT 0
#define VIEW_SIDE_BY_SIDE 1
#define VIEW_SPLIT 2
#define VIEW_DIFFERENCE 3
#define VIEW_FLOW 4
#define VIEW_CONFIDENCE 5
#define VIEW_MASK 6

#define DIFFERENCE_GAIN 4.0F
#define FLOW_GAIN 0.03125F

NR_SHARED void subtract_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * a.columns + x;
    store_pixel(a.target, index, load_pixel(a.target, index) - load_pixel(p.original, index));
}

/* The mask at a pixel of the source, where load_mask() takes a pixel of the network's. */
NR_SHARED float whole_mask(frame_parameters p, int x, int y, int channel)
{
    guide_view mask = p.mask;
    mask.map.across.pixels = p.whole_width;
    mask.map.down.pixels = p.whole_height;
    return load_mask(mask, x, y, channel);
}

/* The target holds the change and `other` its low frequencies, which may be the change itself. Resizing and
 * blurring have spread both beyond the mask, and a mode other than 0 takes that back. */
NR_SHARED void finish_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * a.columns + x;
    vec4 colour = load_pixel(p.whole, index);
    vec4 broad = load_pixel(a.other, index);
    vec4 detail = load_pixel(a.target, index) - broad;
    vec4 picture = finished_rgb(colour + broad * p.colour_strength + detail * p.detail_strength);
    if (a.mode != 0 && whole_mask(p, x, y, 0) == 0.0F)
        picture = colour;
    if (p.light.transfer != TRANSFER_SDR)
        picture = carried_change(p.light, source_signal(p, x, y), colour, picture);
    store_pixel(a.target, index, picture);
}

NR_SHARED vec4 shown_guide(frame_parameters p, int view, int x, int y)
{
    int column = (2 * x + 1) * p.width / (2 * p.whole_width);
    int row = (2 * y + 1) * p.height / (2 * p.whole_height);
    pixel_motion motion = no_motion(0.0F);
    if (p.has_history != 0 && p.motion_source != MOTION_NONE && !is_cut(p))
        motion = motion_at(p, column, row);
    if (view == VIEW_CONFIDENCE)
        return make_vec4(motion.confidence, motion.confidence, motion.confidence, 0.0F);
    return make_vec4(0.5F + motion.x * FLOW_GAIN, 0.5F + motion.y * FLOW_GAIN, 0.5F, 0.0F);
}

/* The source is the finished picture. The target gets a signal, which replaces the frame's. */
NR_SHARED void view_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    int middle = a.columns / 2;
    int from = a.mode != VIEW_SIDE_BY_SIDE ? x : (x < middle ? x : x - middle) + middle / 2;
    vec4 change = load_pixel(a.source, y * a.columns + from);
    if (p.light.transfer == TRANSFER_SDR)
        change = change - load_pixel(p.whole, y * a.columns + from);

    vec4 shown;
    if (a.mode == VIEW_DIFFERENCE)
        shown = change * DIFFERENCE_GAIN + 0.5F * p.light.white;
    else if (a.mode == VIEW_FLOW || a.mode == VIEW_CONFIDENCE)
        shown = shown_guide(p, a.mode, x, y) * p.light.white;
    else if (a.mode == VIEW_MASK)
        shown = make_vec4(whole_mask(p, x, y, 0), whole_mask(p, x, y, 1), whole_mask(p, x, y, 2), 0.0F) *
                p.light.white;
    else
        shown = source_signal(p, from, y) + change * (x < middle ? 0.0F : 1.0F);
    store_pixel(a.target, y * a.columns + x, flushed_rgb(shown));
}

#endif
