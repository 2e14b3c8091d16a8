#include "clients/video/libav.h"

static _Thread_local char complaint[256];
static _Thread_local nr_size refused_size;

static nr_av_watch *watch_of(void *source)
{
    const AVClass *class = source ? *(const AVClass **)source : NULL;
    return class == avformat_get_class()  ? ((AVFormatContext *)source)->opaque
           : class == avcodec_get_class() ? ((AVCodecContext *)source)->opaque
                                          : NULL;
}

static bool tells_of_damage(const char *format, bool is_still)
{
    /* A camera's Motion JPEG has such frames and is sound. */
    return strstr(format, "ended prematurely") || strstr(format, "partial file") ||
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
