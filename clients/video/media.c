#include "clients/video/media.h"

#include "base/util.h"
#include "clients/video/demuxer.h"

/* Streams are not interleaved exactly, so reading goes on this far past the end of a range. */
#define INTERLEAVING ((int64_t)10 * AV_TIME_BASE)

void nr_media_item_free(nr_media_item *item)
{
    av_frame_free(&item->frame);
    av_packet_free(&item->packet);
}

static int open_decoder(nr_media *media, nr_error *error)
{
    const AVCodec *codec = NULL;
    int index = av_find_best_stream(media->file, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0);
    /* FFmpeg would draw a text file as a terminal, and take cover art for a video. */
    if (index == AVERROR_STREAM_NOT_FOUND || (codec && codec->id == AV_CODEC_ID_ANSI) ||
        (index >= 0 && media->file->streams[index]->disposition & AV_DISPOSITION_ATTACHED_PIC))
        return nr_fail(error, -EINVAL, "%s holds no video or picture", media->path);
    if (index < 0)
        return nr_av_fail(error, index, "cannot decode %s", media->path);
    media->stream = media->file->streams[index];
    media->rate = av_guess_frame_rate(media->file, media->stream, NULL);
    if (media->rate.num <= 0 || media->rate.den <= 0)
        media->rate = (AVRational){25, 1};

    media->decoder = avcodec_alloc_context3(codec);
    int code =
        media->decoder ? avcodec_parameters_to_context(media->decoder, media->stream->codecpar) : -ENOMEM;
    if (code >= 0) {
        media->decoder->pkt_timebase = media->stream->time_base;
        media->decoder->thread_count = 0;
        media->decoder->max_pixels = NR_MAX_PIXELS;
        media->decoder->opaque = &media->watch;
        code = avcodec_open2(media->decoder, codec, NULL);
    }
    return code < 0 ? nr_av_fail(error, code, "cannot decode %s", media->path) : 0;
}

int nr_media_open(nr_media *media, const char *path, nr_span span, nr_error *error)
{
    *media = (nr_media){.path = path, .last_time = AV_NOPTS_VALUE};
    nr_av_start();
    int status = nr_demuxer_open(&media->file, path, &media->watch, error);
    if (status || (status = open_decoder(media, error)))
        return status;
    int64_t origin = media->file->start_time == AV_NOPTS_VALUE ? 0 : media->file->start_time;
    media->span = (nr_span){span.start ? av_sat_add64(origin, span.start) : INT64_MIN,
                            span.end == INT64_MAX ? INT64_MAX : av_sat_add64(origin, span.end)};
    media->shift = span.start ? media->span.start : 0;
    /* Without an index a seek may land after the frame that the range depends on. A failed one only costs
     * time. */
    if (span.start && avformat_index_get_entries_count(media->stream) > 0)
        avformat_seek_file(media->file, -1, INT64_MIN, media->shift - AV_TIME_BASE, media->shift, 0);
    return 0;
}

void nr_media_close(nr_media *media)
{
    sws_freeContext(media->scaler);
    avcodec_free_context(&media->decoder);
    nr_demuxer_close(&media->file);
}

uint64_t nr_media_expected_frames(const nr_media *media)
{
    const AVFormatContext *file = media->file;
    if (media->stream->nb_frames > 0 && !media->shift && media->span.end == INT64_MAX)
        return (uint64_t)media->stream->nb_frames;
    int64_t origin = file->start_time == AV_NOPTS_VALUE ? 0 : file->start_time;
    int64_t length = NR_MIN(media->span.end, av_sat_add64(origin, NR_MAX(file->duration, 0))) -
                     NR_MAX(media->span.start, origin);
    return (uint64_t)NR_MAX(av_rescale_q(length, AV_TIME_BASE_Q, av_inv_q(media->rate)), 0);
}

static int64_t in_microseconds(int64_t time, const AVStream *stream)
{
    return av_rescale_q(time, stream->time_base, AV_TIME_BASE_Q);
}

static int64_t shifted(const nr_media *media, int64_t time, const AVStream *stream)
{
    return time == AV_NOPTS_VALUE ? time
                                  : time - av_rescale_q(media->shift, AV_TIME_BASE_Q, stream->time_base);
}

static int note_first_frame(nr_media *media, const AVFrame *frame, nr_error *error)
{
    if (av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_FLOAT)
        return nr_fail(error, -EINVAL,
                       "%s has float pixels, which would be clipped; pipe them as --raw rgbf32le",
                       media->path);
    const uint8_t *matrix = nr_av_side_data(media->stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    media->orientation = nr_orientation_of(matrix || !own ? matrix : own->data);
    media->stored_format = frame->format;
    media->shape = nr_shape_in(frame, nr_working_format(frame->format, media->orientation.transposes));
    return 0;
}

/* Encoders need times that rise, which raw and joined streams lack. */
static void set_time(nr_media *media, AVFrame *frame)
{
    if (NR_DURATION(frame) <= 0)
        NR_DURATION(frame) = NR_MAX(av_rescale_q(1, av_inv_q(media->rate), media->stream->time_base), 1);
    frame->pts = frame->best_effort_timestamp;
    if (frame->pts <= media->last_time)
        frame->pts = media->last_time == AV_NOPTS_VALUE ? 0 : media->last_time + media->last_duration;
    media->last_time = frame->pts;
    media->last_duration = NR_DURATION(frame);
}

/* Returns 1 for a frame in the range, and otherwise 0 or a failure. */
static int take_frame(nr_media *media, AVFrame **frame, nr_error *error)
{
    set_time(media, *frame);
    int64_t time = in_microseconds((*frame)->pts, media->stream);
    media->frames_ended = time >= media->span.end;
    if (time < media->span.start || media->frames_ended)
        return 0;
    media->damaged |= (*frame)->decode_error_flags != 0 || (media->watch.is_still && media->watch.damaged);
    (*frame)->pts = shifted(media, (*frame)->pts, media->stream);
    (*frame)->sample_aspect_ratio = av_guess_sample_aspect_ratio(media->file, media->stream, *frame);
    int status = media->frames++ == 0 ? note_first_frame(media, *frame, error) : 0;
    av_frame_remove_side_data(*frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!status)
        status = nr_convert(&media->scaler, frame, media->shape, error);
    if (!status)
        status = nr_orient_frame(frame, media->orientation, error);
    return status ? status : 1;
}

static int end_packets(nr_media *media, int code, nr_error *error)
{
    if (code != AVERROR_EOF && code != AVERROR_INVALIDDATA)
        return nr_av_fail(error, code, "cannot read %s", media->path);
    media->packets_ended = true;
    /* What lies past a range does not matter. */
    if (!media->frames_ended)
        media->damaged |= code == AVERROR_INVALIDDATA || nr_is_truncated(media->file, &media->extent);
    avcodec_send_packet(media->decoder, NULL);
    return 0;
}

/* Returns 1 for a packet of another stream that is in the range. */
static int take_packet(nr_media *media, AVPacket *packet, nr_error *error)
{
    int code = av_read_frame(media->file, packet);
    if (code < 0)
        return end_packets(media, code, error);
    const AVStream *stream = media->file->streams[packet->stream_index];
    int64_t time = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
    time = time == AV_NOPTS_VALUE ? media->span.start : in_microseconds(time, stream);
    if (media->frames_ended && time > av_sat_add64(media->span.end, INTERLEAVING))
        return end_packets(media, AVERROR_EOF, error);
    nr_extend(&media->extent, packet, stream);
    /* Transport streams also set the flag where two recordings were joined. */
    if (packet->flags & AV_PKT_FLAG_CORRUPT && time < media->span.end &&
        !av_match_name(media->file->iformat->name, "mpegts"))
        media->damaged |= time >= media->span.start;
    if (stream == media->stream) {
        /* A recording may begin in the middle of a group of pictures, and that is no damage. */
        if (!media->frames_ended && avcodec_send_packet(media->decoder, packet) < 0)
            media->damaged |= media->frames > 0;
        return 0;
    }
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return 1;
    packet->pts = shifted(media, packet->pts, stream);
    packet->dts = shifted(media, packet->dts, stream);
    if (time >= media->span.start || stream->codecpar->codec_type != AVMEDIA_TYPE_SUBTITLE)
        return time >= media->span.start && time < media->span.end;
    packet->duration += packet->pts;
    packet->pts = packet->dts = 0;
    return packet->duration > 0;
}

int nr_media_read(nr_media *media, nr_media_item *item, nr_error *error)
{
    *item = (nr_media_item){av_frame_alloc(), av_packet_alloc()};
    int status = item->frame && item->packet ? 0 : nr_fail_memory(error, "a frame");
    while (status == 0 && !(media->frames_ended && media->packets_ended)) {
        av_packet_unref(item->packet);
        int code = media->frames_ended ? AVERROR(EAGAIN) : avcodec_receive_frame(media->decoder, item->frame);
        if (code == 0) {
            if ((status = take_frame(media, &item->frame, error)) > 0)
                av_packet_free(&item->packet);
        } else if (code == AVERROR_EOF) {
            media->frames_ended = true;
            media->damaged |= media->watch.damaged;
        } else if (code != AVERROR(EAGAIN)) {
            media->damaged |= media->frames > 0;
        } else if ((status = take_packet(media, item->packet, error)) > 0) {
            av_frame_free(&item->frame);
        }
    }
    if (status <= 0)
        nr_media_item_free(item);
    return status;
}
