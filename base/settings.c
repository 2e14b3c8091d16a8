#include "base/settings.h"

#include "base/util.h"

#include <math.h>

enum { USUAL_WARMUP = 4 };

nr_stream_settings nr_default_stream_settings(bool live)
{
    return (nr_stream_settings){.scene_cut = 0.3F,
                                .warmup = live ? 0 : USUAL_WARMUP,
                                .passes = 1,
                                .scale = 1,
                                .detail_strength = 1,
                                .colour_strength = 1,
                                .transfer_strength = 1,
                                .paper_white = NR_USUAL_PAPER_WHITE};
}

nr_stream_settings nr_bare_stream_settings(void)
{
    nr_stream_settings bare = nr_default_stream_settings(true);
    bare.motion = NR_MOTION_ZERO;
    bare.scene_cut = 0;
    bare.bars = NR_BARS_RENDER;
    return bare;
}

static uint32_t scaled(uint32_t side, float scale)
{
    return (uint32_t)fmax(round((double)side * scale), 1);
}

nr_size nr_processing_size(const nr_stream_settings *settings, nr_size size)
{
    return (nr_size){scaled(size.width, settings->scale), scaled(size.height, settings->scale)};
}

size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size)
{
    return nr_size_area(nr_processing_size(settings, size)) *
           (settings->passes * NR_HISTORY_PIXEL_BYTES + NR_REMEMBERED_PIXEL_BYTES);
}

int nr_stream_settings_check(const nr_stream_settings *settings, nr_size size, nr_error *error)
{
    const struct {
        const char *name;
        double value, low, high;
    } ranges[] = {
        {"source of motion", settings->motion, 0, NR_MOTION_ZERO},
        {"scene-cut threshold", settings->scene_cut, 0, 1},
        {"warm-up", settings->warmup, 0, NR_MAX_WARMUP},
        {"number of passes", settings->passes, 1, NR_MAX_PASSES},
        {"processing scale", settings->scale, NR_LEAST_SCALE, NR_MOST_SCALE},
        {"detail strength", settings->detail_strength, 0, NR_MAX_STRENGTH},
        {"colour strength", settings->colour_strength, 0, NR_MAX_STRENGTH},
        {"transfer strength", settings->transfer_strength, 0, NR_MAX_STRENGTH},
        {"paper white", settings->paper_white, 1, NR_MAX_NITS},
        {"rule for black bars", settings->bars, 0, NR_BARS_RENDER},
        {"view", settings->view, 0, NR_VIEW_CONFIDENCE},
    };
    for (size_t i = 0; i < NR_COUNT(ranges); i++)
        if (!(ranges[i].value >= ranges[i].low && ranges[i].value <= ranges[i].high))
            return nr_fail(error, -EINVAL, "the %s, %g, is outside %g to %g", ranges[i].name, ranges[i].value,
                           ranges[i].low, ranges[i].high);
    if (nr_size_check(size, "frame", error))
        return -EINVAL;
    return nr_size_check(nr_processing_size(settings, size), "frame, after the processing scale,", error);
}
