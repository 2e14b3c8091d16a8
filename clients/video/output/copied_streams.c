#include "clients/video/output/copied_streams.h"

#include "base/util.h"
#include "clients/video/output/tags.h"

/* Sound before time 0 that a decoder needs. More would be heard, where no edit list can hide it. */
#define LONGEST_LEAD_IN (AV_TIME_BASE / 20)

/* Matroska keeps cover art as a file. */
static int add_cover(AVFormatContext *output, const AVStream *source)
{
    const AVCodecDescriptor *kind = avcodec_descriptor_get(source->codecpar->codec_id);
    const AVPacket *picture = &source->attached_pic;
    AVStream *target = avformat_new_stream(output, NULL);
    uint8_t *copy = target ? av_mallocz((size_t)picture->size + AV_INPUT_BUFFER_PADDING_SIZE) : NULL;
    if (!copy)
        return -ENOMEM;
    target->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    target->codecpar->extradata = memcpy(copy, picture->data, (size_t)picture->size);
    target->codecpar->extradata_size = picture->size;
    av_dict_set(&target->metadata, "filename",
                source->codecpar->codec_id == AV_CODEC_ID_PNG ? "cover.png" : "cover.jpg", 0);
    av_dict_set(&target->metadata, "mimetype", kind && kind->mime_types ? kind->mime_types[0] : "image/jpeg",
                0);
    return av_dict_copy(&target->metadata, source->metadata, 0);
}

/* A broadcast lists streams that it does not carry. */
static bool is_unknown(const AVCodecParameters *codec)
{
    return (codec->codec_type == AVMEDIA_TYPE_AUDIO &&
            (codec->sample_rate <= 0 || codec->ch_layout.nb_channels <= 0)) ||
           (codec->codec_type == AVMEDIA_TYPE_VIDEO && codec->width <= 0);
}

/* MP4's chapter and timecode tracks are written afresh from the chapters and the tags. DVD's navigation tells
 * of the old bytes. */
static bool is_made_afresh(const AVCodecParameters *codec)
{
    return (codec->codec_id == AV_CODEC_ID_BIN_DATA && codec->codec_tag == MKTAG('t', 'e', 'x', 't')) ||
           codec->codec_tag == MKTAG('t', 'm', 'c', 'd') || codec->codec_id == AV_CODEC_ID_DVD_NAV;
}

int nr_leave_stream_out(const nr_target *target, const AVStream *source, nr_error *error)
{
    const AVCodecParameters *codec = source->codecpar;
    const char *type = av_get_media_type_string(codec->codec_type);
    bool is_cover = source->disposition & AV_DISPOSITION_ATTACHED_PIC;
    if (is_made_afresh(codec) || (is_unknown(codec) && !is_cover))
        return 0;
    char what[128], tag[AV_FOURCC_MAX_STRING_SIZE];
    snprintf(what, sizeof what, "the %s %s of stream %d",
             codec->codec_type == AVMEDIA_TYPE_DATA && codec->codec_tag > UINT16_MAX
                 ? av_fourcc_make_string(tag, codec->codec_tag)
                 : avcodec_get_name(codec->codec_id),
             is_cover ? "cover art"
             : type   ? type
                      : "data",
             source->index);
    if (codec->codec_type == AVMEDIA_TYPE_AUDIO || codec->codec_type == AVMEDIA_TYPE_SUBTITLE)
        return nr_refuse_loss(target, what, codec->codec_id == AV_CODEC_ID_DVB_TELETEXT ? "a .ts" : "a .mkv",
                              error);
    nr_name_loss(target, what);
    return 0;
}

static bool takes_copy(const nr_container *container, const AVStream *source)
{
    const AVCodecParameters *codec = source->codecpar;
    const char *name = container->target->muxer->name;
    if (source->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return av_match_name(name, "mp4,ipod") &&
               av_match_name(avcodec_get_name(codec->codec_id), "mjpeg,png,bmp");
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return av_match_name(name, "matroska");
    if (codec->codec_type == AVMEDIA_TYPE_AUDIO && container->slowness > 1)
        return false;
    return codec->codec_type != AVMEDIA_TYPE_VIDEO && nr_container_takes(container, codec);
}

/* Returns -ENOTSUP if the stream has no place there. */
static int add_stream(nr_route *route, nr_container *container, const AVStream *source, nr_error *error)
{
    const AVCodecParameters *codec = source->codecpar;
    if (source->disposition & AV_DISPOSITION_ATTACHED_PIC &&
        av_match_name(container->target->muxer->name, "matroska"))
        return add_cover(container->file, source) ? nr_fail_memory(error, "the cover art") : 0;
    if (takes_copy(container, source))
        return nr_container_add(container, &route->to, codec, source->time_base)
                   ? nr_fail_memory(error, "the streams")
                   : 0;
    if (codec->codec_type == AVMEDIA_TYPE_AUDIO)
        return nr_sound_open(&route->sound, container, &route->to, source, error);
    return nr_subtitles_open(&route->subtitles, container, &route->to, source, error);
}

int nr_route_open(nr_route *route, nr_container *container, const AVStream *source, nr_error *error)
{
    route->is_settled = !is_unknown(source->codecpar) || source->disposition & AV_DISPOSITION_ATTACHED_PIC;
    if (!route->is_settled || is_made_afresh(source->codecpar))
        return 0;
    int status = add_stream(route, container, source, error);
    if (status == -ENOTSUP)
        return nr_leave_stream_out(container->target, source, error);
    if (!status && route->to.stream &&
        nr_copy_stream_tags(route->to.stream, source,
                            !route->sound && !route->subtitles && container->slowness == 1))
        return nr_fail_memory(error, "the tags");
    return status;
}

void nr_route_close(nr_route *route)
{
    nr_sound_close(&route->sound);
    nr_subtitles_close(&route->subtitles);
}

/* An edit list hides packets, and only MP4 can hide them again, and only those at the start. */
static bool is_hidden(const nr_container *container, const AVStream *source, const AVPacket *packet)
{
    if (packet->pts == AV_NOPTS_VALUE || packet->pts >= 0)
        return packet->flags & AV_PKT_FLAG_DISCARD;
    return !nr_is_mp4(container->target->muxer) &&
           av_rescale_q(packet->pts + packet->duration, source->time_base, AV_TIME_BASE_Q) < -LONGEST_LEAD_IN;
}

int nr_route_write(nr_route *route, nr_container *container, const AVStream *source, AVPacket *packet,
                   nr_error *error)
{
    if (!route->to.stream)
        return 0;
    if (route->sound)
        return nr_sound_put(route->sound, packet, error);
    if (packet)
        av_packet_rescale_ts(packet, nr_slowed(container, source->time_base), source->time_base);
    if (route->subtitles)
        return nr_subtitles_put(route->subtitles, packet, error);
    if (!packet || is_hidden(container, source, packet))
        return 0;
    return nr_container_write(container, &route->to, packet, source->time_base, error);
}
