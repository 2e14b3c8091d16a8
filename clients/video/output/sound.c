#include "clients/video/output/sound.h"

#include "base/util.h"
#include "clients/video/output/stretcher.h"

#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>

/* For encoders that take any number of samples. */
enum { USUAL_FRAME_SAMPLES = 1024 };

/* Slow motion ends with its last frame, which is a little early. So much of the input's sound, in
 * microseconds, waits until it is known where to cut it. */
enum { LONGEST_CUT = AV_TIME_BASE / 4 };

typedef struct sound_encoder {
    const char *name;
    int bits;                    /* that it keeps, or 0 for a lossy one */
    int channel_rate, most_rate; /* in kbit/s */
} sound_encoder;

/* The best first. */
static const sound_encoder encoders[] = {
    {"flac", 24},
    {"pcm_s16le", 16},
    {"pcm_s24le", 24},
    {"pcm_bluray", 24},
    {"pcm_dvd", 24},
    {"alac", 24},
    {"aac", 0, 160, 1024},
    {"libopus", 0, 128, 1024},
    {"libvorbis", 0, 160, 1024},
    {"ac3", 0, 224, 448},
    {"libmp3lame", 0, 160, 320},
    {"mp2", 0, 192, 384},
    {"pcm_s16le", 0},
};

struct nr_sound {
    nr_container *container;
    nr_muxed_stream *to;
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    AVAudioFifo *samples;
    int64_t next_time; /* of the first of those, in samples */

    /* Slow motion's. Its times are in samples too. */
    nr_stretcher stretcher;
    int64_t stretched_time, stretched_end;
};

/* The one itself, or else the next higher, or else the highest. */
static int choose_rate(const AVCodec *codec, int own)
{
    const int *all = nr_av_sample_rates(codec);
    int best = all ? *all : own;
    for (const int *each = all; each && *each; each++)
        if (best < own ? *each > best : *each >= own && *each < best)
            best = *each;
    return best;
}

static enum AVSampleFormat choose_sample_format(const AVCodec *codec, int bits)
{
    const enum AVSampleFormat *all = nr_av_sample_formats(codec);
    for (const enum AVSampleFormat *each = all; each && *each != AV_SAMPLE_FMT_NONE; each++)
        if (8 * av_get_bytes_per_sample(*each) >= bits)
            return *each;
    return all ? *all : AV_SAMPLE_FMT_S16;
}

/* Opus and Vorbis have one layout for each number of channels, with the surround ones at the back. */
static int choose_layout(AVChannelLayout *layout, const AVCodec *codec, const AVChannelLayout *own)
{
    static const uint64_t vorbis[] = {
        AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_QUAD,
        AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_6POINT1,  AV_CH_LAYOUT_7POINT1};
    const AVChannelLayout *all = nr_av_channel_layouts(codec), *best = all ? NULL : own;
    if ((codec->id == AV_CODEC_ID_OPUS || codec->id == AV_CODEC_ID_VORBIS) &&
        own->nb_channels <= (int)NR_COUNT(vorbis))
        return av_channel_layout_from_mask(layout, vorbis[own->nb_channels - 1]);
    if (codec->id == AV_CODEC_ID_AAC && own->nb_channels == 6)
        return av_channel_layout_from_mask(layout, AV_CH_LAYOUT_5POINT1_BACK);
    for (const AVChannelLayout *each = all; each && each->nb_channels; each++)
        if (each->nb_channels == own->nb_channels && (!best || !av_channel_layout_compare(each, own)))
            best = each;
    return best ? av_channel_layout_copy(layout, best) : -EINVAL;
}

static void name_channels(AVChannelLayout *layout)
{
    if (layout->order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(layout, layout->nb_channels);
}

/* 0 for lossy sound. */
static int lossless_bits(const AVCodecContext *decoder)
{
    int props = avcodec_descriptor_get(decoder->codec_id)->props;
    enum AVSampleFormat packed = av_get_packed_sample_fmt(decoder->sample_fmt);
    /* DTS is either, and its lossless kind decodes to whole numbers. */
    if (!(props & AV_CODEC_PROP_LOSSLESS) || (props & AV_CODEC_PROP_LOSSY && packed == AV_SAMPLE_FMT_FLT))
        return 0;
    return av_get_bytes_per_sample(packed) > 2 ? 24 : 16;
}

static bool try_encoder(nr_sound *sound, const sound_encoder *kind, int rate)
{
    const AVCodec *codec = avcodec_find_encoder_by_name(kind->name);
    const AVCodecContext *decoder = sound->decoder;
    int bits = kind->bits ? lossless_bits(decoder) : 32;
    avcodec_free_context(&sound->encoder);
    if (!codec || (kind->bits && (!bits || bits > kind->bits)) ||
        !(sound->encoder = avcodec_alloc_context3(codec)))
        return false;
    AVCodecContext *encoder = sound->encoder;
    encoder->sample_rate = choose_rate(codec, rate);
    encoder->time_base = (AVRational){1, encoder->sample_rate};
    encoder->sample_fmt = choose_sample_format(codec, bits);
    encoder->bits_per_raw_sample = kind->bits ? bits : 0;
    encoder->bit_rate = 1000LL * NR_MIN(kind->channel_rate * decoder->ch_layout.nb_channels, kind->most_rate);
    encoder->flags |=
        sound->container->target->muxer->flags & AVFMT_GLOBALHEADER ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    /* Vorbis refuses most fixed rates. */
    if (codec->id == AV_CODEC_ID_VORBIS) {
        encoder->flags |= AV_CODEC_FLAG_QSCALE;
        encoder->global_quality = 8 * FF_QP2LAMBDA;
    }
    AVCodecParameters *made = avcodec_parameters_alloc();
    bool suits = made && (!kind->bits || encoder->sample_rate == decoder->sample_rate) &&
                 choose_layout(&encoder->ch_layout, codec, &decoder->ch_layout) >= 0 &&
                 avcodec_open2(encoder, codec, NULL) >= 0 &&
                 avcodec_parameters_from_context(made, encoder) >= 0 &&
                 nr_container_takes(sound->container, made) &&
                 !nr_container_add(sound->container, sound->to, made, encoder->time_base);
    avcodec_parameters_free(&made);
    return suits;
}

static bool find_encoder(nr_sound *sound)
{
    const int rates[] = {sound->decoder->sample_rate, 48000, 44100};
    /* Few players know FLAC in these. */
    bool skips_flac = av_match_name(sound->container->target->muxer->name, "avi,asf,mov");
    for (size_t r = 0; r < NR_COUNT(rates); r++)
        for (size_t i = skips_flac; i < NR_COUNT(encoders); i++)
            if (try_encoder(sound, &encoders[i], rates[r]))
                return true;
    return false;
}

static int fail(const nr_sound *sound, int code, nr_error *error)
{
    return nr_av_fail(error, code, "cannot convert the sound for %s", sound->container->target->path);
}

static int open_stretcher(nr_sound *sound, nr_error *error)
{
    if (nr_lavfi_load("the sound of --slow-motion", error))
        return -EINVAL;
    int code = nr_stretcher_open(&sound->stretcher, sound->encoder, sound->container->slowness);
    return code < 0 ? fail(sound, code, error) : 0;
}

int nr_sound_open(nr_sound **opened, nr_container *container, nr_muxed_stream *to, const AVStream *source,
                  nr_error *error)
{
    const AVCodec *codec = avcodec_find_decoder(source->codecpar->codec_id);
    nr_sound *sound = *opened = av_mallocz(sizeof *sound);
    if (!sound)
        return nr_fail_memory(error, "the sound");
    *sound = (nr_sound){container,
                        to,
                        avcodec_alloc_context3(codec),
                        .resampler = swr_alloc(),
                        .next_time = AV_NOPTS_VALUE,
                        .stretched_time = AV_NOPTS_VALUE,
                        .stretched_end = INT64_MAX};
    if (!sound->decoder || !sound->resampler ||
        avcodec_parameters_to_context(sound->decoder, source->codecpar) < 0)
        return nr_fail_memory(error, "the sound");
    sound->decoder->pkt_timebase = source->time_base;
    bool decodes = codec && avcodec_open2(sound->decoder, codec, NULL) >= 0 &&
                   sound->decoder->ch_layout.nb_channels > 0 && sound->decoder->sample_rate > 0;
    name_channels(&sound->decoder->ch_layout);
    bool converts = decodes && find_encoder(sound);
    nr_av_start();
    if (!converts)
        return -ENOTSUP;
    sound->samples =
        av_audio_fifo_alloc(sound->encoder->sample_fmt, sound->encoder->ch_layout.nb_channels, 1);
    if (!sound->samples)
        return nr_fail_memory(error, "the sound");
    return container->slowness > 1 ? open_stretcher(sound, error) : 0;
}

void nr_sound_close(nr_sound **sound)
{
    if (!*sound)
        return;
    avcodec_free_context(&(*sound)->decoder);
    avcodec_free_context(&(*sound)->encoder);
    swr_free(&(*sound)->resampler);
    av_audio_fifo_free((*sound)->samples);
    nr_stretcher_close(&(*sound)->stretcher);
    av_freep(sound);
}

/* NULL flushes. */
static int encode(nr_sound *sound, const AVFrame *frame, nr_error *error)
{
    AVPacket *packet = av_packet_alloc();
    int code = packet ? avcodec_send_frame(sound->encoder, frame) : -ENOMEM, status = 0;
    while (!status && code >= 0 && (code = avcodec_receive_packet(sound->encoder, packet)) >= 0)
        status = nr_container_write(sound->container, sound->to, packet, sound->encoder->time_base, error);
    av_packet_free(&packet);
    return status || code == AVERROR(EAGAIN) || code == AVERROR_EOF ? status : fail(sound, code, error);
}

static int frame_size(const nr_sound *sound)
{
    return sound->encoder->frame_size > 0 ? sound->encoder->frame_size : USUAL_FRAME_SAMPLES;
}

static int64_t in_samples(const nr_sound *sound, int64_t microseconds)
{
    return av_rescale_q(microseconds, AV_TIME_BASE_Q, sound->encoder->time_base);
}

/* It leaves the frame empty. */
static int encode_stretched(nr_sound *sound, AVFrame *frame, nr_error *error)
{
    if (sound->stretched_time == AV_NOPTS_VALUE)
        sound->stretched_time = frame->pts * sound->container->slowness;
    int code = nr_stretcher_push(&sound->stretcher, frame), status = 0;
    while (!status && code >= 0 && sound->stretched_time < sound->stretched_end) {
        int size = (int)NR_MIN(frame_size(sound), sound->stretched_end - sound->stretched_time);
        if ((code = nr_stretcher_pull(&sound->stretcher, frame, size)) < 0)
            break;
        frame->pts = sound->stretched_time;
        sound->stretched_time += size;
        status = encode(sound, frame, error);
        av_frame_unref(frame);
    }
    return code < 0 && code != AVERROR(EAGAIN) ? fail(sound, code, error) : status;
}

static int encode_waiting(nr_sound *sound, bool all, nr_error *error)
{
    int size = frame_size(sound), status = 0;
    int64_t least = all ? 1 : size + (sound->stretcher.graph ? in_samples(sound, LONGEST_CUT) : 0);
    while (!status && av_audio_fifo_size(sound->samples) >= least) {
        AVFrame *frame = nr_av_silence(sound->encoder, NR_MIN(size, av_audio_fifo_size(sound->samples)));
        if (!frame)
            return nr_fail_memory(error, "the sound");
        frame->pts = sound->next_time;
        sound->next_time +=
            av_audio_fifo_read(sound->samples, (void **)frame->extended_data, frame->nb_samples);
        status = sound->stretcher.graph ? encode_stretched(sound, frame, error) : encode(sound, frame, error);
        av_frame_free(&frame);
    }
    return status;
}

/* It frees the frame. What lies before time 0 is left out. */
static int add_samples(nr_sound *sound, AVFrame *frame, nr_error *error)
{
    bool is_added =
        frame && (!frame->nb_samples ||
                  av_audio_fifo_write(sound->samples, (void **)frame->extended_data, frame->nb_samples) >= 0);
    av_frame_free(&frame);
    if (!is_added)
        return nr_fail_memory(error, "the sound");
    int early = (int)av_clip64(-sound->next_time, 0, av_audio_fifo_size(sound->samples));
    av_audio_fifo_drain(sound->samples, early);
    sound->next_time += early;
    return encode_waiting(sound, false, error);
}

/* Silence keeps the rest in step. Less than a tenth of a second is left to add up. */
static int fill_gap(nr_sound *sound, int64_t time, nr_error *error)
{
    int rate = sound->encoder->sample_rate, status = 0;
    int64_t gap = time - sound->next_time - av_audio_fifo_size(sound->samples);
    for (gap = gap > rate / 10 ? gap : 0; !status && gap > 0; gap -= rate)
        status = add_samples(sound, nr_av_silence(sound->encoder, (int)NR_MIN(gap, rate)), error);
    return status;
}

/* NULL flushes. A broadcast changes its channels between programmes. */
static int resample(nr_sound *sound, const AVFrame *frame, nr_error *error)
{
    AVFrame *converted = nr_av_silence(sound->encoder, 0);
    int code = converted ? swr_convert_frame(sound->resampler, converted, frame) : -ENOMEM;
    if (code == AVERROR_INPUT_CHANGED) {
        swr_close(sound->resampler);
        code = swr_convert_frame(sound->resampler, converted, frame);
    }
    if (code >= 0)
        return add_samples(sound, converted, error);
    av_frame_free(&converted);
    return fail(sound, code, error);
}

static int take_frame(nr_sound *sound, AVFrame *frame, nr_error *error)
{
    bool has_time = frame->best_effort_timestamp != AV_NOPTS_VALUE;
    int64_t time = has_time ? av_rescale_q(frame->best_effort_timestamp, sound->decoder->pkt_timebase,
                                           sound->encoder->time_base)
                            : 0;
    if (sound->next_time == AV_NOPTS_VALUE)
        sound->next_time = time;
    name_channels(&frame->ch_layout);
    int status = has_time ? fill_gap(sound, time, error) : 0;
    return status ? status : resample(sound, frame, error);
}

/* Sound that goes on for long after the picture is kept whole. Silence drives the last of it out of the
 * filters. */
static int end_stretching(nr_sound *sound, nr_error *error)
{
    const int64_t slowness = sound->container->slowness;
    const int64_t picture_end = in_samples(sound, sound->container->picture_end);
    const int64_t own_end = (sound->next_time + av_audio_fifo_size(sound->samples)) * slowness;
    sound->stretched_end = own_end - picture_end > in_samples(sound, LONGEST_CUT) * slowness
                               ? own_end
                               : NR_MIN(own_end, picture_end);
    return add_samples(sound, nr_av_silence(sound->encoder, sound->encoder->sample_rate), error);
}

/* A packet that cannot be decoded, as at the start of a recording, leaves a gap. */
int nr_sound_put(nr_sound *sound, const AVPacket *packet, nr_error *error)
{
    AVFrame *frame = av_frame_alloc();
    int status = frame ? 0 : nr_fail_memory(error, "the sound");
    if (!packet || packet->size)
        avcodec_send_packet(sound->decoder, packet);
    while (!status && avcodec_receive_frame(sound->decoder, frame) >= 0)
        status = take_frame(sound, frame, error);
    av_frame_free(&frame);
    if (status || packet || sound->next_time == AV_NOPTS_VALUE)
        return status;
    if ((status = resample(sound, NULL, error)) ||
        (sound->stretcher.graph && (status = end_stretching(sound, error))) ||
        (status = encode_waiting(sound, true, error)))
        return status;
    return encode(sound, NULL, error);
}
