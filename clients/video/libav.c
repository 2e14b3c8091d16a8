#include "clients/video/libav.h"

static _Thread_local char complaint[256];
static _Thread_local nr_size refused_size;

static nr_av_watch *watch_of(void *source)
{
    if (!source)
        return NULL;
    const AVClass *class = *(const AVClass **)source;
    return class == avformat_get_class()  ? ((AVFormatContext *)source)->opaque
           : class == avcodec_get_class() ? ((AVCodecContext *)source)->opaque
                                          : NULL;
}

static bool tells_of_damage(const char *format, bool is_still)
{
    /* A camera's Motion JPEG has such frames and is sound. */
    return strstr(format, "ended prematurely") || strstr(format, "partial file") ||
           strstr(format, "error while decoding MB") ||
           (is_still && (strstr(format, "overread") || strstr(format, "EOI missing")));
}

static void read_log(void *source, int level, const char *format, va_list arguments)
{
    nr_av_watch *watch = watch_of(source);
    if (watch && tells_of_damage(format, watch->is_still))
        watch->damaged = true;
    if (av_strstart(format, "Picture size %ux%u ", NULL)) {
        refused_size.width = va_arg(arguments, unsigned);
        refused_size.height = va_arg(arguments, unsigned);
    } else if (level <= AV_LOG_ERROR && !complaint[0]) {
        vsnprintf(complaint, sizeof complaint, format, arguments);
    }
}

void nr_av_start(void)
{
    av_log_set_callback(read_log);
    complaint[0] = '\0';
    refused_size = (nr_size){0};
}

nr_size nr_av_refused_size(void)
{
    return refused_size;
}

int nr_av_fail(nr_error *error, int code, const char *format, ...)
{
    char what[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    /* The system's own reasons need no help, but "invalid argument" and FFmpeg's codes say little. */
    bool is_errno = code > -4096;
    complaint[strcspn(complaint, "\n")] = '\0';
    nr_error_set(error, "%s: %s", what,
                 complaint[0] && (!is_errno || code == -EINVAL) ? complaint : av_err2str(code));
    complaint[0] = '\0';
    return is_errno && code < 0 ? code : -EINVAL;
}

char *nr_av_url(const char *path)
{
    return av_asprintf("file:%s", path);
}

#if LIBAVFORMAT_VERSION_MAJOR < 61

const uint8_t *nr_av_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *bytes)
{
    return av_stream_get_side_data(stream, type, bytes);
}

static uint8_t *new_side_data(AVStream *stream, enum AVPacketSideDataType type, size_t bytes)
{
    return av_stream_new_side_data(stream, type, bytes);
}

#else

const uint8_t *nr_av_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *bytes)
{
    const AVCodecParameters *all = stream->codecpar;
    const AVPacketSideData *found =
        av_packet_side_data_get(all->coded_side_data, all->nb_coded_side_data, type);
    if (bytes)
        *bytes = found ? found->size : 0;
    return found ? found->data : NULL;
}

static uint8_t *new_side_data(AVStream *stream, enum AVPacketSideDataType type, size_t bytes)
{
    AVCodecParameters *all = stream->codecpar;
    AVPacketSideData *made =
        av_packet_side_data_new(&all->coded_side_data, &all->nb_coded_side_data, type, bytes, 0);
    return made ? made->data : NULL;
}

#endif

int nr_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data, size_t bytes)
{
    uint8_t *copy = new_side_data(stream, type, bytes);
    if (copy)
        memcpy(copy, data, bytes);
    return copy ? 0 : -ENOMEM;
}

#if LIBAVCODEC_VERSION_INT < AV_VERSION_INT(61, 13, 100)

#define SUPPORTED(codec, field, kind) ((codec)->field)

#else

#define SUPPORTED(codec, field, kind) supported(codec, kind)

static const void *supported(const AVCodec *codec, enum AVCodecConfig kind)
{
    const void *list = NULL;
    avcodec_get_supported_config(NULL, codec, kind, 0, &list, NULL);
    return list;
}

#endif

const enum AVPixelFormat *nr_av_pixel_formats(const AVCodec *codec)
{
    return SUPPORTED(codec, pix_fmts, AV_CODEC_CONFIG_PIX_FORMAT);
}

const enum AVSampleFormat *nr_av_sample_formats(const AVCodec *codec)
{
    return SUPPORTED(codec, sample_fmts, AV_CODEC_CONFIG_SAMPLE_FORMAT);
}

const int *nr_av_sample_rates(const AVCodec *codec)
{
    return SUPPORTED(codec, supported_samplerates, AV_CODEC_CONFIG_SAMPLE_RATE);
}

const AVChannelLayout *nr_av_channel_layouts(const AVCodec *codec)
{
    return SUPPORTED(codec, ch_layouts, AV_CODEC_CONFIG_CHANNEL_LAYOUT);
}

#ifdef AV_FRAME_FLAG_INTERLACED

enum AVFieldOrder nr_av_field_order(const AVFrame *frame)
{
    if (!(frame->flags & AV_FRAME_FLAG_INTERLACED))
        return AV_FIELD_PROGRESSIVE;
    return frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST ? AV_FIELD_TT : AV_FIELD_BB;
}

void nr_av_set_field_order(AVFrame *frame, enum AVFieldOrder order)
{
    frame->flags &= ~(AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST);
    frame->flags |= (order != AV_FIELD_PROGRESSIVE ? AV_FRAME_FLAG_INTERLACED : 0) |
                    (order == AV_FIELD_TT ? AV_FRAME_FLAG_TOP_FIELD_FIRST : 0);
}

#else

enum AVFieldOrder nr_av_field_order(const AVFrame *frame)
{
    return !frame->interlaced_frame ? AV_FIELD_PROGRESSIVE
           : frame->top_field_first ? AV_FIELD_TT
                                    : AV_FIELD_BB;
}

void nr_av_set_field_order(AVFrame *frame, enum AVFieldOrder order)
{
    frame->interlaced_frame = order != AV_FIELD_PROGRESSIVE;
    frame->top_field_first = order == AV_FIELD_TT;
}

#endif

AVFrame *nr_av_silence(const AVCodecContext *encoder, int samples)
{
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return NULL;
    frame->format = encoder->sample_fmt;
    frame->sample_rate = encoder->sample_rate;
    frame->nb_samples = samples;
    if (av_channel_layout_copy(&frame->ch_layout, &encoder->ch_layout) < 0 ||
        (samples && av_frame_get_buffer(frame, 0) < 0))
        av_frame_free(&frame);
    else if (samples)
        av_samples_set_silence(frame->extended_data, 0, samples, frame->ch_layout.nb_channels, frame->format);
    return frame;
}
