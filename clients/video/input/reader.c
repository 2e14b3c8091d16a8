#include "clients/video/input/reader.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/video/input/demuxer.h"
#include "clients/video/scaler.h"

#include <libavutil/dovi_meta.h>

enum { MOST_WAITING = 1 << 20 };

int nr_reader_open(nr_reader *reader, const char *path, const nr_reader_options *options, nr_error *error)
{
    *reader = (nr_reader){path, *options, .filter.text = options->filter};
    nr_av_start();
    if (!(reader->waiting = av_fifo_alloc2(1, sizeof(nr_media_item), AV_FIFO_FLAG_AUTO_GROW)))
        return nr_fail_memory(error, "the frames");
    av_fifo_auto_grow_limit(reader->waiting, MOST_WAITING);
    int status = nr_stills_open(&reader->stills, path, options->span, &options->stills, error);
    reader->is_stills = status != -ENOTSUP;
    return reader->is_stills ? status
                             : nr_media_open(&reader->media, path, options->stream, options->span, error);
}

void nr_reader_close(nr_reader *reader)
{
    for (nr_media_item item; reader->waiting && av_fifo_read(reader->waiting, &item, 1) >= 0;)
        nr_media_item_free(&item);
    av_fifo_freep2(&reader->waiting);
    av_frame_free(&reader->first);
    av_buffer_unref(&reader->origin);
    sws_freeContext(reader->before_filter.scaler);
    sws_freeContext(reader->after_filter.scaler);
    nr_filter_close(&reader->filter);
    nr_stills_close(&reader->stills);
    nr_media_close(&reader->media);
    *reader = (nr_reader){0};
}

bool nr_reader_moves(const nr_reader *reader)
{
    return !reader->is_stills || reader->stills.is_animation || reader->stills.sequence.number;
}

bool nr_reader_is_damaged(const nr_reader *reader)
{
    return reader->media.damaged || reader->stills.damaged;
}

/* Profile 5 stores colours that only Dolby's own processing can show. */
static bool lacks_base_layer(const AVStream *stream, const AVFrame *frame)
{
    const AVDOVIDecoderConfigurationRecord *record =
        (const void *)nr_av_side_data(stream, AV_PKT_DATA_DOVI_CONF, NULL);
    if (record)
        return record->dv_bl_signal_compatibility_id == 0 && record->dv_profile != 4 &&
               record->dv_profile != 7;
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_DOVI_METADATA);
    const AVDOVIRpuDataHeader *header = own ? av_dovi_get_header((const void *)own->data) : NULL;
    return header && header->vdr_rpu_profile == 0 && header->bl_video_full_range_flag;
}

static int note_first_video_frame(nr_reader *reader, const AVFrame *frame, nr_error *error)
{
    const AVStream *stream = reader->media.stream;
    const uint8_t *matrix = nr_av_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    reader->orientation = nr_orientation_of(matrix || !own ? matrix : own->data);
    if (lacks_base_layer(stream, frame))
        return nr_fail(error, -EINVAL,
                       "%s is Dolby Vision with no ordinary base layer, and its colours would be wrong; "
                       "convert it to HDR10 first",
                       reader->path);
    if (reader->orientation.transposes && nr_is_interlaced(frame))
        return nr_fail(error, -EINVAL, "%s is interlaced and on its side; deinterlace it with ffmpeg first",
                       reader->path);
    return 0;
}

static bool has_clear_colours(const AVFrame *frame)
{
    for (int i = 0; i < AVPALETTE_COUNT; i++)
        if (frame->data[1][4 * i + 3] != UINT8_MAX)
            return true;
    return false;
}

/* Pages each have their own size, and all other frames that of the first. */
static int conform(nr_reader *reader, nr_frame_layout *layout, AVFrame **frame, bool transposed,
                   nr_error *error)
{
    const AVFrame *given = *frame;
    int status = nr_check_picture_size((nr_size){(uint32_t)given->width, (uint32_t)given->height},
                                       reader->path, error);
    if (status)
        return status;
    enum AVPixelFormat working = nr_working_format(given->format, transposed);
    if (nr_is_float(given->format) && (working != given->format || !reader->is_stills))
        return nr_fail(error, -EINVAL,
                       "%s has float pixels, which would be clipped; store them as OpenEXR or TIFF",
                       reader->path);
    if (!layout->shape.width || !nr_reader_moves(reader)) {
        layout->shape = nr_shape_in(given, working);
        layout->aspect = given->sample_aspect_ratio;
    }
    bool has_other_size = given->width != layout->shape.width || given->height != layout->shape.height;
    /* Programs store each still of a sequence in as few channels as it needs. */
    if (reader->is_stills)
        layout->shape.format = working;
    if (has_other_size && nr_is_float(working))
        return nr_fail(error, -EINVAL, "the frames of %s differ in size", reader->path);
    if (has_other_size && !reader->has_changed_size && !reader->options.is_quiet)
        nr_say("warning: the size of %s changes to %dx%d, which is fitted into the first, %dx%d",
               reader->path, given->width, given->height, layout->shape.width, layout->shape.height);
    reader->has_changed_size |= has_other_size;
    return nr_fit(&layout->scaler, frame, layout->shape, layout->aspect, error);
}

static int read_unfiltered(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    int status = reader->is_stills ? nr_stills_read(&reader->stills, item, error)
                                   : nr_media_read(&reader->media, item, error);
    if (status <= 0 || !item->frame)
        return status;
    status = 0;
    if (item->number == 0) {
        reader->stored_format = item->frame->format;
        if (reader->stored_format == AV_PIX_FMT_PAL8)
            reader->stored_format = has_clear_colours(item->frame) ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
        status = reader->is_stills ? 0 : note_first_video_frame(reader, item->frame, error);
    }
    av_frame_remove_side_data(item->frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (status ||
        (status =
             conform(reader, &reader->before_filter, &item->frame, reader->orientation.transposes, error)) ||
        (status = nr_orient_frame(&item->frame, reader->orientation, error)))
        nr_media_item_free(item);
    return status ? status : 1;
}

static AVRational unfiltered_time_base(const nr_reader *reader)
{
    return reader->is_stills ? reader->stills.time_base : reader->media.stream->time_base;
}

static AVRational unfiltered_rate(const nr_reader *reader)
{
    return reader->is_stills ? reader->stills.rate : reader->media.rate;
}

/* A page goes through a graph of its own. */
static int push(nr_reader *reader, AVFrame *frame, nr_error *error)
{
    nr_origin *origin = nr_origin_of(frame);
    bool is_page = !nr_reader_moves(reader) || (origin && origin->count > 1);
    if (origin)
        origin->is_changed = true;
    if (av_buffer_replace(&reader->origin, frame->opaque_ref) < 0)
        return nr_fail_memory(error, "a frame");
    reader->end_time = av_sat_add64(frame->pts, NR_DURATION(frame));
    int status =
        nr_filter_push(&reader->filter, frame, unfiltered_time_base(reader), unfiltered_rate(reader), error);
    reader->filters_page = is_page;
    return status || !is_page ? status : nr_filter_end(&reader->filter, reader->end_time, error);
}

static int take_filtered(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    item->number = reader->filtered_frames++;
    if (item->number == 0 && item->frame->format != reader->before_filter.shape.format)
        reader->stored_format =
            item->frame->format == AV_PIX_FMT_PAL8 ? AV_PIX_FMT_RGBA : item->frame->format;
    int status = !item->frame->opaque_ref && av_buffer_replace(&item->frame->opaque_ref, reader->origin) < 0
                     ? nr_fail_memory(error, "a frame")
                     : conform(reader, &reader->after_filter, &item->frame, false, error);
    if (status)
        nr_media_item_free(item);
    return status ? status : 1;
}

/* A filter such as trim ends before its input. The other streams go on. */
static int read_filtered(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    for (;;) {
        *item = (nr_media_item){0};
        int status = nr_filter_pull(&reader->filter, &item->frame, error);
        if (status > 0)
            return take_filtered(reader, item, error);
        reader->filter_has_ended |= status == 0 && !reader->filters_page;
        if ((status && status != -EAGAIN) || reader->has_ended)
            return status == -EAGAIN ? 0 : status;
        if ((status = read_unfiltered(reader, item, error)) < 0 || item->packet)
            return status;
        reader->has_ended = status == 0;
        status = reader->has_ended          ? nr_filter_end(&reader->filter, reader->end_time, error)
                 : reader->filter_has_ended ? 0
                                            : push(reader, item->frame, error);
        nr_media_item_free(item);
        if (status)
            return status;
    }
}

static int read_next(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    int status;
    while ((status = (reader->filter.text ? read_filtered : read_unfiltered)(reader, item, error)) > 0 &&
           item->packet && reader->options.stream != NR_MAIN_STREAM)
        nr_media_item_free(item);
    return status;
}

/* Adds the next item to those that wait. */
static int read_ahead(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    int status = read_next(reader, item, error);
    if (status <= 0 || av_fifo_write(reader->waiting, item, 1) >= 0)
        return status;
    nr_media_item_free(item);
    return nr_fail_memory(error, "the packets that come before a frame");
}

int nr_reader_start(nr_reader *reader, nr_error *error)
{
    int status = 0;
    for (nr_media_item item; !reader->has_several && (status = read_ahead(reader, &item, error)) > 0;) {
        reader->has_several = item.frame && reader->first;
        if (item.frame && !reader->first && !(reader->first = av_frame_clone(item.frame)))
            return nr_fail_memory(error, "a frame");
    }
    if (status < 0)
        return status;
    if (!reader->first)
        return nr_fail(error, -EINVAL, "%s has no frame that can be decoded%s", reader->path,
                       reader->options.span.start ? " in that range"
                       : reader->filter.text      ? " and passes the filter"
                                                  : "");
    reader->time_base = reader->filter.text ? reader->filter.time_base : unfiltered_time_base(reader);
    reader->rate = reader->filter.text ? reader->filter.rate : unfiltered_rate(reader);
    return 0;
}

int nr_reader_read(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    return av_fifo_read(reader->waiting, item, 1) >= 0 ? 1 : read_next(reader, item, error);
}

int nr_reader_next_time(nr_reader *reader, int64_t *time, nr_error *error)
{
    for (size_t i = 0;; i++) {
        nr_media_item item;
        int status = av_fifo_peek(reader->waiting, &item, 1, i) >= 0 ? 1 : read_ahead(reader, &item, error);
        if (status <= 0)
            return status;
        const nr_origin *origin = item.frame ? nr_origin_of(item.frame) : NULL;
        if (item.frame && (!origin || origin->number == 0)) {
            *time = item.frame->pts;
            return 1;
        }
    }
}

/* A filter may remember any number of frames. */
void nr_reader_skip_to(nr_reader *reader, nr_entry_point entry)
{
    if (reader->filter.text)
        return;
    if (reader->is_stills)
        nr_stills_skip_to(&reader->stills, entry);
    else
        nr_media_skip_to(&reader->media, entry);
}

uint64_t nr_reader_expected_frames(const nr_reader *reader)
{
    uint64_t stored = reader->is_stills ? nr_stills_expected_frames(&reader->stills)
                                        : nr_media_expected_frames(&reader->media);
    return (uint64_t)av_rescale_q((int64_t)stored, reader->rate, unfiltered_rate(reader));
}

const void *nr_hdr_metadata(const nr_reader *reader, enum AVPacketSideDataType type)
{
    const uint8_t *data = reader->is_stills ? NULL : nr_av_side_data(reader->media.stream, type, NULL);
    const AVFrameSideData *own = av_frame_get_side_data(
        reader->first, type == AV_PKT_DATA_CONTENT_LIGHT_LEVEL ? AV_FRAME_DATA_CONTENT_LIGHT_LEVEL
                                                               : AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    return data || !own ? data : own->data;
}
