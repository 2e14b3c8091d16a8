/* One thread of any pass that needs no tensor. `kind` stands apart so that it can be a constant. */
#ifndef NR_COMMON_PASSES_H
#define NR_COMMON_PASSES_H

#include "shaders/common/compose.h"
#include "shaders/common/correction.h"
#include "shaders/common/cut_detection.h"
#include "shaders/common/fades.h"
#include "shaders/common/finish.h"
#include "shaders/common/noise_levels.h"
#include "shaders/common/pack.h"
#include "shaders/common/reproject.h"
#include "shaders/common/resample.h"
#include "shaders/common/two_blocks.h"
#include "shaders/common/warp.h"
#include "shaders/common/wiener.h"

/* One recording serves frames with and without a history, so these passes are launched either way. */
NR_SHARED bool is_idle(frame_parameters p, int kind)
{
    if (kind == PASS_PACK || kind == PASS_UNPACK || kind == PASS_REMEMBER || kind == PASS_COMPOSE)
        return false;
    return p.has_history == 0 && kind != PASS_FEATURES && kind < PASS_SAMPLE_LEVELS;
}

NR_SHARED void run_analysis_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_REMEMBER:
        remember(p, x, y);
        break;
    case PASS_SAMPLE_NOISE:
        sample_noise(p, a, x, y);
        break;
    case PASS_RANK_NOISE:
        rank_noise(p, a, x);
        break;
    case PASS_HALVE:
        halve(p, a, x, y);
        break;
    case PASS_DENSIFY:
        densify(p, a, x, y);
        break;
    case PASS_SPREAD:
        spread(p, a, x, y);
        break;
    case PASS_COMPARE:
        compare_pixel(p, a, x, y);
        break;
    case PASS_ERODE:
        erode(a, x, y);
        break;
    case PASS_SHRINK:
        shrink(p, a, x, y);
        break;
    case PASS_FIND_SLOPES:
        find_slope(p, a, x, y);
        break;
    case PASS_MATCH_BLOCKS:
        match_block(a, x, y);
        break;
    case PASS_SCORE_BLOCKS:
        score_block(a, x);
        break;
    default:
        tally(p, a, x, y);
        break;
    }
}

NR_SHARED void run_conditioning_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_SAMPLE_LEVELS:
        sample_levels(p, a, x, y);
        break;
    case PASS_RANK_LEVELS:
        rank_levels(a, x, y);
        break;
    case PASS_FIND_SPECTRUM:
        find_spectrum(p, a, x, y);
        break;
    default:
        filter_block(p, a, x, y);
        break;
    }
}

NR_SHARED void run_finishing_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_WEIGH:
        weigh(a, x);
        break;
    case PASS_FILTER:
        if (a.mode == FILTER_AVERAGES)
            average_pixel(a, x, y);
        else
            filter_pixel(a, x, y);
        break;
    case PASS_SUBTRACT:
        subtract_pixel(p, a, x, y);
        break;
    case PASS_FINISH:
        finish_pixel(p, a, x, y);
        break;
    case PASS_VIEW:
        view_pixel(p, a, x, y);
        break;
    case PASS_SCAN_LINES:
        scan_line(p, a, x, y);
        break;
    case PASS_JOIN_LINES:
        join_line(a, x);
        break;
    case PASS_FIND_BARS:
        find_bar(p, a, x);
        break;
    case PASS_AFFINE:
        affine_pixel(p, a, x, y);
        break;
    default:
        restore_bar(p, a, x, y);
        break;
    }
}

NR_SHARED void run_interpolation_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_KEEP:
        copy_pixel(p, p.target, p.later, x, y);
        break;
    case PASS_REPEAT:
        copy_pixel(p, p.later, p.target, x, y);
        break;
    case PASS_FORGET_TRACKS:
        forget_tracks(p, a, x, y);
        break;
    case PASS_POOL_PAIR:
        pool_pair(p, a, x, y);
        break;
    case PASS_SMOOTH_DIFFERENCE:
        smooth_difference(a, x, y);
        break;
    case PASS_FIRST_INPUT:
        fill_first_input(p, a, x, y);
        break;
    case PASS_SECOND_INPUT:
        fill_second_input(p, a, x, y);
        break;
    case PASS_FIELD:
        finish_field(a, x, y);
        break;
    default:
        warp_pixel(p, a, x, y);
        break;
    }
}

NR_SHARED void run_tracking_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_FILL_LEVEL:
        fill_level(p, a, x, y);
        break;
    case PASS_UNDO_FADE:
        undo_fade(a, x, y);
        break;
    case PASS_SEEK:
        seek_patch(a, x, y);
        break;
    case PASS_RATE_TRACKS:
        rate_track(a, x, y);
        break;
    case PASS_BOUND_TRACKS:
        bound_tracks(a, x, y);
        break;
    case PASS_GATHER_GUESSES:
        gather_guesses(p, a, x, y);
        break;
    case PASS_WEIGH_GUESSES:
        weigh_guess(p, a, x, y);
        break;
    case PASS_MERGE_LAYERS:
        merge_layers(a, x, y);
        break;
    default:
        copy_component(p, a, x, y);
        break;
    }
}

NR_SHARED void run_refinement_pass(frame_parameters p, pass_arguments a, int kind, int x, int y)
{
    switch (kind) {
    case PASS_KEEP_TRACKS:
        keep_track(p, a, x, y);
        break;
    case PASS_NOTE_ACCELERATION:
        note_acceleration(p, a, x, y);
        break;
    case PASS_REFINEMENT_INPUT:
        fill_refinement_input(p, a, x, y);
        break;
    case PASS_FIND_CORRECTION:
        find_corrections(p, a, x, y);
        break;
    case PASS_SOFTEN:
        soften_samples(p, a, x, y);
        break;
    default:
        displace_samples(p, a, x, y);
        break;
    }
}

#endif
