#include "clients/video/libav.h"

#include <libavutil/avstring.h>

static _Thread_local char complaint[256];
static _Thread_local bool ended_early;

static void keep_first_complaint(void *source, int level, const char *format, va_list arguments)
{
    (void)source;
    ended_early |= strstr(format, "ended prematurely") || strstr(format, "partial file");
    if (level <= AV_LOG_ERROR && !complaint[0])
        vsnprintf(complaint, sizeof complaint, format, arguments);
}

void nr_av_start(void)
{
    av_log_set_callback(keep_first_complaint);
    complaint[0] = '\0';
    ended_early = false;
}

bool nr_av_ended_early(void)
{
    return ended_early;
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
