/* One thread of any pass that needs no tensor. `kind` stands apart so that it can be a constant. */
#ifndef NR_COMMON_PASSES_H
#define NR_COMMON_PASSES_H

#include "shaders/common/cut_detection.h"
#include "shaders/common/finish.h"
#include "shaders/common/noise_levels.h"
#include "shaders/common/pack.h"
#include "shaders/common/reproject.h"
#include "shaders/common/resample.h"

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
    case PASS_SAMPLE_LEVELS:
        sample_levels(p, a, x, y);
        break;
    case PASS_RANK_LEVELS:
        rank_levels(p, a, x, y);
        break;
    default:
        tally(p, a, x, y);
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
    default:
        restore_bar(p, a, x, y);
        break;
    }
}

#endif
