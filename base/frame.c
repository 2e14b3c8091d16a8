#include "base/frame.h"

#include "base/util.h"

#include <math.h>

size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size)
{
    return nr_size_area(nr_processing_size(settings, size)) *
           (nr_render_passes(settings) * NR_HISTORY_PIXEL_BYTES + NR_REMEMBERED_PIXEL_BYTES);
}

nr_size nr_size_halved(nr_size size, int times)
{
    return (nr_size){((size.width - 1) >> times) + 1, ((size.height - 1) >> times) + 1};
}

int nr_tracking_halvings(nr_size size)
{
    int halvings = 0;
    while (nr_size_area(nr_size_halved(size, halvings)) > NR_MOST_TRACKED_TEXELS)
        halvings++;
    return halvings;
}

size_t nr_kept_track_bytes(nr_size size)
{
    size_t cells = 0;
    for (int grid = 0; grid < NR_KEPT_GRIDS; grid++)
        cells += nr_size_area(nr_size_halved(size, nr_tracking_halvings(size) + 2 + grid));
    return nr_round_up(cells * NR_KEPT_TRACK_BYTES, sizeof(float));
}

size_t nr_kept_bytes(const nr_history *history, nr_size size)
{
    return history->has_kept
               ? nr_kept_track_bytes(size) + nr_picture_packed_bytes(&history->kept_format, size)
               : 0;
}

size_t nr_history_room(const nr_stream_settings *settings, nr_size size)
{
    const nr_history largest = {.has_kept = settings->interpolate > 1, .kept_format = {NR_RGBA, NR_F32}};
    return nr_history_bytes(settings, size) + nr_kept_bytes(&largest, size);
}

nr_between nr_evenly_between(uint32_t factor)
{
    nr_between between = {factor - 1};
    for (uint32_t i = 1; i < factor; i++)
        between.phases[i - 1] = (float)i / (float)factor;
    return between;
}

nr_reprojection nr_default_reprojection(void)
{
    return (nr_reprojection){.units = NR_MOTION_PIXEL, .scale = {1, 1}};
}

nr_frame nr_default_frame(nr_picture colour)
{
    return (nr_frame){.controls = nr_profile_controls(NR_PROFILE_STANDARD),
                      .reprojection = nr_default_reprojection(),
                      .colour = colour};
}

bool nr_estimates_motion(const nr_stream_settings *settings, const nr_frame *frame)
{
    return settings->motion == NR_MOTION_AUTO && !frame->guides[NR_MOTION].data;
}

const char *nr_guide_name(nr_guide guide)
{
    static const char *const names[] = {"motion plane", "depth plane", "mask", "confidence plane"};
    return names[guide];
}

uint32_t nr_guide_channels(nr_guide guide)
{
    return guide == NR_MOTION ? 2 : guide == NR_MASK ? 3 : 1;
}

static int check_reprojection(const nr_reprojection *how, nr_size size, nr_error *error)
{
    if ((unsigned)how->units > NR_MOTION_UV || (unsigned)how->depth_mode > NR_DEPTH_CLOSEST)
        return nr_fail(error, -EINVAL, "the motion format or the depth mode is unknown");
    for (int axis = 0; axis < 2; axis++)
        if (!isfinite(how->scale[axis]) || !isfinite(how->jitter[axis]))
            return nr_fail(error, -EINVAL, "the motion scale and the jitter must be finite");
    return nr_rect_check(how->history_rect, size, "history", error);
}

int nr_frame_check(const nr_frame *frame, nr_size size, nr_error *error)
{
    if (nr_picture_check(&frame->colour, "frame", error) || nr_controls_check(&frame->controls, error) ||
        check_reprojection(&frame->reprojection, size, error))
        return -EINVAL;
    for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++)
        if (nr_plane_check(&frame->guides[guide], nr_guide_channels(guide), nr_guide_name(guide), error))
            return -EINVAL;
    return 0;
}

int nr_between_check(const nr_between *between, const nr_stream_settings *settings, nr_error *error)
{
    if (between->count >= settings->interpolate)
        return nr_fail(error, -EINVAL,
                       "to make %u between two frames, interpolate must be at least %u, not %u",
                       between->count, between->count + 1, settings->interpolate);
    for (uint32_t i = 0; i < between->count; i++)
        if (!(between->phases[i] > 0 && between->phases[i] < 1))
            return nr_fail(error, -EINVAL, "phase %g is not between 0 and 1", between->phases[i]);
    return 0;
}
