#include "clients/common/convert.h"

#include "protocol/names.h"

void nr_request_stream(nrc_options *options, const nr_format *format, nr_size size,
                       const nr_stream_settings *settings)
{
    options->width = size.width;
    options->height = size.height;
    options->format = (nrc_format){nr_layout_names[format->layout],
                                   nr_sample_names[format->type],
                                   format->bits,
                                   format->premultiplied,
                                   nr_subsampling_name(format),
                                   nr_siting_names[format->siting],
                                   nr_matrix_names[format->matrix],
                                   nr_range_names[format->range],
                                   nr_transfer_names[format->transfer],
                                   nr_primaries_names[format->primaries]};
    options->motion = nr_missing_motion_names[settings->motion];
    options->black_bars = nr_bars_names[settings->bars];
    options->view = nr_view_names[settings->view];
    options->warmup = (int)settings->warmup;
    options->passes = (int)settings->passes;
    options->scene_cut = settings->scene_cut;
    options->processing_scale = settings->scale;
    options->detail_strength = settings->detail_strength;
    options->colour_strength = settings->colour_strength;
    options->transfer_strength = settings->transfer_strength;
    options->paper_white = settings->paper_white;
}

static nrc_guide guide_of(const nr_plane *plane)
{
    return (nrc_guide){plane->data,
                       nr_sample_names[plane->type],
                       plane->channels,
                       plane->size.width,
                       plane->size.height,
                       plane->stride,
                       {plane->rect.x, plane->rect.y, plane->rect.width, plane->rect.height}};
}

nrc_frame nr_request_frame(const nr_frame *frame)
{
    const nr_picture *colour = &frame->colour;
    const nr_controls *c = &frame->controls;
    const nr_reprojection *how = &frame->reprojection;
    return (nrc_frame){
        .struct_size = sizeof(nrc_frame),
        .index = frame->index,
        .reset = frame->reset,
        .controls = {NULL, (int)c->style, c->auto_mask, c->tone, c->structure, c->skin, c->intensity},
        .planes = {colour->data[0], colour->data[1], colour->data[2], colour->data[3]},
        .strides = {colour->stride[0], colour->stride[1], colour->stride[2], colour->stride[3]},
        .motion = guide_of(&frame->guides[NR_MOTION]),
        .depth = guide_of(&frame->guides[NR_DEPTH]),
        .mask = guide_of(&frame->guides[NR_MASK]),
        .confidence = guide_of(&frame->guides[NR_CONFIDENCE]),
        .motion_units = nr_units_names[how->units],
        .motion_scale = {how->scale[0], how->scale[1]},
        .jitter = {how->jitter[0], how->jitter[1]},
        .closest_depth = how->depth_mode == NR_DEPTH_CLOSEST,
        .depth_inverted = how->depth_inverted};
}
