#include "base/frame.h"

#include <math.h>

size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size)
{
    return nr_size_area(nr_processing_size(settings, size)) *
           (settings->passes * NR_HISTORY_PIXEL_BYTES + NR_REMEMBERED_PIXEL_BYTES);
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
