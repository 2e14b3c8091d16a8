#include "engine/frame/submission.h"

#include "base/util.h"
#include "engine/frame/coding.h"
#include "engine/network.h"
#include "shaders/common/planes.h"

_Static_assert(SAMPLE_U8 == NR_U8 && SAMPLE_U16 == NR_U16 && SAMPLE_F16 == NR_F16 && SAMPLE_F32 == NR_F32,
               "the shared source numbers sample types as the host does");
_Static_assert(TRANSFER_SDR == NR_SDR && TRANSFER_LINEAR == NR_LINEAR && TRANSFER_PQ == NR_PQ &&
                   TRANSFER_HLG == NR_HLG,
               "and transfers");

/* Each round of a warm-up adds this to the index, for noise that no frame near it has. */
#define WARMUP_NOISE_STEP 0x9e3779b1U

static texel_map map_of(nr_rect given, nr_size texels, nr_size pixels)
{
    nr_rect rect = nr_rect_resolve(given, texels);
    return (texel_map){.across = {(int)rect.x, (int)rect.width, (int)pixels.width},
                       .down = {(int)rect.y, (int)rect.height, (int)pixels.height}};
}

static plane_view view_of_plane(const nr_plane *plane)
{
    if (!plane->data)
        return (plane_view){.type = SAMPLE_ABSENT};
    int sample = (int)nr_sample_bytes(plane->type);
    return (plane_view){.data = (memory)plane->data,
                        .type = (int)plane->type,
                        .row_stride = (int)plane->stride,
                        .pixel_stride = (int)plane->channels * sample,
                        .channel_stride = sample};
}

static guide_view view_of_guide(const nr_plane *plane, nr_size size)
{
    if (!plane->data)
        return (guide_view){.plane.type = SAMPLE_ABSENT};
    return (guide_view){view_of_plane(plane), map_of(plane->rect, plane->size, size)};
}

static picture_view view_of_picture(const nr_picture *picture)
{
    const nr_format *format = &picture->format;
    bool planar = nr_format_is_planar(format);
    uint32_t components = planar ? nr_format_planes(format) : nr_format_has_alpha(format) ? 4 : 3;
    picture_view view;
    for (uint32_t c = 0; c < 4; c++) {
        nr_plane plane = {.type = format->type,
                          .channels = planar ? 1 : components,
                          .stride = picture->stride[planar ? c : 0]};
        if (c < components)
            plane.data = planar ? picture->data[c] : picture->data[0] + c * nr_sample_bytes(format->type);
        view.component[format->layout == NR_BGRA && c < 3 ? 2 - c : c] = view_of_plane(&plane);
    }
    return view;
}

static void set_reprojection(frame_parameters *p, const nr_reprojection *how)
{
    const nr_size size = {(uint32_t)p->width, (uint32_t)p->height};
    const nr_size whole = {(uint32_t)p->whole_width, (uint32_t)p->whole_height};
    nr_rect history = nr_rect_resolve(how->history_rect, whole);
    bool in_pixels = how->units == NR_MOTION_PIXEL;
    for (int axis = 0; axis < 2; axis++) {
        float side = (float)(axis ? size.height : size.width);
        float whole_side = (float)(axis ? whole.height : whole.width);
        int extent = axis ? p->motion.map.down.extent : p->motion.map.across.extent;
        p->motion_scale[axis] = in_pixels ? how->scale[axis] : 1;
        p->jitter[axis] = in_pixels ? how->jitter[axis] : 0;
        p->motion_to_pixels[axis] = !in_pixels ? side : side / (extent ? (float)extent : whole_side);
        p->history_base[axis] = (float)(axis ? history.y : history.x) * (side / whole_side);
        p->history_step[axis] = (float)(axis ? history.height : history.width) / whole_side;
    }
    p->depth_sign = how->depth_inverted ? -1 : 1;
}

static void set_controls(frame_parameters *p, const nr_controls *controls, bool mask_is_skin)
{
    p->style = (float)controls->style / 128;
    p->tone = controls->tone;
    p->structure = controls->structure;
    p->skin = controls->skin < 0 ? controls->structure : controls->skin;
    p->auto_mask = controls->auto_mask && (p->mask.plane.type == SAMPLE_ABSENT || mask_is_skin);
    p->intensity = controls->intensity;

    float weight = sat(controls->tone);
    bool natural = controls->style == 1;
    p->graded = nr_is_graded(controls);
    p->exposure = power_of_two(weight * (natural ? -0.1F : 0));
    p->contrast = weight * (natural ? -0.25F : 0);
    p->saturation = 1 + weight * (natural ? -0.1F : -0.15F);
}

void nr_frame_view(frame_parameters *p, const nr_frame *frame, const nr_picture *output)
{
    nr_size size = {(uint32_t)p->width, (uint32_t)p->height};
    p->source = view_of_picture(&frame->colour);
    p->target = view_of_picture(output);
    p->source_map = map_of(frame->colour.rect, frame->colour.size, output->size);
    p->motion = view_of_guide(&frame->guides[NR_MOTION], size);
    p->depth = view_of_guide(&frame->guides[NR_DEPTH], size);
    p->mask = view_of_guide(&frame->guides[NR_MASK], size);
    p->confidence = view_of_guide(&frame->guides[NR_CONFIDENCE], size);
    if (frame->reprojection.depth_mode == NR_DEPTH_UNUSED)
        p->depth = (guide_view){.plane.type = SAMPLE_ABSENT};
}

static uint32_t warmup_of(const nr_frame_context *context)
{
    return context->has_history ? 0 : context->settings->warmup;
}

uint32_t nr_rendering_count(const nr_frame_context *context)
{
    return NR_MAX((warmup_of(context) + 1) * nr_render_passes(context->settings), 1U);
}

uint32_t nr_submission_count(const nr_frame_context *context)
{
    const bool tracks =
        context->has_earlier && context->continues && context->interpolator->family->add_tracking;
    return nr_rendering_count(context) + NR_MAX(context->frame.between.count, (uint32_t)tracks);
}

nr_frame_context nr_submission_context(const nr_frame_context *frame, uint32_t number)
{
    nr_frame_context context = *frame;
    const nr_picture *output = &frame->output;
    if (number >= nr_rendering_count(frame) && frame->frame.between.count) {
        size_t place =
            (number - nr_rendering_count(frame)) * nr_picture_packed_bytes(&output->format, output->size);
        context.output =
            nr_picture_packed(&output->format, output->size, frame->frame.between.pictures + place);
    }
    return context;
}

/* A warm-up renders from the history that it has just written. */
static void set_round(frame_parameters *p, const nr_frame_context *context, uint32_t round, uint32_t pass)
{
    const nr_stream_settings *settings = context->settings;
    size_t history_bytes = (size_t)p->width * (size_t)p->height * NR_HISTORY_PIXEL_BYTES;
    p->index = context->frame.index + (warmup_of(context) - round) * WARMUP_NOISE_STEP;
    p->has_history = context->has_history || round > 0;
    p->motion_source = !context->has_history                            ? MOTION_NONE
                       : nr_estimates_motion(settings, &context->frame) ? MOTION_ESTIMATED
                                                                        : MOTION_GIVEN;
    p->cut_threshold = context->has_history ? settings->scene_cut : 0;
    p->feeds_next_pass = pass + 1 < nr_render_passes(settings);
    p->history_in =
        nr_device_memory((context->has_history ? context->before : context->after) + pass * history_bytes);
    p->history_out = nr_device_memory(context->after + pass * history_bytes);
    p->previous = nr_device_memory(context->before + nr_render_passes(settings) * history_bytes);
    p->current = nr_device_memory(context->after + nr_render_passes(settings) * history_bytes);
}

static void set_surfaces(frame_parameters *p, const nr_surfaces *all, memory feed, uint32_t pass)
{
    p->whole = all->whole;
    p->finished = !p->renders ? all->whole : p->finished_kind == FINISHED_SIGNAL ? all->between : all->change;
    p->original = all->original;
    p->colour = pass == 0 ? all->original : feed;
    p->past = all->past;
    p->result = p->feeds_next_pass ? feed : all->past;
    p->flow = all->flow;
    p->trust = all->trust;
    p->findings = all->findings;
}

static void set_finishing(frame_parameters *p, const nr_format *format, const nr_stream_settings *settings)
{
    p->coding = nr_colour_coding(format);
    p->light = nr_light_coding(format, settings);
    p->light.whole_range = p->conditioned;
    p->detail_strength = settings->detail_strength;
    p->colour_strength = settings->colour_strength;
    p->keeps_bars = settings->bars == NR_BARS_KEEP && !settings->view && p->renders;
    p->black_level = nr_black_level(format, &p->coding);
    p->finished_kind = settings->view                              ? FINISHED_SIGNAL
                       : format->transfer == NR_SDR || !p->renders ? FINISHED_PICTURE
                                                                   : FINISHED_CHANGE;
}

static uint64_t kept_tracks(const nr_frame_context *context, uint64_t history)
{
    return history + nr_history_bytes(context->settings, context->output.size);
}

static picture_view view_of_kept(const nr_frame_context *context, uint64_t history)
{
    const nr_picture *output = &context->output;
    const nr_picture kept = nr_picture_packed(
        &output->format, output->size,
        nr_device_memory(kept_tracks(context, history) + nr_kept_track_bytes(output->size)));
    return view_of_picture(&kept);
}

static void prepare_between(nr_submission *submission, uint32_t number, bool begins)
{
    const nr_frame_context *context = submission->context;
    const nr_interpolation where = {context->output.size, context->surfaces, begins};
    frame_parameters *p = &submission->parameters;
    p->has_history = true;
    if (context->frame.between.count == 0) {
        context->interpolator->family->add_tracking(&submission->list, &where);
        return;
    }
    p->phase = context->frame.between.phases[number];
    submission->list.delivers = true;
    if (context->has_earlier && context->continues) {
        context->interpolator->family->add_interpolation(context->interpolator, &submission->list, &where);
        return;
    }
    if (context->has_earlier && p->phase < 0.5F)
        p->later = p->earlier;
    nr_pass_add(&submission->list, PASS_REPEAT, context->output.size, NULL, NULL);
}

void nr_submission_prepare(nr_submission *submission, const nr_frame_context *context, uint32_t number,
                           bool begins)
{
    const nr_frame *frame = &context->frame;
    const nr_stream_settings *settings = context->settings;
    const nr_surfaces surfaces = nr_surfaces_at(context->surfaces, context->output.size, settings);
    const nr_reprojection at_rest = nr_default_reprojection();
    *submission =
        (nr_submission){.context = context,
                        .parameters = {
                            .width = (int)surfaces.size.width,
                            .height = (int)surfaces.size.height,
                            .whole_width = (int)surfaces.whole_size.width,
                            .whole_height = (int)surfaces.whole_size.height,
                            .blend_scale = clamp_float(zero_if_nan(context->blend_scale), 0, NR_HALF_MAX),
                            .conditioned = context->renderer->is_conditioned,
                            .renders = !settings->no_render,
                        }};
    frame_parameters *p = &submission->parameters;
    nr_frame_view(p, frame, &context->output);
    set_reprojection(p, context->has_history ? &frame->reprojection : &at_rest);
    set_controls(p, &frame->controls, settings->mask_is_skin);
    set_finishing(p, &frame->colour.format, settings);
    if (settings->interpolate > 1) {
        p->earlier = view_of_kept(context, context->before);
        p->later = view_of_kept(context, context->after);
        p->earlier_tracks = nr_device_memory(kept_tracks(context, context->before));
        p->later_tracks = nr_device_memory(kept_tracks(context, context->after));
    }
    if (number >= nr_rendering_count(context)) {
        prepare_between(submission, number - nr_rendering_count(context), begins);
        return;
    }
    set_round(p, context, number / settings->passes, number % settings->passes);
    set_surfaces(p, &surfaces, nr_device_memory(context->feed), number % settings->passes);
    nr_pass_list_plan(
        &submission->list, &surfaces, settings,
        (nr_pass_list_outline){p->renders ? context->renderer : NULL, begins,
                               number + 1 == nr_rendering_count(context), number == 0 || context->has_history,
                               nr_estimates_motion(settings, frame), p->light.transfer == TRANSFER_SDR});
}
