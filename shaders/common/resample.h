/* Resizing and blurring, an axis at a time, with weights that are worked out once for each row or column. */
#ifndef NR_COMMON_RESAMPLE_H
#define NR_COMMON_RESAMPLE_H

#include "shaders/common/pass.h"
#include "shaders/common/planes.h"

/* The modes of PASS_WEIGH, and one to add to a filter's axis. */
#define WEIGH_RESIZE 0
#define WEIGH_BLUR 1
#define FILTER_CLAMPS 2
#define FILTER_AVERAGES 4 /* alone: it halves both sides, with no table */

#define BLUR_RADIUS 12
#define BLUR_SIGMA 4.0F
#define LOBES 3

/* An entry of a table is the first texel, the count, and then the weights. Rounding a side can make a
 * reduction almost sixfold. */
#define MOST_TAPS 38
#define TABLE_ENTRY (2 + MOST_TAPS)

/* sin(pi x), for x from 0 to 3. */
NR_SHARED float sine_of_half_turns(float x)
{
    return sine_of_turn(as_uint(to_int(x * 8388608.0F)));
}

NR_SHARED float lanczos(float offset)
{
    float x = absolute(offset);
    if (x < 0.001F || x >= to_float(LOBES))
        return x < 1.0F ? 1.0F : 0.0F;
    return sine_of_half_turns(x) * sine_of_half_turns(x * (1.0F / 3.0F)) * reciprocal(x * x * 3.28986813F);
}

/* A side of `width` becomes one of `columns`. */
NR_SHARED float tap_weight(pass_arguments a, int at, int texel)
{
    if (a.mode == WEIGH_BLUR)
        return exponential(to_float((texel - at) * (texel - at)) * (-0.5F / (BLUR_SIGMA * BLUR_SIGMA)));
    if (a.width % a.columns == 0)
        return 1.0F;
    int apart = (2 * texel + 1) * a.columns - (2 * at + 1) * a.width;
    return lanczos(to_float(apart) * reciprocal(to_float(2 * larger_int(a.width, a.columns))));
}

NR_SHARED void weigh(pass_arguments a, int at)
{
    int first = at - BLUR_RADIUS;
    int count = 2 * BLUR_RADIUS + 1;
    if (a.mode == WEIGH_RESIZE && a.width % a.columns == 0) {
        count = a.width / a.columns;
        first = at * count;
    } else if (a.mode == WEIGH_RESIZE) {
        int reach = (LOBES * larger_int(a.width, a.columns) + a.columns - 1) / a.columns;
        count = 2 * reach + 1;
        first = (2 * at + 1) * a.width / (2 * a.columns) - reach;
    }
    float total = 0.0F;
    for (int i = 0; i < count; i++)
        total = total + tap_weight(a, at, first + i);
    store_int(a.target, at * TABLE_ENTRY, first);
    store_int(a.target, at * TABLE_ENTRY + 1, count);
    for (int i = 0; i < count; i++)
        store_float(a.target, at * TABLE_ENTRY + 2 + i, tap_weight(a, at, first + i) * reciprocal(total));
}

/* `other` is the table, and the source has `width` and `height`. */
NR_SHARED void filter_pixel(pass_arguments a, int x, int y)
{
    bool across = (a.mode & ALONG_COLUMNS) == 0;
    int entry = (across ? x : y) * TABLE_ENTRY;
    int first = load_int(a.other, entry);
    int count = load_int(a.other, entry + 1);
    int last = (across ? a.width : a.height) - 1;
    vec4 sum = make_vec4(0.0F, 0.0F, 0.0F, 0.0F);
    for (int i = 0; i < count; i++) {
        int texel = clamp_int(first + i, 0, last);
        sum = sum + load_pixel(a.source, across ? y * a.width + texel : texel * a.width + x) *
                        load_float(a.other, entry + 2 + i);
    }
    store_pixel(a.target, y * a.columns + x, flushed_rgb((a.mode & FILTER_CLAMPS) != 0 ? sat_rgb(sum) : sum));
}

/* The mean of 2x2 pixels of the source, which has `width`. */
NR_SHARED void average_pixel(pass_arguments a, int x, int y)
{
    int upper = 2 * (y * a.width + x), lower = upper + a.width;
    vec4 sum = (load_pixel(a.source, upper) + load_pixel(a.source, upper + 1)) +
               (load_pixel(a.source, lower) + load_pixel(a.source, lower + 1));
    store_pixel(a.target, y * a.columns + x, finished_rgb(sum * 0.25F));
}

#endif
