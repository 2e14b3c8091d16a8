#include "clients/video/output/container.h"

#include "base/util.h"

#define DISC_STREAMS "ac3,eac3,dts,truehd,pcm_bluray,hdmv_pgs_subtitle,hdmv_text_subtitle"
#define BROADCAST_STREAMS "aac,aac_latm,mp2,mp3,opus,s302m,dvb_subtitle,dvb_teletext,klv,timed_id3"

static bool is_called(const nr_container *container, const char *names)
{
    return av_match_name(container->target->muxer->name, names);
}

static int result_of(const nr_container *container, int code, nr_error *error)
{
    return code < 0 ? nr_av_fail(error, code, "cannot write %s", container->target->path) : 0;
}

int nr_container_open(nr_container *container, const nr_target *target, const char *temporary,
                      const AVFormatContext *input, nr_error *error)
{
    *container = (nr_container){target, .is_blu_ray = av_match_ext(target->path, "m2ts,mts")};
    for (unsigned i = 0; input && i < input->nb_streams; i++)
        container->is_blu_ray &=
            !av_match_name(avcodec_get_name(input->streams[i]->codecpar->codec_id), BROADCAST_STREAMS);
    char *url = nr_av_url(temporary);
    int code = url ? avformat_alloc_output_context2(&container->file, target->muxer, NULL, url) : -ENOMEM;
    av_free(url);
    return result_of(container, code, error);
}

void nr_container_close(nr_container *container)
{
    if (container->file)
        avio_closep(&container->file->pb);
    avformat_free_context(container->file);
}

static AVStream *add_stream(AVFormatContext *file, const AVCodecParameters *codec, AVRational time_base)
{
    AVStream *stream = avformat_new_stream(file, NULL);
    if (!stream || avcodec_parameters_copy(stream->codecpar, codec) < 0)
        return NULL;
    if (codec->codec_type != AVMEDIA_TYPE_DATA &&
        (!file->oformat->codec_tag ||
         av_codec_get_id(file->oformat->codec_tag, codec->codec_tag) != codec->codec_id))
        stream->codecpar->codec_tag = 0;
    /* Containers that count bytes take this for the size of a sample, and it is no part of MP3 or AC-3. */
    if (codec->codec_id == AV_CODEC_ID_MP3 || codec->codec_id == AV_CODEC_ID_AC3)
        stream->codecpar->block_align = 0;
    stream->time_base = time_base;
    stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    return stream;
}

int nr_container_add(nr_container *container, nr_muxed_stream *added, const AVCodecParameters *codec,
                     AVRational time_base)
{
    *added = (nr_muxed_stream){add_stream(container->file, codec, time_base), AV_NOPTS_VALUE};
    return added->stream ? 0 : -ENOMEM;
}

static int write_header(const nr_container *container, AVFormatContext *file)
{
    AVDictionary *options = NULL;
    av_dict_set(&options, "movflags",
                file != container->file   ? "0"
                : container->has_own_tags ? "+faststart+use_metadata_tags"
                                          : "+faststart",
                0);
    av_dict_set_int(&options, "mpegts_m2ts_mode", container->is_blu_ray, 0);
    av_dict_set_int(&options, "loop", is_called(container, "avif") ? container->plays : 0, 0);
    file->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    /* Otherwise the lead-in of AAC sound would shift every timestamp. */
    if (is_called(container, "matroska,webm"))
        file->avoid_negative_ts = 0;
    /* MPEG's streams need their data ahead of its time. */
    if (is_called(container, "mpegts,mpeg,vob,dvd,svcd"))
        file->max_delay = AV_TIME_BASE * 7 / 10;
    int code = avformat_write_header(file, &options);
    av_dict_free(&options);
    return code;
}

/* No muxer knows all that it takes until it writes a header. */
static bool passes_trial(const nr_container *container, const AVCodecParameters *codec)
{
    AVFormatContext *trial = NULL;
    AVStream *video = NULL;
    if (avformat_alloc_output_context2(&trial, container->target->muxer, NULL, "trial") >= 0 &&
        (video = add_stream(trial, container->video, av_inv_q(container->rate))))
        video->avg_frame_rate = container->rate;
    bool passes =
        video &&
        (!codec ||
         add_stream(trial, codec, (AVRational){1, codec->sample_rate > 0 ? codec->sample_rate : 1000})) &&
        avio_open_dyn_buf(&trial->pb) >= 0 && write_header(container, trial) >= 0;
    uint8_t *written = NULL;
    if (trial && trial->pb)
        avio_close_dyn_buf(trial->pb, &written);
    av_free(written);
    avformat_free_context(trial);
    return passes;
}

int nr_container_check_video(const nr_container *container, nr_error *error)
{
    nr_av_start();
    return passes_trial(container, NULL) ? 0 : result_of(container, AVERROR(EINVAL), error);
}

static bool takes(const nr_container *container, const AVCodecParameters *codec)
{
    const AVOutputFormat *muxer = container->target->muxer;
    const char *name = avcodec_get_name(codec->codec_id);
    /* These two write anything, as private data that nothing plays. */
    if (is_called(container, "mpegts"))
        return container->is_blu_ray ? av_match_name(name, DISC_STREAMS)
                                     : av_match_name(name, "ac3,eac3,dts,truehd," BROADCAST_STREAMS);
    if (is_called(container, "mpeg,vob,dvd,svcd"))
        return av_match_name(name, "mp2,mp3,ac3,dts,pcm_dvd,dvd_subtitle") && passes_trial(container, codec);
    /* Newer FFmpeg puts PCM in MP4, in a form that older players take for noise. */
    if (nr_is_mp4(muxer) && !is_called(container, "mov") && av_strstart(name, "pcm_", NULL))
        return false;
    if (codec->codec_type == AVMEDIA_TYPE_DATA)
        return nr_is_mp4(muxer) && codec->codec_tag == MKTAG('g', 'p', 'm', 'd') &&
               passes_trial(container, codec);
    /* A negative answer means that the muxer does not know. Matroska forgets the sound that it takes as
     * Windows does. */
    int answer = avformat_query_codec(muxer, codec->codec_id, FF_COMPLIANCE_NORMAL);
    if (codec->codec_type == AVMEDIA_TYPE_SUBTITLE)
        return (answer > 0 || (nr_is_mp4(muxer) && codec->codec_id == AV_CODEC_ID_MOV_TEXT)) &&
               passes_trial(container, codec);
    return muxer->audio_codec != AV_CODEC_ID_NONE && (answer != 0 || is_called(container, "matroska")) &&
           passes_trial(container, codec);
}

bool nr_container_takes(const nr_container *container, const AVCodecParameters *codec)
{
    bool is_taken = takes(container, codec);
    /* Its complaint would be taken for the reason of a later failure. */
    nr_av_start();
    return is_taken;
}

int nr_container_start(nr_container *container, nr_error *error)
{
    AVFormatContext *file = container->file;
    file->max_interleave_delta *= container->slowness;
    int code = avio_open(&file->pb, file->url, AVIO_FLAG_WRITE);
    return result_of(container, code < 0 ? code : write_header(container, file), error);
}

int nr_container_finish(nr_container *container, nr_error *error)
{
    int code = av_write_trailer(container->file);
    return result_of(container, code < 0 ? code : avio_closep(&container->file->pb), error);
}

int nr_container_write(nr_container *container, nr_muxed_stream *to, AVPacket *packet, AVRational time_base,
                       nr_error *error)
{
    packet->stream_index = to->stream->index;
    packet->pos = -1;
    av_packet_rescale_ts(packet, time_base, to->stream->time_base);
    /* A muxer refuses times that do not rise. */
    if (packet->dts != AV_NOPTS_VALUE) {
        packet->dts = to->last_dts =
            NR_MAX(packet->dts, to->last_dts + !(container->target->muxer->flags & AVFMT_TS_NONSTRICT));
        packet->pts = NR_MAX(packet->pts, packet->dts);
    }
    return result_of(container, av_interleaved_write_frame(container->file, packet), error);
}
