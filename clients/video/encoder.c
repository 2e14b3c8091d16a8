#include "clients/video/encoder.h"

#include "base/program.h"
#include "base/util.h"

#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>

#define QUANTISER_2 "flags=+qscale,global_quality=236"

/* Near enough to lossless that the encoder does not undo the network. */
static const char *const presets[][2] = {
    {"libx264", "crf=16"},
    {"libx265", "crf=16"},
    {"libvpx-vp9", "crf=18,b=0,row-mt=1"},
    {"libaom-av1", "crf=18,b=0,row-mt=1,cpu-used=5"},
    {"libsvtav1", "crf=18"},
    {"ffv1", "level=3"},
    {"libwebp", "lossless=1"},
    {"tiff", "compression_algo=deflate"},
    {"png", "pred=mixed"},
    {"mjpeg", "flags=+qscale,global_quality=118,qmin=1"},
    {"mpeg4", QUANTISER_2},
    {"mpeg2video", QUANTISER_2},
    {"mpeg1video", QUANTISER_2},
    {"libtheora", "flags=+qscale,global_quality=1062"},
};

const AVOutputFormat *nr_muxer_for(const char *path)
{
    /* The extension alone, since a % in a name makes FFmpeg think of a sequence. */
    const char *extension = strrchr(path, '.');
    const AVOutputFormat *muxer = extension ? av_guess_format(NULL, extension, NULL) : NULL;
    if (muxer && strcmp(muxer->name, "image2") == 0)
        return av_guess_format("image2pipe", NULL, NULL);
    /* Their one picture is cover art. */
    if (extension && av_match_ext(extension, "mp3,flac,aif,aiff,m4a,m4b"))
        return NULL;
    return muxer && muxer->video_codec != AV_CODEC_ID_NONE && !(muxer->flags & AVFMT_NOFILE) ? muxer : NULL;
}

bool nr_holds_one_picture(const AVOutputFormat *muxer)
{
    return av_match_name(muxer->name, "image2pipe,webp");
}

int nr_encoding_check(const nr_encoding *encoding, nr_error *error)
{
    const AVCodec *codec = encoding->encoder ? avcodec_find_encoder_by_name(encoding->encoder) : NULL;
    if (encoding->encoder && (!codec || codec->type != AVMEDIA_TYPE_VIDEO))
        return nr_fail(error, -EINVAL, "there is no video encoder '%s'; ffmpeg -encoders lists them",
                       encoding->encoder);
    if (encoding->pixel_format && av_get_pix_fmt(encoding->pixel_format) == AV_PIX_FMT_NONE)
        return nr_fail(error, -EINVAL, "there is no pixel format '%s'; ffmpeg -pix_fmts lists them",
                       encoding->pixel_format);
    return 0;
}

static bool has_true_alpha(const nr_media *media, const AVFrame *first)
{
    if (media->stored_format != AV_PIX_FMT_PAL8)
        return nr_has_alpha(media->stored_format);
    /* Every palette could have it. */
    for (int i = 0; i < first->width * first->height; i++)
        if (first->data[0][i / first->width * first->linesize[0] + i % first->width * 4 + 3] != UINT8_MAX)
            return true;
    return false;
}

static const AVCodec *choose_codec(const char *path, enum AVPixelFormat format)
{
    const AVOutputFormat *muxer = nr_muxer_for(path);
    bool alpha = nr_has_alpha(format), is_matroska = av_match_name(muxer->name, "matroska");
    bool is_common = is_matroska || av_match_name(muxer->name, "mp4,mov,ipod,mpegts");
    int depth = nr_depth_of(format);
    const char *const wanted[] = {
        is_matroska && (alpha || depth > 12) ? "ffv1" : "",
        av_match_name(muxer->name, "mov") && alpha ? "prores_ks" : "",
        is_common && depth > 8 && !av_match_name(muxer->name, "ipod") ? "libx265" : "",
        is_common || av_match_name(muxer->name, "avi,flv") ? "libx264" : "",
        is_matroska || av_match_name(muxer->name, "nut") ? "ffv1" : "",
        av_match_name(muxer->name, "webp") ? "libwebp" : "",
        is_common ? "mpeg4" : "",
    };
    for (size_t i = 0; i < NR_COUNT(wanted); i++)
        if (avcodec_find_encoder_by_name(wanted[i]))
            return avcodec_find_encoder_by_name(wanted[i]);
    return avcodec_find_encoder(av_guess_codec(muxer, NULL, strrchr(path, '.'), NULL, AVMEDIA_TYPE_VIDEO));
}

static bool suits(enum AVPixelFormat format, const AVCodec *codec, const AVFrame *first)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(format);
    if (codec->id == AV_CODEC_ID_MJPEG)
        return av_strstart(d->name, "yuvj", NULL);
    /* FFmpeg's lossy WebP is 4:2:0, whatever is asked for. */
    if (codec->id == AV_CODEC_ID_WEBP)
        return nr_is_rgb(format);
    bool is_whole =
        first->width % (1 << d->log2_chroma_w) == 0 && first->height % (1 << d->log2_chroma_h) == 0;
    return format != AV_PIX_FMT_PAL8 &&
           (is_whole || (codec->id != AV_CODEC_ID_H264 && codec->id != AV_CODEC_ID_HEVC));
}

static enum AVPixelFormat choose_format(const AVCodec *codec, enum AVPixelFormat stored, const AVFrame *first)
{
    enum AVPixelFormat best = codec->pix_fmts ? AV_PIX_FMT_NONE : first->format;
    for (const enum AVPixelFormat *each = codec->pix_fmts; each && *each != AV_PIX_FMT_NONE; each++) {
        if (!suits(*each, codec, first))
            continue;
        if (*each == stored)
            return stored;
        best = av_find_best_pix_fmt_of_2(best, *each, stored, nr_has_alpha(stored), NULL);
    }
    return best == AV_PIX_FMT_NONE && codec->pix_fmts ? codec->pix_fmts[0] : best;
}

const void *nr_hdr_metadata(const nr_media *media, const AVFrame *first, enum AVPacketSideDataType type)
{
    const uint8_t *data = nr_av_side_data(media->stream, type, NULL);
    const AVFrameSideData *own = av_frame_get_side_data(
        first, type == AV_PKT_DATA_CONTENT_LIGHT_LEVEL ? AV_FRAME_DATA_CONTENT_LIGHT_LEVEL
                                                       : AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    return data || !own ? data : own->data;
}

static long long in_units(AVRational value, int each)
{
    return value.den ? av_rescale(value.num, each, value.den) : 0;
}

/* x264 and x265 learn of HDR metadata only through their own parameters, which the user's come after. */
static void set_own_parameters(AVDictionary **options, bool is_x265, const nr_media *media,
                               const AVFrame *first)
{
    enum { RED, GREEN, BLUE, CHROMATICITY = 50000, LUMINANCE = 10000 };
    const AVMasteringDisplayMetadata *display =
        nr_hdr_metadata(media, first, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
    const AVContentLightMetadata *light = nr_hdr_metadata(media, first, AV_PKT_DATA_CONTENT_LIGHT_LEVEL);
    char text[512] = "";
    av_strlcat(text, is_x265 ? "log-level=none:" : "", sizeof text);
    /* x265 3.5 overruns a buffer of its look-ahead on narrow pictures. */
    av_strlcat(text, is_x265 && first->width < 128 ? "cutree=0:" : "", sizeof text);
    if (display && display->has_primaries && display->has_luminance) {
        const AVRational *points[] = {display->display_primaries[GREEN], display->display_primaries[BLUE],
                                      display->display_primaries[RED], display->white_point};
        const char *const names[] = {"G", "B", "R", "WP"};
        av_strlcat(text, is_x265 ? "master-display=" : "mastering-display=", sizeof text);
        for (size_t i = 0; i < NR_COUNT(points); i++)
            av_strlcatf(text, sizeof text, "%s(%lld,%lld)", names[i], in_units(points[i][0], CHROMATICITY),
                        in_units(points[i][1], CHROMATICITY));
        av_strlcatf(text, sizeof text, "L(%lld,%lld):", in_units(display->max_luminance, LUMINANCE),
                    in_units(display->min_luminance, LUMINANCE));
    }
    if (light)
        av_strlcatf(text, sizeof text, "%s=%u,%u:", is_x265 ? "max-cll" : "cll", light->MaxCLL,
                    light->MaxFALL);

    const char *key = is_x265 ? "x265-params" : "x264-params";
    const AVDictionaryEntry *given = av_dict_get(*options, key, NULL, 0);
    av_dict_set(options, key, av_asprintf("%s%s", text, given ? given->value : ""), AV_DICT_DONT_STRDUP_VAL);
}

static AVDictionary *options_for(const AVCodec *codec, const nr_encoding *encoding, const nr_media *media,
                                 const AVFrame *first)
{
    AVDictionary *options = NULL;
    bool has_own_rate =
        av_dict_get(encoding->options, "b", NULL, 0) || av_dict_get(encoding->options, "qp", NULL, 0);
    for (size_t i = 0; i < NR_COUNT(presets) && !has_own_rate; i++)
        if (strcmp(codec->name, presets[i][0]) == 0)
            av_dict_parse_string(&options, presets[i][1], "=", ",", 0);
    av_dict_copy(&options, encoding->options, 0);
    if (av_match_name(codec->name, "libx264,libx265"))
        set_own_parameters(&options, codec->id == AV_CODEC_ID_HEVC, media, first);
    return options;
}

static void describe(AVCodecContext *to, const AVOutputFormat *muxer, const nr_media *media,
                     const AVFrame *first)
{
    bool needs_rate = to->codec_id == AV_CODEC_ID_MPEG1VIDEO || to->codec_id == AV_CODEC_ID_MPEG2VIDEO;
    bool counts_frames = av_match_name(muxer->name, "avi,yuv4mpegpipe,ogv") ||
                         (to->codec_id == AV_CODEC_ID_MPEG4 && media->stream->time_base.den > UINT16_MAX);
    to->time_base = counts_frames || needs_rate ? av_inv_q(media->rate) : media->stream->time_base;
    to->framerate = media->rate;
    to->pix_fmt = first->format;
    to->width = first->width;
    to->height = first->height;
    to->sample_aspect_ratio = first->sample_aspect_ratio;
    to->colorspace = first->colorspace;
    to->color_range = first->color_range;
    to->color_primaries = first->color_primaries;
    to->color_trc = first->color_trc;
    to->chroma_sample_location = first->chroma_location;
    to->thread_count = 0;
    if (muxer->flags & AVFMT_GLOBALHEADER)
        to->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (media->stream->codecpar->field_order > AV_FIELD_PROGRESSIVE)
        to->field_order = media->stream->codecpar->field_order;
    if (to->field_order > AV_FIELD_PROGRESSIVE &&
        (to->codec_id == AV_CODEC_ID_H264 || to->codec_id == AV_CODEC_ID_MPEG2VIDEO))
        to->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
}

static void warn_of_losses(const char *path, enum AVPixelFormat stored, enum AVPixelFormat chosen)
{
    if (nr_has_alpha(stored) && !nr_has_alpha(chosen))
        nr_say("warning: %s will have no alpha; a .png, .mkv or .mov keeps it", path);
    if (nr_depth_of(chosen) < nr_depth_of(stored))
        nr_say("warning: %s will have %d bits, not %d; a .png or .mkv keeps them", path, nr_depth_of(chosen),
               nr_depth_of(stored));
}

int nr_encoder_open(AVCodecContext **encoder, nr_shape *shape, const nr_encoding *encoding, const char *path,
                    const nr_media *media, AVFrame **first, nr_error *error)
{
    enum AVPixelFormat stored = media->stored_format;
    if (stored == AV_PIX_FMT_PAL8)
        stored = has_true_alpha(media, *first) ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
    const AVCodec *codec =
        encoding->encoder ? avcodec_find_encoder_by_name(encoding->encoder) : choose_codec(path, stored);
    if (!codec)
        return nr_fail(error, -EINVAL, "this FFmpeg has no encoder for %s; choose another extension", path);
    *shape = nr_shape_in(*first, encoding->pixel_format ? av_get_pix_fmt(encoding->pixel_format)
                                                        : choose_format(codec, stored, *first));
    if (!encoding->pixel_format)
        warn_of_losses(path, stored, shape->format);
    struct SwsContext *scaler = NULL;
    int status = nr_convert(&scaler, first, *shape, error);
    sws_freeContext(scaler);
    if (status)
        return status;
    if (!(*encoder = avcodec_alloc_context3(codec)))
        return nr_fail_memory(error, "the encoder");

    describe(*encoder, nr_muxer_for(path), media, *first);
    AVDictionary *options = options_for(codec, encoding, media, *first);
    int code = avcodec_open2(*encoder, codec, &options);
    const AVDictionaryEntry *unused = av_dict_get(options, "", NULL, AV_DICT_IGNORE_SUFFIX);
    if (code < 0)
        status = nr_av_fail(error, code, "cannot set up %s for %s", codec->name, path);
    else if (unused)
        status = nr_fail(error, -EINVAL, "%s has no option '%s'; ffmpeg -h encoder=%s lists them",
                         codec->name, unused->key, codec->name);
    av_dict_free(&options);
    return status;
}
