#include "clients/common/convert.h"

#include "protocol/names.h"

void nr_convert_stream(nrc_options *options, const nr_format *format, nr_size size,
                       const nr_stream_settings *settings, nr_settings_text *text)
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
    nr_setting_changes changes = nr_changes_to(NULL, settings);
    options->settings = nr_changes_format(&changes, NR_PER_STREAM, text);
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

nrc_frame nr_convert_frame(const nr_frame *frame, nr_settings_text *text)
{
    const nr_picture *colour = &frame->colour;
    const nr_setting_changes changes = nr_changes_to(&frame->controls, NULL);
    const nr_reprojection *how = &frame->reprojection;
    return (nrc_frame){
        .struct_size = sizeof(nrc_frame),
        .index = frame->index,
        .reset = frame->reset,
        .controls = NRC_CONTROLS_INIT,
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
        .depth_inverted = how->depth_inverted,
        .settings = nr_changes_format(&changes, NR_PER_FRAME, text),
        .phases = frame->between.phases,
        .phase_count = frame->between.count};
}
