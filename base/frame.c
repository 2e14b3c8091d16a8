#include "base/frame.h"

#include "base/util.h"

#include <math.h>

nr_controls nr_profile_controls(nr_profile profile)
{
    float strength = profile == NR_PROFILE_NEUTRAL ? 0 : 1;
    uint32_t style = profile == NR_PROFILE_NATURAL ? 1 : profile == NR_PROFILE_CINEMATIC ? 2 : 0;
    return (nr_controls){.style = style, .tone = strength, .structure = strength, .skin = -1, .intensity = 1};
}

nr_control_changes nr_no_control_changes(void)
{
    return (nr_control_changes){
        NR_NOT_GIVEN,
        NR_NOT_GIVEN,
        {.style = UINT32_MAX, .tone = NAN, .structure = NAN, .skin = NAN, .intensity = NAN}};
}

static float given_or(float given, float otherwise)
{
    return isnan(given) ? otherwise : given;
}

nr_controls nr_controls_changed(nr_controls controls, const nr_control_changes *changes)
{
    const nr_controls *given = &changes->values;
    if (changes->profile != NR_NOT_GIVEN)
        controls = nr_profile_controls((nr_profile)changes->profile);
    return (nr_controls){.style = given->style == UINT32_MAX ? controls.style : given->style,
                         .tone = given_or(given->tone, controls.tone),
                         .structure = given_or(given->structure, controls.structure),
                         .skin = given_or(given->skin, controls.skin),
                         .auto_mask =
                             changes->auto_mask == NR_NOT_GIVEN ? controls.auto_mask : changes->auto_mask,
                         .intensity = given_or(given->intensity, controls.intensity)};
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

int nr_controls_check(const nr_controls *controls, nr_error *error)
{
    if (controls->style > NR_MAX_STYLE)
        return nr_fail(error, -EINVAL, "style index %u is outside 0 to %d", controls->style, NR_MAX_STYLE);

    const char *const names[] = {"local tone", "local structure", "skin structure", "intensity"};
    const float values[] = {controls->tone, controls->structure, controls->skin, controls->intensity};
    for (size_t i = 0; i < NR_COUNT(values); i++)
        if (!(fabsf(values[i]) <= NR_MAX_CONTROL))
            return nr_fail(error, -EINVAL, "%s %g is outside -%d to %d", names[i], values[i], NR_MAX_CONTROL,
                           NR_MAX_CONTROL);
    return 0;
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
