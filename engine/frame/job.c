#include "engine/frame/job.h"

#include "engine/frame/coding.h"
#include "shaders/common/planes.h"

_Static_assert(SAMPLE_U8 == NR_U8 && SAMPLE_U16 == NR_U16 && SAMPLE_F16 == NR_F16 && SAMPLE_F32 == NR_F32,
               "the shared source numbers sample types as the host does");

static plane_view view_of_plane(const nr_plane *plane, nr_size size)
{
    if (!plane->data)
        return (plane_view){.type = SAMPLE_ABSENT};
    nr_rect rect = nr_rect_resolve(plane->rect, plane->size);
    int sample = (int)nr_sample_bytes(plane->type);
    return (plane_view){.data = (memory)plane->data,
                        .type = (int)plane->type,
                        .row_stride = (int)plane->stride,
                        .pixel_stride = (int)plane->channels * sample,
                        .channel_stride = sample,
                        .across = {(int)rect.x, (int)rect.width, (int)size.width},
                        .down = {(int)rect.y, (int)rect.height, (int)size.height}};
}

static picture_view view_of_picture(const nr_picture *picture, nr_size size)
{
    const nr_format *format = &picture->format;
    bool planar = nr_format_is_planar(format);
    uint32_t components = planar ? nr_format_planes(format) : format->layout == NR_RGBA ? 4 : 3;
    picture_view view;
    for (uint32_t c = 0; c < 4; c++) {
        nr_plane plane = {.type = format->type,
                          .channels = planar ? 1 : components,
                          .size = picture->size,
                          .rect = picture->rect,
                          .stride = picture->stride[planar ? c : 0]};
        if (c < components)
            plane.data = planar ? picture->data[c] : picture->data[0] + c * nr_sample_bytes(format->type);
        view.component[c] = view_of_plane(&plane, size);
    }
    return view;
}

static void set_reprojection(frame_parameters *p, const nr_frame *frame, nr_size size)
{
    const nr_reprojection *how = &frame->reprojection;
    nr_rect history = nr_rect_resolve(how->history_rect, size);
    bool in_pixels = how->units == NR_MOTION_PIXEL;
    for (int axis = 0; axis < 2; axis++) {
        float side = (float)(axis ? size.height : size.width);
        int extent = axis ? p->motion.down.extent : p->motion.across.extent;
        p->motion_scale[axis] = in_pixels ? how->scale[axis] : 1;
        p->jitter[axis] = in_pixels ? how->jitter[axis] : 0;
        p->motion_to_pixels[axis] = !in_pixels ? side : extent ? side / (float)extent : 1;
        p->history_base[axis] = (float)(axis ? history.y : history.x);
        p->history_step[axis] = (float)(axis ? history.height : history.width) / side;
    }
    p->depth_sign = how->depth_inverted ? -1 : 1;
}

static void set_controls(frame_parameters *p, const nr_controls *controls)
{
    p->style = (float)controls->style / 128;
    p->tone = controls->tone;
    p->structure = controls->structure;
    p->skin = controls->skin < 0 ? controls->structure : controls->skin;
    p->auto_mask = controls->auto_mask && p->mask.type == SAMPLE_ABSENT;
    p->intensity = controls->intensity;

    float weight = sat(controls->tone);
    bool natural = controls->style == 1;
    p->graded = natural || controls->style == 2;
    p->exposure = power_of_two(weight * (natural ? -0.1F : 0));
    p->contrast = weight * (natural ? -0.25F : 0);
    p->saturation = 1 + weight * (natural ? -0.1F : -0.15F);
}

void nr_frame_view(frame_parameters *p, const nr_frame *frame, const nr_picture *output)
{
    nr_size size = output->size;
    p->source = view_of_picture(&frame->colour, size);
    p->target = view_of_picture(output, size);
    p->motion = view_of_plane(&frame->guides[NR_MOTION], size);
    p->depth = view_of_plane(&frame->guides[NR_DEPTH], size);
    p->mask = view_of_plane(&frame->guides[NR_MASK], size);
    p->confidence = view_of_plane(&frame->guides[NR_CONFIDENCE], size);
    if (frame->reprojection.depth_mode == NR_DEPTH_UNUSED)
        p->depth = (plane_view){.type = SAMPLE_ABSENT};
}

void nr_frame_job_prepare(nr_frame_job *job, const nr_frame *frame, const nr_picture *output,
                          float blend_scale, bool has_history)
{
    nr_size size = output->size;
    *job = (nr_frame_job){.frame = frame,
                          .output = output,
                          .parameters = {
                              .width = (int)size.width,
                              .height = (int)size.height,
                              .index = frame->index,
                              .has_history = has_history,
                              .coding = nr_colour_coding(&frame->colour.format),
                              .blend_scale = clamp_float(zero_if_nan(blend_scale), 0, NR_HALF_MAX),
                          }};
    nr_frame_view(&job->parameters, frame, output);
    set_reprojection(&job->parameters, frame, size);
    set_controls(&job->parameters, &frame->controls);

    job->passes[job->pass_count++] = NR_PASS_UNPACK;
    if (has_history)
        job->passes[job->pass_count++] = NR_PASS_REPROJECT;
    job->passes[job->pass_count++] = NR_PASS_NETWORK;
    job->passes[job->pass_count++] = NR_PASS_COMPOSE;
    job->passes[job->pass_count++] = NR_PASS_PACK;
}
