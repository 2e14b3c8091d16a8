#include "clients/video/input/media.h"

#include "base/util.h"
#include "clients/video/input/demuxer.h"

#include <libavutil/dovi_meta.h>

/* Streams are not interleaved exactly, so reading goes on this far past the end of a range. */
#define INTERLEAVING ((int64_t)10 * AV_TIME_BASE)

bool nr_is_animated_avif(const AVFormatContext *file)
{
    const AVDictionaryEntry *brand = av_dict_get(file->metadata, "major_brand", NULL, 0);
    return brand && strcmp(brand->value, "avis") == 0;
}

bool nr_is_video_stream(const AVFormatContext *file, const AVStream *stream)
{
    const AVDOVIDecoderConfigurationRecord *dolby =
        (const void *)nr_av_side_data(stream, AV_PKT_DATA_DOVI_CONF, NULL);
    /* An animated AVIF has its first frame as a still too. */
    bool is_poster = nr_is_animated_avif(file) && stream->nb_frames == 1 && file->nb_streams > 1;
    /* FFmpeg would draw a text file as a terminal. */
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           stream->codecpar->codec_id != AV_CODEC_ID_ANSI &&
           !(stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) &&
           !is_poster && !(dolby && dolby->el_present_flag && !dolby->bl_present_flag) &&
           (stream->codecpar->width > 0 || !(file->iformat->flags & AVFMT_TS_DISCONT));
}

static AVStream *find_main_stream(AVFormatContext *file)
{
    int best = av_find_best_stream(file, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (best >= 0 && nr_is_video_stream(file, file->streams[best]))
        return file->streams[best];
    for (unsigned i = 0; i < file->nb_streams; i++)
        if (nr_is_video_stream(file, file->streams[i]))
            return file->streams[i];
    return NULL;
}

/* WebM keeps alpha beside the picture, where only libvpx looks for it. */
static const AVCodec *find_decoder(const AVStream *stream)
{
    enum AVCodecID id = stream->codecpar->codec_id;
    const AVDictionaryEntry *alpha = av_dict_get(stream->metadata, "alpha_mode", NULL, 0);
    if (alpha && strcmp(alpha->value, "1") == 0 && (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9))
        return avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
    return avcodec_find_decoder(id);
}

static int open_decoder(nr_media *media, nr_error *error)
{
    const AVCodec *codec = find_decoder(media->stream);
    if (!codec)
        return nr_fail(error, -EINVAL, "cannot decode %s: this FFmpeg lacks a decoder for its %s video",
                       media->path, avcodec_get_name(media->stream->codecpar->codec_id));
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

/* Only the first packet names the x264 that made a stream, and the decoder must know that to read the 4:4:4
 * of older ones. Returns whether it has read any packet. */
static bool show_first_packet(nr_media *media)
{
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(media->stream->codecpar->format);
    AVPacket *packet = av_packet_alloc();
    bool is_needed =
        packet && media->decoder->codec_id == AV_CODEC_ID_H264 && pixels && !pixels->log2_chroma_w;
    for (bool is_sent = !is_needed; !is_sent && av_read_frame(media->file, packet) >= 0;
         av_packet_unref(packet))
        if ((is_sent = packet->stream_index == media->stream->index))
            avcodec_send_packet(media->decoder, packet);
    av_packet_free(&packet);
    if (is_needed)
        avcodec_flush_buffers(media->decoder);
    return is_needed;
}

/* A seek that fails only costs time. */
static void seek_to_range(nr_media *media)
{
    AVStream *stream = media->stream;
    int64_t first = avformat_index_get_entry(stream, 0)->timestamp;
    bool has_read = show_first_packet(media);
    if (avformat_seek_file(media->file, stream->index, INT64_MIN,
                           av_rescale_q(media->shift - AV_TIME_BASE, AV_TIME_BASE_Q, stream->time_base),
                           av_rescale_q(media->shift, AV_TIME_BASE_Q, stream->time_base), 0) < 0 &&
        has_read)
        avformat_seek_file(media->file, stream->index, INT64_MIN, first, INT64_MAX, 0);
}

int nr_media_open(nr_media *media, const char *path, int stream, nr_span span, nr_error *error)
{
    *media = (nr_media){.path = path, .last_time = AV_NOPTS_VALUE, .latest_sent = AV_NOPTS_VALUE};
    nr_av_start();
    int status = nr_demuxer_open(&media->file, path, &media->watch, error);
    if (status)
        return status;
    AVFormatContext *file = media->file;
    AVStream *main = find_main_stream(file);
    if (!main || stream >= (int)file->nb_streams)
        return nr_fail(error, -EINVAL, "%s holds no video or picture", path);
    media->stream = stream == NR_MAIN_STREAM ? main : file->streams[stream];
    if (nr_timeline_open(&media->timeline, file, main))
        return nr_fail_memory(error, "the streams");
    span = media->watch.is_still ? NR_WHOLE_SPAN : span;
    int64_t origin = file->start_time == AV_NOPTS_VALUE ? 0 : file->start_time;
    media->span = (nr_span){span.start ? av_sat_add64(origin, span.start) : INT64_MIN,
                            span.end == INT64_MAX ? INT64_MAX : av_sat_add64(origin, span.end)};
    /* What lies just before 0 is the lead-in of sound. */
    media->shift = span.start ? media->span.start : origin < -AV_TIME_BASE ? origin : NR_MAX(origin, 0);
    if ((status = open_decoder(media, error)))
        return status;
    /* Without an index a seek may land after the frame that the range depends on. */
    if (span.start && avformat_index_get_entries_count(media->stream) > 0 &&
        !(file->iformat->flags & AVFMT_TS_DISCONT))
        seek_to_range(media);
    return 0;
}

void nr_media_close(nr_media *media)
{
    nr_timeline_close(&media->timeline);
    avcodec_free_context(&media->decoder);
    nr_demuxer_close(&media->file);
}

void nr_media_skip_to(nr_media *media, nr_entry_point entry)
{
    if (entry.frames_before <= media->frames || entry.place <= media->latest_sent || media->packets_ended)
        return;
    avcodec_flush_buffers(media->decoder);
    media->entry = entry;
    media->skipping = NR_SKIPPING_PACKETS;
}

uint64_t nr_media_expected_frames(const nr_media *media)
{
    const AVFormatContext *file = media->file;
    if (media->stream->nb_frames > 0 && media->span.start == INT64_MIN && media->span.end == INT64_MAX)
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

/* Encoders need times that rise. A repeated time gets half a step, so that the frames after it keep theirs,
 * and times that stand still get whole ones. */
static void set_time(nr_media *media, AVFrame *frame)
{
    enum { MOST_REPEATS = 3 };
    if (NR_DURATION(frame) <= 0)
        NR_DURATION(frame) = NR_MAX(av_rescale_q(1, av_inv_q(media->rate), media->stream->time_base), 1);
    int64_t stored = frame->best_effort_timestamp;
    media->repeats = stored == media->last_stored_time ? media->repeats + 1 : 0;
    bool stands_still = stored == AV_NOPTS_VALUE || media->repeats > MOST_REPEATS;
    if (stored > media->last_time)
        frame->pts = stored;
    else if (media->last_time == AV_NOPTS_VALUE)
        frame->pts = 0;
    else
        frame->pts = av_sat_add64(media->last_time,
                                  stands_still ? media->last_duration : NR_MAX(media->last_duration / 2, 1));
    media->last_stored_time = stored;
    media->last_time = frame->pts;
    media->last_duration = NR_DURATION(frame);
}

/* Many codecs leave it to the container to say that they are interlaced. MPEG-2 says it of each frame. */
static void take_field_order(const AVStream *stream, AVFrame *frame)
{
    enum AVFieldOrder order = stream->codecpar->field_order;
    if (order > AV_FIELD_PROGRESSIVE && !nr_is_interlaced(frame) &&
        stream->codecpar->codec_id != AV_CODEC_ID_MPEG2VIDEO)
        nr_av_set_field_order(frame,
                              order == AV_FIELD_TT || order == AV_FIELD_TB ? AV_FIELD_TT : AV_FIELD_BB);
}

/* Returns whether the frame is in the range. */
static bool take_frame(nr_media *media, nr_media_item *item)
{
    AVFrame *frame = item->frame;
    int64_t packet_time = frame->pts;
    if (media->skipping) {
        if (packet_time != media->entry.place)
            return false;
        media->skipping = NR_DECODING;
        media->frames = media->entry.frames_before;
    }
    set_time(media, frame);
    int64_t time = in_microseconds(frame->pts, media->stream);
    media->frames_ended = time >= media->span.end;
    if (time < media->span.start || media->frames_ended)
        return false;
    if (NR_IS_KEY(frame) && frame->pts == packet_time)
        media->entry = (nr_entry_point){packet_time, media->frames};
    item->entry = media->entry;
    item->number = media->frames++;
    media->damaged |= frame->decode_error_flags != 0 || (media->watch.is_still && media->watch.damaged);
    frame->pts = shifted(media, frame->pts, media->stream);
    frame->sample_aspect_ratio = av_guess_sample_aspect_ratio(media->file, media->stream, frame);
    take_field_order(media->stream, frame);
    return true;
}

static void decode(nr_media *media, const AVPacket *packet)
{
    if (media->skipping == NR_SKIPPING_PACKETS && packet->pts == media->entry.place)
        media->skipping = NR_SKIPPING_FRAMES;
    /* An empty packet is Theora's way to repeat a frame. */
    if (media->frames_ended || media->skipping == NR_SKIPPING_PACKETS || packet->size == 0)
        return;
    media->latest_sent = NR_MAX(media->latest_sent, packet->pts);
    /* A recording may begin in the middle of a group of pictures, and that is no damage. */
    if (avcodec_send_packet(media->decoder, packet) < 0)
        media->damaged |= media->frames > 0 && !media->skipping;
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
    nr_extend(&media->extent, packet, stream);
    nr_timeline_mend(&media->timeline, packet);
    int64_t time = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
    time = time == AV_NOPTS_VALUE ? media->span.start : in_microseconds(time, stream);
    if (media->frames_ended && time > av_sat_add64(media->span.end, INTERLEAVING))
        return end_packets(media, AVERROR_EOF, error);
    /* Transport streams also set the flag where two recordings were joined. */
    if (packet->flags & AV_PKT_FLAG_CORRUPT && time < media->span.end &&
        !av_match_name(media->file->iformat->name, "mpegts"))
        media->damaged |= time >= media->span.start;
    if (stream == media->stream) {
        decode(media, packet);
        return 0;
    }
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return 1;
    /* Data that the header did not tell of is a broadcast's own, such as its programme guide. */
    enum AVMediaType type = stream->codecpar->codec_type;
    if ((unsigned)stream->index >= media->timeline.count &&
        (type == AVMEDIA_TYPE_DATA || type == AVMEDIA_TYPE_UNKNOWN))
        return 0;
    packet->pts = shifted(media, packet->pts, stream);
    packet->dts = shifted(media, packet->dts, stream);
    if (time >= media->span.start || type != AVMEDIA_TYPE_SUBTITLE)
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
            if ((status = take_frame(media, item)))
                av_packet_free(&item->packet);
        } else if (code == AVERROR_EOF) {
            media->frames_ended = true;
            media->damaged |= media->watch.damaged;
        } else if (code != AVERROR(EAGAIN)) {
            media->damaged |= media->frames > 0 && !media->skipping;
        } else if ((status = take_packet(media, item->packet, error)) > 0) {
            av_frame_free(&item->frame);
        }
    }
    if (status <= 0)
        nr_media_item_free(item);
    return status;
}
