#include "media/source.h"

int nr_source_open(nr_source *source, const nr_stream_options *options, nr_input *input, int stop,
                   nr_error *error)
{
    *source = (nr_source){.options = options};
    nr_format raw = nr_stream_raw_format(options);
    int status = options->raw ? nr_video_open_raw(&source->video, input, &raw, options->size, error)
                              : nr_video_open_y4m(&source->video, input, error);
    if (status)
        return status;

    nr_format *format = &source->format;
    *format = source->video.header.format;
    format->premultiplied = options->premultiplied;
    if (options->transfer == NR_PQ || options->transfer == NR_HLG) {
        format->matrix = NR_BT2020;
        format->primaries = NR_PRIMARIES_BT2020;
    }
    nr_stream_override_format(options, format);
    if (nr_format_check(format, error))
        return -EINVAL;
    status = nr_guides_open(&source->guides, options, source->video.header.size, stop, error);
    source->buffer_bytes = source->video.frame_bytes + source->guides.bytes;
    return status;
}

void nr_source_close(nr_source *source)
{
    nr_guides_close(&source->guides);
}

int nr_source_read(nr_source *source, uint8_t *buffer, nr_frame *frame, nr_y4m_line *prefix, nr_error *error)
{
    uint64_t number = source->video.frames_read;
    int status = nr_video_read(&source->video, buffer, prefix, error);
    if (status <= 0)
        return status;
    frame->colour = nr_picture_packed(&source->format, source->video.header.size, buffer);
    status = nr_guides_read(&source->guides, number, buffer + source->video.frame_bytes, frame, error);
    return status ? status : 1;
}
