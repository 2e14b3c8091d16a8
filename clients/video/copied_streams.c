#include "clients/video/copied_streams.h"

#include "base/program.h"
#include "base/util.h"

enum { MOST_SUBTITLE_BYTES = 1 << 16 };

int nr_copy_stream_tags(AVStream *target, const AVStream *source, bool same_packets)
{
    static const char *const statistics[] = {"BPS", "NUMBER_OF_", "_STATISTICS_", "encoder", "DURATION"};
    target->disposition = source->disposition;
    if (av_dict_copy(&target->metadata, source->metadata, 0) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < NR_COUNT(statistics) && !same_packets; i++)
        for (AVDictionaryEntry *tag;
             (tag = av_dict_get(target->metadata, statistics[i], NULL, AV_DICT_IGNORE_SUFFIX));)
            av_dict_set(&target->metadata, tag->key, NULL, 0);
    return 0;
}

int nr_copy_chapters(AVFormatContext *output, const nr_media *media)
{
    const AVFormatContext *input = media->file;
    if (input->nb_chapters && !(output->chapters = av_calloc(input->nb_chapters, sizeof(AVChapter *))))
        return -ENOMEM;
    for (unsigned i = 0; i < input->nb_chapters; i++) {
        AVChapter cut = *input->chapters[i];
        int64_t shift = av_rescale_q(media->shift, AV_TIME_BASE_Q, cut.time_base);
        if (media->span.end != INT64_MAX)
            cut.end = NR_MIN(cut.end, av_rescale_q(media->span.end, AV_TIME_BASE_Q, cut.time_base));
        if (cut.end < cut.start || (media->shift && cut.end <= shift))
            continue;
        AVChapter *copy = av_memdup(
            &(AVChapter){cut.id, cut.time_base, NR_MAX(cut.start - shift, 0), cut.end - shift}, sizeof cut);
        if (!copy)
            return -ENOMEM;
        output->chapters[output->nb_chapters++] = copy;
        av_dict_copy(&copy->metadata, cut.metadata, 0);
    }
    return 0;
}

static int add_copy(nr_route *route, AVFormatContext *output, const AVStream *source)
{
    AVStream *target = route->target = avformat_new_stream(output, NULL);
    if (!target || avcodec_parameters_copy(target->codecpar, source->codecpar) < 0)
        return -ENOMEM;
    if (av_codec_get_id(output->oformat->codec_tag, source->codecpar->codec_tag) !=
        source->codecpar->codec_id)
        target->codecpar->codec_tag = 0;
    target->time_base = source->time_base;
    target->sample_aspect_ratio = source->sample_aspect_ratio;
    return nr_copy_stream_tags(target, source, true);
}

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

static int add_conversion(nr_route *route, AVFormatContext *output, const AVStream *source, enum AVCodecID id)
{
    AVCodecContext *decoder = route->decoder =
        avcodec_alloc_context3(avcodec_find_decoder(source->codecpar->codec_id));
    AVCodecContext *encoder = route->encoder = avcodec_alloc_context3(avcodec_find_encoder(id));
    if (!decoder || !encoder || avcodec_parameters_to_context(decoder, source->codecpar) < 0)
        return -ENOMEM;
    decoder->pkt_timebase = encoder->time_base = source->time_base;
    int code = avcodec_open2(decoder, NULL, NULL);
    if (code < 0)
        return code;
    encoder->subtitle_header = av_memdup(decoder->subtitle_header, (size_t)decoder->subtitle_header_size + 1);
    encoder->subtitle_header_size = encoder->subtitle_header ? decoder->subtitle_header_size : 0;
    if ((code = avcodec_open2(encoder, NULL, NULL)) < 0)
        return code;
    if (!(route->target = avformat_new_stream(output, NULL)) ||
        avcodec_parameters_from_context(route->target->codecpar, encoder) < 0)
        return -ENOMEM;
    route->target->time_base = source->time_base;
    return nr_copy_stream_tags(route->target, source, false);
}

/* Returns 1 if the stream has no place there. */
static int add_stream(nr_route *route, AVFormatContext *output, const AVStream *source)
{
    const AVOutputFormat *muxer = output->oformat;
    const AVCodecParameters *codec = source->codecpar;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec->codec_id);
    bool is_matroska = av_match_name(muxer->name, "matroska"),
         is_mp4 = av_match_name(muxer->name, "mp4,mov,ipod");
    if (source->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return is_matroska ? add_cover(output, source) : is_mp4 ? add_copy(route, output, source) : 1;
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return is_matroska ? add_copy(route, output, source) : 1;
    if (codec->codec_type == AVMEDIA_TYPE_DATA || !kind || muxer->audio_codec == AV_CODEC_ID_NONE)
        return 1;

    /* A negative answer means that the muxer does not know. */
    int fits = avformat_query_codec(muxer, codec->codec_id, FF_COMPLIANCE_NORMAL);
    bool is_text = kind->props & AV_CODEC_PROP_TEXT_SUB;
    if (fits > 0 || (fits < 0 && !is_text))
        return add_copy(route, output, source);
    enum AVCodecID text = is_mp4        ? AV_CODEC_ID_MOV_TEXT
                          : is_matroska ? AV_CODEC_ID_SUBRIP
                                        : muxer->subtitle_codec;
    return is_text && text != AV_CODEC_ID_NONE ? add_conversion(route, output, source, text) : 1;
}

int nr_route_open(nr_route *route, AVFormatContext *output, const AVStream *source, bool may_drop,
                  nr_error *error)
{
    const AVCodecParameters *codec = source->codecpar;
    *route = (nr_route){.time_base = source->time_base};
    /* MP4's chapter and timecode tracks are written afresh from the chapters and the tags. */
    if (codec->codec_id == AV_CODEC_ID_BIN_DATA && codec->codec_tag == MKTAG('t', 'e', 'x', 't'))
        return 0;
    if (codec->codec_tag == MKTAG('t', 'm', 'c', 'd'))
        return 0;
    int code = add_stream(route, output, source);
    if (code <= 0)
        return code ? nr_av_fail(error, code, "cannot carry over stream %d", source->index) : 0;

    const char *type = av_get_media_type_string(codec->codec_type), *name = avcodec_get_name(codec->codec_id);
    if (!may_drop && (codec->codec_type == AVMEDIA_TYPE_AUDIO || codec->codec_type == AVMEDIA_TYPE_SUBTITLE))
        return nr_fail(error, -EINVAL, "%s cannot hold the %s %s; write a .mkv, or give --drop-unfit",
                       output->oformat->name, name, type);
    nr_say("warning: stream %d (%s, %s) is left out, since %s cannot hold it", source->index,
           type ? type : "unknown", name, output->oformat->name);
    return 0;
}

void nr_route_close(nr_route *route)
{
    avcodec_free_context(&route->decoder);
    avcodec_free_context(&route->encoder);
}

/* Leaves the packet empty if it shows nothing. */
static int convert_subtitle(const nr_route *route, AVPacket *packet)
{
    AVSubtitle subtitle = {0};
    AVPacket *converted = av_packet_alloc();
    int found = 0, bytes = 0;
    int code = converted ? av_new_packet(converted, MOST_SUBTITLE_BYTES) : -ENOMEM;
    if (code >= 0)
        code = avcodec_decode_subtitle2(route->decoder, &subtitle, &found, packet);
    if (code >= 0 && found && subtitle.num_rects > 0)
        code = bytes = avcodec_encode_subtitle(route->encoder, converted->data, converted->size, &subtitle);
    if (code >= 0) {
        av_shrink_packet(converted, bytes);
        code = av_packet_copy_props(converted, packet);
        av_packet_unref(packet);
        av_packet_move_ref(packet, converted);
    }
    avsubtitle_free(&subtitle);
    av_packet_free(&converted);
    return code;
}

int nr_route_write(const nr_route *route, AVFormatContext *output, AVPacket *packet)
{
    int code = route->encoder ? convert_subtitle(route, packet) : 0;
    if (code < 0 || !route->target || (route->encoder && packet->size == 0))
        return code;
    packet->stream_index = route->target->index;
    packet->pos = -1;
    av_packet_rescale_ts(packet, route->time_base, route->target->time_base);
    return av_interleaved_write_frame(output, packet);
}
