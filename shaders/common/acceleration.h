/* How the motion has changed since the pair before, whose tracks the stream keeps.
 *
 * Each grid of tracks is kept in turn, with a cell for each 4x4 texels of its level. A cell is three 16-bit
 * words: a motion that ends there, and the doubt in it, which is 0 if no motion is known. */
#ifndef NR_COMMON_ACCELERATION_H
#define NR_COMMON_ACCELERATION_H

#include "shaders/common/bilinear.h"
#include "shaders/common/fades.h"
#include "shaders/common/layers.h"

#define KEPT_TRACK_BYTES 6
#define KEPT_STEPS 128.0F /* in a texel, and in a unit of doubt */
#define KEPT_ZERO 32768.0F

/* The refinement network has a place for each 2x2 texels, and this many pixels of notes on each: the
 * accelerations by the first two grids; that by the third, and the motion; each grid's doubt, and the
 * variance of the motion; and how far the place may be displaced and softened. */
#define NOTE_PIXELS 4

/* The finest level has `width` and `height`. */
NR_SHARED int kept_offset(pass_arguments a, int grid, int column, int row)
{
    int first = 0;
    for (int i = 0; i < grid; i++)
        first += halved_times(a.width, 2 + i) * halved_times(a.height, 2 + i);
    return KEPT_TRACK_BYTES * (first + row * halved_times(a.width, 2 + grid) + column);
}

NR_SHARED void keep_word(frame_parameters p, int offset, float value)
{
    store_bits(p.later_tracks, offset, 2, as_uint(to_int(clamp_float(value + 0.5F, 1.0F, 65535.0F))));
}

/* The source holds the tracks of grid number `mode`, and the threads are its cells. */
NR_SHARED void keep_track(frame_parameters p, pass_arguments a, int column, int row)
{
    int columns = patch_count(halved_times(a.width, a.mode)),
        rows = patch_count(halved_times(a.height, a.mode));
    int index = 2 * ((rows + smaller_int(row, rows - 1)) * columns + smaller_int(column, columns - 1));
    vec4 track = load_pixel(a.source, index), logs = load_pixel(a.source, index + 1);
    int offset = kept_offset(a, a.mode, column, row);
    keep_word(p, offset, track[0] * KEPT_STEPS + KEPT_ZERO);
    keep_word(p, offset + 2, track[1] * KEPT_STEPS + KEPT_ZERO);
    keep_word(p, offset + 4, (logs[0] - logs[1]) * KEPT_STEPS);
}

NR_SHARED vec4 kept_words(frame_parameters p, int offset)
{
    return make_vec4(to_float(as_int(load_bits(p.earlier_tracks, offset, 2))),
                     to_float(as_int(load_bits(p.earlier_tracks, offset + 2, 2))),
                     to_float(as_int(load_bits(p.earlier_tracks, offset + 4, 2))), 0.0F);
}

/* The acceleration of what has `motion` and was at `start` in the earlier picture, and the doubt in it. With
 * nothing kept, they are 0 and -2. */
NR_SHARED vec4 acceleration_by(frame_parameters p, pass_arguments a, int grid, shift start, vec4 motion)
{
    int columns = halved_times(a.width, 2 + grid);
    linear_taps across = taps_around(start.x * whole_power(-2 - grid) - 1.0F, columns);
    linear_taps down = taps_around(start.y * whole_power(-2 - grid) - 1.0F, halved_times(a.height, 2 + grid));
    int top = kept_offset(a, grid, across.first, down.first);
    int beside = KEPT_TRACK_BYTES * (across.second - across.first);
    int bottom = top + KEPT_TRACK_BYTES * columns * (down.second - down.first);
    vec4 left = kept_words(p, top), right = kept_words(p, top + beside);
    if (left[2] == 0.0F)
        return make_vec4(0.0F, 0.0F, -2.0F, 0.0F);
    left = left + (kept_words(p, bottom) - left) * down.share;
    right = right + (kept_words(p, bottom + beside) - right) * down.share;
    vec4 kept = (left + (right - left) * across.share - make_vec4(KEPT_ZERO, KEPT_ZERO, 0.0F, 0.0F)) *
                (1.0F / KEPT_STEPS);
    return make_vec4(in_steps(motion[0] - kept[0] * whole_power(grid)),
                     in_steps(motion[1] - kept[1] * whole_power(grid)), kept[2], 0.0F);
}

/* The mean of the layers' motions at a place, which favours the heaviest, and their variance. */
NR_SHARED vec4 mean_motion(pass_arguments a, int x, int y)
{
    float right = (x & 1) == 0 ? 0.25F : 0.75F, lower = (y & 1) == 0 ? 0.25F : 0.75F;
    vec4 window = make_vec4(1.0F - right, right, 1.0F - right, right) *
                  make_vec4(1.0F - lower, 1.0F - lower, lower, lower);
    vec4 sums = make_vec4(0.0F, 0.0F, 0.0F, 1e-20F);
    for (int i = 0; i < LAYERS; i++) {
        int index = 3 * (((y >> 1) * halved_times(a.width, 2) + (x >> 1)) * LAYERS + i);
        vec4 motion = load_pixel(a.source, index);
        if (motion[2] > NEGLIGIBLE_LAYER) {
            float weight =
                total_of((load_pixel(a.source, index + 1) + load_pixel(a.source, index + 2)) * window);
            sums =
                sums + make_vec4(motion[0], motion[1], motion[0] * motion[0] + motion[1] * motion[1], 1.0F) *
                           (weight * weight);
        }
    }
    vec4 mean = sums * reciprocal(sums[3]);
    return make_vec4(in_steps(mean[0]), in_steps(mean[1]),
                     larger(mean[2] - (mean[0] * mean[0] + mean[1] * mean[1]), 0.0F), 0.0F);
}

/* The source holds the layers, and `other` the verdict on a fade. The threads are the places, and those
 * beyond the level repeat its edge. */
NR_SHARED void note_acceleration(frame_parameters p, pass_arguments a, int column, int row)
{
    int x = smaller_int(column, halved(a.width) - 1), y = smaller_int(row, halved(a.height) - 1);
    vec4 motion = mean_motion(a, x, y);
    shift start =
        make_shift(to_float(2 * x + 1) - p.phase * motion[0], to_float(2 * y + 1) - p.phase * motion[1]);
    vec4 fine = acceleration_by(p, a, 0, start, motion), middle = acceleration_by(p, a, 1, start, motion);
    vec4 coarse = acceleration_by(p, a, 2, start, motion);
    int index = NOTE_PIXELS * (row * a.columns + column);
    store_pixel(a.target, index, make_vec4(fine[0], fine[1], middle[0], middle[1]));
    store_pixel(a.target, index + 1, make_vec4(coarse[0], coarse[1], motion[0], motion[1]));
    store_pixel(a.target, index + 2, make_vec4(fine[2], middle[2], coarse[2], motion[2]));

    /* The network sees a fade undone, so it cannot tell what a share of either picture would add. */
    vec4 fade = load_pixel(a.other, FADE_BLOCKS);
    store_pixel(a.target, index + 3,
                make_vec4(1.0F, fade[2] == 0.0F && fade[3] == 0.0F ? 1.0F : 0.0F, 0.0F, 0.0F));
}

#endif
