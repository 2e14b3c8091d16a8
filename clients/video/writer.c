#include "clients/video/writer.h"

#include "base/program.h"
#include "base/util.h"

#include <libavutil/mastering_display_metadata.h>

static bool is_mp4(const AVOutputFormat *muxer)
{
    return av_match_name(muxer->name, "mp4,mov,ipod");
}

static int copy_side_data(AVStream *target, const nr_media *media, const AVFrame *first,
                          bool keeps_orientation)
{
    const enum AVPacketSideDataType kept[] = {AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D,
                                              AV_PKT_DATA_ICC_PROFILE, AV_PKT_DATA_DISPLAYMATRIX};
    int status = 0;
    for (size_t i = 0; i < NR_COUNT(kept) - !keeps_orientation; i++) {
        size_t bytes = 0;
        const uint8_t *data = nr_av_side_data(media->stream, kept[i], &bytes);
        status |= data ? nr_av_add_side_data(target, kept[i], data, bytes) : 0;
    }
    const void *display = nr_hdr_metadata(media, first, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
    const void *light = nr_hdr_metadata(media, first, AV_PKT_DATA_CONTENT_LIGHT_LEVEL);
    if (display)
        status |= nr_av_add_side_data(target, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, display,
                                      sizeof(AVMasteringDisplayMetadata));
    if (light)
        status |= nr_av_add_side_data(target, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, light,
                                      sizeof(AVContentLightMetadata));
    if (nr_av_side_data(media->stream, AV_PKT_DATA_DOVI_CONF, NULL) ||
        av_frame_get_side_data(first, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
        nr_say("warning: the Dolby Vision or HDR10+ metadata of %s is not kept", media->path);
    return status;
}

static int add_video(nr_writer *writer, const nr_media *media, const AVFrame *first, bool keeps_orientation)
{
    AVStream *stream = writer->stream = avformat_new_stream(writer->file, NULL);
    if (!stream || avcodec_parameters_from_context(stream->codecpar, writer->encoder) < 0)
        return -ENOMEM;
    stream->time_base = writer->encoder->time_base;
    stream->avg_frame_rate = media->rate;
    stream->sample_aspect_ratio = writer->encoder->sample_aspect_ratio;
    /* Apple's players take no other tag. */
    if (is_mp4(writer->file->oformat) && writer->encoder->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    int status = nr_copy_stream_tags(stream, media->stream, false);
    return status ? status : copy_side_data(stream, media, first, keeps_orientation);
}

static int add_streams(nr_writer *writer, const nr_output_options *options, const nr_media *media,
                       const AVFrame *first, bool keeps_orientation, nr_error *error)
{
    const AVFormatContext *input = media->file;
    if (!(writer->routes = av_calloc(input->nb_streams, sizeof *writer->routes)) ||
        av_dict_copy(&writer->file->metadata, input->metadata, 0) < 0 ||
        nr_copy_chapters(writer->file, media))
        return nr_fail_memory(error, "the streams");
    int status = 0;
    for (unsigned i = 0; !status && i < input->nb_streams; i++) {
        nr_route *route = &writer->routes[writer->route_count++];
        if (input->streams[i] == media->stream)
            status =
                add_video(writer, media, first, keeps_orientation) ? nr_fail_memory(error, "the streams") : 0;
        else if (!nr_holds_one_picture(writer->file->oformat))
            status = nr_route_open(route, writer->file, input->streams[i], options->drop_unfit, error);
    }
    return status;
}

static int write_header(nr_writer *writer, nr_error *error)
{
    AVFormatContext *file = writer->file;
    AVDictionary *options = NULL;
    av_dict_set(&options, "movflags", "+faststart", 0);
    file->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    /* Otherwise the lead-in of AAC sound would shift every timestamp. */
    if (av_match_name(file->oformat->name, "matroska,webm"))
        file->avoid_negative_ts = 0;
    av_dict_set(&options, "mpegts_copyts", "1", 0);
    int code = avio_open(&file->pb, file->url, AVIO_FLAG_WRITE);
    if (code >= 0)
        code = avformat_write_header(file, &options);
    av_dict_free(&options);
    return code < 0 ? nr_av_fail(error, code, "cannot write %s", writer->path) : 0;
}

/* Not every encoder passes a frame's duration on. */
static void restore_duration(const nr_writer *writer, AVPacket *packet)
{
    for (uint64_t i = writer->frames; i > 0 && i + NR_REMEMBERED_DURATIONS > writer->frames; i--) {
        if (writer->recent[(i - 1) % NR_REMEMBERED_DURATIONS].time == packet->pts) {
            packet->duration = writer->recent[(i - 1) % NR_REMEMBERED_DURATIONS].duration;
            return;
        }
    }
}

/* NULL flushes. */
static int encode(nr_writer *writer, const AVFrame *frame)
{
    AVPacket *packet = av_packet_alloc();
    const nr_route route = {writer->stream, writer->encoder->time_base};
    int code = packet ? avcodec_send_frame(writer->encoder, frame) : -ENOMEM;
    while (code >= 0 && (code = avcodec_receive_packet(writer->encoder, packet)) >= 0) {
        restore_duration(writer, packet);
        code = nr_route_write(&route, writer->file, packet);
    }
    av_packet_free(&packet);
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

static void retime(nr_writer *writer, AVFrame *frame)
{
    AVRational time_base = writer->encoder->time_base;
    frame->pts = av_rescale_q(frame->pts, writer->time_base, time_base);
    if (writer->frames > 0)
        frame->pts =
            NR_MAX(frame->pts, writer->recent[(writer->frames - 1) % NR_REMEMBERED_DURATIONS].time + 1);
    NR_DURATION(frame) = av_rescale_q(NR_DURATION(frame), writer->time_base, time_base);
    writer->recent[writer->frames % NR_REMEMBERED_DURATIONS].time = frame->pts;
    writer->recent[writer->frames++ % NR_REMEMBERED_DURATIONS].duration = NR_DURATION(frame);
}

static int result_of(const nr_writer *writer, int code, nr_error *error)
{
    return code < 0 ? nr_av_fail(error, code, "cannot write %s", writer->path) : 0;
}

int nr_writer_put_frame(nr_writer *writer, AVFrame **frame, nr_error *error)
{
    int status = nr_orient_frame(frame, writer->orientation, error);
    if (status || (status = nr_convert(&writer->scaler, frame, writer->shape, error)))
        return status;
    retime(writer, *frame);
    (*frame)->pict_type = AV_PICTURE_TYPE_NONE;
    (*frame)->quality = writer->encoder->global_quality;
    return result_of(writer, encode(writer, *frame), error);
}

int nr_writer_put_packet(nr_writer *writer, AVPacket *packet, nr_error *error)
{
    if ((unsigned)packet->stream_index >= writer->route_count)
        return 0;
    return result_of(writer, nr_route_write(&writer->routes[packet->stream_index], writer->file, packet),
                     error);
}

int nr_writer_open(nr_writer *writer, const char *path, const char *temporary,
                   const nr_output_options *options, const nr_media *media, const AVFrame *first,
                   nr_error *error)
{
    const AVOutputFormat *muxer = nr_muxer_for(path);
    /* Where the file cannot say how it is turned, the picture stays upright. */
    bool keeps_orientation = is_mp4(muxer) && nr_av_side_data(media->stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    *writer = (nr_writer){path,
                          .orientation = keeps_orientation ? nr_orientation_inverse(media->orientation)
                                                           : (nr_orientation){0},
                          .time_base = media->stream->time_base};
    char *url = nr_av_url(temporary);
    AVFrame *sample = av_frame_clone(first);
    int status = url && sample && avformat_alloc_output_context2(&writer->file, muxer, NULL, url) >= 0
                     ? nr_orient_frame(&sample, writer->orientation, error)
                     : nr_fail_memory(error, "the output");
    if (!status)
        status = nr_encoder_open(&writer->encoder, &writer->shape, &options->encoding, path, media, &sample,
                                 error);
    if (!status)
        status = add_streams(writer, options, media, first, keeps_orientation, error);
    if (!status)
        status = write_header(writer, error);
    av_free(url);
    av_frame_free(&sample);
    return status;
}

int nr_writer_finish(nr_writer *writer, nr_error *error)
{
    int code = encode(writer, NULL);
    if (code >= 0)
        code = av_write_trailer(writer->file);
    if (code >= 0)
        code = avio_closep(&writer->file->pb);
    return result_of(writer, code, error);
}

void nr_writer_close(nr_writer *writer)
{
    for (unsigned i = 0; i < writer->route_count; i++)
        nr_route_close(&writer->routes[i]);
    av_free(writer->routes);
    sws_freeContext(writer->scaler);
    avcodec_free_context(&writer->encoder);
    if (writer->file)
        avio_closep(&writer->file->pb);
    avformat_free_context(writer->file);
}
