#include "clients/video/output/subtitles.h"

#include "base/util.h"

#include <libavutil/bprint.h>

enum { MOST_BYTES = 1 << 16, MOST_CUES = 256, FIELDS_BEFORE_TEXT = 8 };

typedef struct cue {
    char *event; /* in ASS, as FFmpeg decodes all text */
    int64_t end;
} cue;

struct nr_subtitles {
    nr_container *container;
    nr_muxed_stream *to;
    AVCodecContext *decoder, *encoder;

    /* MP4 shows one sample at a time, so cues that overlap are cut into samples that have them all. */
    cue shown[MOST_CUES];
    size_t count;
    int64_t time; /* up to which they have been written */
};

int nr_subtitles_open(nr_subtitles **opened, nr_container *container, nr_muxed_stream *to,
                      const AVStream *source, nr_error *error)
{
    const AVOutputFormat *muxer = container->target->muxer;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(source->codecpar->codec_id);
    const AVCodec *reads = avcodec_find_decoder(source->codecpar->codec_id);
    const AVCodec *writes =
        avcodec_find_encoder(nr_is_mp4(muxer)                         ? AV_CODEC_ID_MOV_TEXT
                             : av_match_name(muxer->name, "matroska") ? AV_CODEC_ID_SUBRIP
                                                                      : muxer->subtitle_codec);
    if (!kind || !(kind->props & AV_CODEC_PROP_TEXT_SUB) || !reads || !writes)
        return -ENOTSUP;
    nr_subtitles *own = *opened = av_mallocz(sizeof *own);
    if (!own)
        return nr_fail_memory(error, "the subtitles");
    *own = (nr_subtitles){container, to, avcodec_alloc_context3(reads), avcodec_alloc_context3(writes)};
    AVCodecContext *decoder = own->decoder, *encoder = own->encoder;
    int code = decoder && encoder ? avcodec_parameters_to_context(decoder, source->codecpar) : -ENOMEM;
    if (code >= 0) {
        decoder->pkt_timebase = encoder->time_base = source->time_base;
        code = avcodec_open2(decoder, NULL, NULL);
    }
    if (code >= 0) {
        encoder->subtitle_header =
            av_memdup(decoder->subtitle_header, (size_t)decoder->subtitle_header_size + 1);
        encoder->subtitle_header_size = encoder->subtitle_header ? decoder->subtitle_header_size : 0;
        code = avcodec_open2(encoder, NULL, NULL);
    }
    AVCodecParameters *made = avcodec_parameters_alloc();
    if (code >= 0 && (code = made ? avcodec_parameters_from_context(made, encoder) : -ENOMEM) >= 0)
        code = nr_container_add(container, to, made, source->time_base);
    avcodec_parameters_free(&made);
    return code < 0 ? nr_av_fail(error, code, "cannot convert the subtitles for %s", container->target->path)
                    : 0;
}

void nr_subtitles_close(nr_subtitles **subtitles)
{
    nr_subtitles *own = *subtitles;
    if (!own)
        return;
    while (own->count > 0)
        av_free(own->shown[--own->count].event);
    avcodec_free_context(&own->decoder);
    avcodec_free_context(&own->encoder);
    av_freep(subtitles);
}

static int write_event(nr_subtitles *own, const char *event, int64_t start, int64_t end, nr_error *error)
{
    AVSubtitleRect rect = {.type = SUBTITLE_ASS, .ass = (char *)event}, *rects = &rect;
    AVPacket *packet = av_packet_alloc();
    int code = packet ? av_new_packet(packet, MOST_BYTES) : -ENOMEM, status = 0;
    if (code >= 0)
        code = avcodec_encode_subtitle(own->encoder, packet->data, packet->size,
                                       &(AVSubtitle){.num_rects = 1, .rects = &rects});
    if (code > 0) {
        av_shrink_packet(packet, code);
        packet->pts = packet->dts = start;
        packet->duration = end - start;
        packet->flags = AV_PKT_FLAG_KEY;
        status = nr_container_write(own->container, own->to, packet, own->encoder->time_base, error);
    }
    av_packet_free(&packet);
    return code < 0
               ? nr_av_fail(error, code, "cannot convert the subtitles for %s", own->container->target->path)
               : status;
}

static const char *text_of(const char *event)
{
    for (int field = 0; field < FIELDS_BEFORE_TEXT && strchr(event, ','); field++)
        event = strchr(event, ',') + 1;
    return event;
}

/* Each has a line of its own, and its own style. */
static int write_shown(nr_subtitles *own, int64_t end, nr_error *error)
{
    AVBPrint all;
    av_bprint_init(&all, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (size_t i = 0; i < own->count; i++)
        av_bprintf(&all, i ? "{\\r}\\N%s" : "%s", i ? text_of(own->shown[i].event) : own->shown[i].event);
    int status = av_bprint_is_complete(&all) ? write_event(own, all.str, own->time, end, error)
                                             : nr_fail_memory(error, "the subtitles");
    av_bprint_finalize(&all, NULL);
    return status;
}

static int write_until(nr_subtitles *own, int64_t time, nr_error *error)
{
    int status = 0;
    while (!status && own->count && own->time < time) {
        int64_t end = time;
        for (size_t i = 0; i < own->count; i++)
            end = NR_MIN(end, own->shown[i].end);
        status = write_shown(own, end, error);
        own->time = end;
        size_t kept = 0;
        for (size_t i = 0; i < own->count; i++)
            if (own->shown[i].end > end)
                own->shown[kept++] = own->shown[i];
            else
                av_free(own->shown[i].event);
        own->count = kept;
    }
    own->time = NR_MAX(own->time, time);
    return status;
}

static int take_event(nr_subtitles *own, const char *event, int64_t start, int64_t end, nr_error *error)
{
    if (own->encoder->codec_id != AV_CODEC_ID_MOV_TEXT)
        return write_event(own, event, start, end, error);
    int status = write_until(own, start, error);
    if (status || end <= own->time)
        return status;
    if (own->count == MOST_CUES)
        return nr_refuse_loss(own->container->target, "so many subtitles at once", "a .mkv", error);
    own->shown[own->count] = (cue){av_strdup(event), end};
    return own->shown[own->count].event && ++own->count ? 0 : nr_fail_memory(error, "the subtitles");
}

int nr_subtitles_put(nr_subtitles *own, AVPacket *packet, nr_error *error)
{
    if (!packet)
        return write_until(own, INT64_MAX, error);
    AVSubtitle subtitle = {0};
    int found = 0, code = avcodec_decode_subtitle2(own->decoder, &subtitle, &found, packet);
    int status = code < 0 ? nr_av_fail(error, code, "cannot convert the subtitles for %s",
                                       own->container->target->path)
                          : 0;
    for (unsigned i = 0; !status && found && i < subtitle.num_rects; i++)
        if (subtitle.rects[i]->ass && packet->pts != AV_NOPTS_VALUE)
            status = take_event(own, subtitle.rects[i]->ass, packet->pts,
                                av_sat_add64(packet->pts, packet->duration), error);
    avsubtitle_free(&subtitle);
    return status;
}
