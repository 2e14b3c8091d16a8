/* FFmpeg's libraries, from version 5.1 on, and their failures in our terms. */
#pragma once

#include "base/picture.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
#include <stdatomic.h>

/* Keeps the libraries quiet, but for what nr_av_fail() quotes. */
void nr_av_start(void);

/* Returns a negative errno value, and a sentence that ends in the libraries' reason. */
int nr_av_fail(nr_error *error, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The `opaque` of a demuxer or a decoder, since some report damage in their log alone. */
typedef struct nr_av_watch {
    bool is_still;
    atomic_bool damaged;
} nr_av_watch;

/* The size of a picture that a decoder on this thread has refused for its max_pixels, or 0x0. */
nr_size nr_av_refused_size(void);

/* A path that cannot be taken for a URL. Free it with av_free(). */
char *nr_av_url(const char *path);

/* NULL if it has none. */
const uint8_t *nr_av_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *bytes);

/* Returns 0 or -ENOMEM. */
int nr_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data, size_t bytes);

/* What an encoder takes, in a list with FFmpeg's usual end, or NULL for anything. */
const enum AVPixelFormat *nr_av_pixel_formats(const AVCodec *codec);
const enum AVSampleFormat *nr_av_sample_formats(const AVCodec *codec);
const int *nr_av_sample_rates(const AVCodec *codec);
const AVChannelLayout *nr_av_channel_layouts(const AVCodec *codec);

/* A frame of sound as the encoder takes it, or NULL. With no samples it has no buffer. */
AVFrame *nr_av_silence(const AVCodecContext *encoder, int samples);

/* AV_FIELD_PROGRESSIVE, or by the field that is shown first, AV_FIELD_TT or AV_FIELD_BB. */
enum AVFieldOrder nr_av_field_order(const AVFrame *frame);
void nr_av_set_field_order(AVFrame *frame, enum AVFieldOrder order);

static inline bool nr_is_interlaced(const AVFrame *frame)
{
    return nr_av_field_order(frame) != AV_FIELD_PROGRESSIVE;
}

/* Whether it is MP4 or one of its relatives. */
static inline bool nr_is_mp4(const AVOutputFormat *muxer)
{
    return av_match_name(muxer->name, "mp4,mov,ipod,3gp,3g2,f4v");
}

#if LIBAVUTIL_VERSION_MAJOR < 58
#define NR_DURATION(frame) ((frame)->pkt_duration)
#else
#define NR_DURATION(frame) ((frame)->duration)
#endif

#ifdef AV_FRAME_FLAG_KEY
#define NR_IS_KEY(frame) ((frame)->flags & AV_FRAME_FLAG_KEY)
#else
#define NR_IS_KEY(frame) ((frame)->key_frame)
#endif
