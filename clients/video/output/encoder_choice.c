#include "clients/video/output/encoder_choice.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/video/input/transparency.h"

#define QUANTISER(step) "flags=+qscale,global_quality=" #step "*118"

/* Low, medium, high and lossless. High is near enough to lossless that the encoder does not undo the network.
 */
typedef struct preset {
    const char *encoders, *always, *qualities[4];
} preset;

static const preset presets[] = {
    {"libx264,libx264rgb", "", {"crf=26", "crf=21", "crf=16", "qp=0"}},
    {"libx265", "", {"crf=28", "crf=22", "crf=16", "x265-params=lossless=1"}},
    {"libvpx-vp9", "b=0,row-mt=1", {"crf=38", "crf=30", "crf=18", "lossless=1"}},
    {"libvpx", "b=1G,auto-alt-ref=0", {"crf=30,qmin=30,qmax=40", "crf=14,qmin=14,qmax=24", "crf=4,qmax=10"}},
    {"libaom-av1", "b=0,row-mt=1,cpu-used=5", {"crf=38", "crf=30", "crf=18", "crf=0,aom-params=lossless=1"}},
    {"libsvtav1", "", {"crf=40", "crf=30", "crf=18"}},
    {"librav1e", "", {"qp=130", "qp=90", "qp=50"}},
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "rc=vbr,b=0", {"cq=30", "cq=24", "cq=17"}},
    {"h264_qsv,hevc_qsv,av1_qsv", "", {"global_quality=30", "global_quality=24", "global_quality=17"}},
    {"ffv1", "level=3", {"", "", "", ""}},
    {"prores,prores_aw,prores_ks,dvvideo,cfhd", "", {"", "", ""}},
    {"dnxhd", "", {"profile=dnxhr_lb", "profile=dnxhr_sq", "profile=dnxhr_hq"}},
    {"libwebp,libwebp_anim", "", {"quality=70", "quality=85", "lossless=1", "lossless=1"}},
    {"tiff", "compression_algo=deflate", {"", "", "", ""}},
    {"png,apng", "pred=mixed", {"", "", "", ""}},
    {"mjpeg,amv", "qmin=1", {QUANTISER(6), QUANTISER(3), QUANTISER(1)}},
    {"libtheora", "", {QUANTISER(5), QUANTISER(7), QUANTISER(9)}},
    {"mpeg1video,mpeg2video,mpeg4,libxvid,msmpeg4,msmpeg4v2,wmv1,wmv2,flv,h261,h263,h263p,rv10,rv20,speedhq,"
     "snow,svq1,"
     "asv1,asv2",
     "",
     {QUANTISER(8), QUANTISER(4), QUANTISER(2)}},
};

/* In the order of their numbers. */
static const char *const prores_profiles[] = {"prores-proxy", "prores-lt",   "prores-422",
                                              "prores-hq",    "prores-4444", "prores-4444xq"};
enum { PRORES_4444 = 4, NO_PROFILE = -1 };

static int prores_profile(const char *encoder)
{
    for (size_t i = 0; encoder && i < NR_COUNT(prores_profiles); i++)
        if (strcmp(encoder, prores_profiles[i]) == 0)
            return (int)i;
    return NO_PROFILE;
}

static const AVCodec *encoder_called(const char *name)
{
    return avcodec_find_encoder_by_name(
        strcmp(name, "prores") == 0 || prores_profile(name) != NO_PROFILE ? "prores_ks" : name);
}

int nr_check_encoder_names(const nr_output_options *options, nr_error *error)
{
    const AVCodec *codec = options->encoder ? encoder_called(options->encoder) : NULL;
    if (options->encoder && (!codec || codec->type != AVMEDIA_TYPE_VIDEO))
        return nr_fail(error, -EINVAL, "there is no video encoder '%s'; ffmpeg -encoders lists them",
                       options->encoder);
    if (options->pixel_format && av_get_pix_fmt(options->pixel_format) == AV_PIX_FMT_NONE)
        return nr_fail(error, -EINVAL, "there is no pixel format '%s'; ffmpeg -pix_fmts lists them",
                       options->pixel_format);
    return 0;
}

static const preset *preset_for(const AVCodec *codec)
{
    for (size_t i = 0; i < NR_COUNT(presets); i++)
        if (av_match_name(codec->name, presets[i].encoders))
            return &presets[i];
    return NULL;
}

static bool can_be_lossless(const AVCodec *codec)
{
    return preset_for(codec) ? preset_for(codec)->qualities[NR_QUALITY_LOSSLESS - NR_QUALITY_LOW] != NULL
                             : !(avcodec_descriptor_get(codec->id)->props & AV_CODEC_PROP_LOSSY);
}

AVDictionary *nr_encoder_options(const nr_encoder_choice *choice, const nr_output_options *options,
                                 AVRational rate)
{
    static const double bits_per_pixel[] = {0.1, 0.3, 1, 1};
    AVDictionary *all = NULL;
    const preset *found = preset_for(choice->codec);
    size_t level = (options->quality ? options->quality : NR_QUALITY_HIGH) - NR_QUALITY_LOW;
    bool has_own_rate = av_dict_get(options->encoder_options, "b", NULL, 0) ||
                        av_dict_get(options->encoder_options, "qp", NULL, 0);
    if (found && !has_own_rate) {
        av_dict_parse_string(&all, found->always, "=", ",", 0);
        av_dict_parse_string(&all, found->qualities[level], "=", ",", 0);
    } else if (!has_own_rate && !can_be_lossless(choice->codec)) {
        av_dict_set_int(&all, "b",
                        (int64_t)(bits_per_pixel[level] * choice->width * choice->height * av_q2d(rate)), 0);
    }
    if (prores_profile(options->encoder) != NO_PROFILE)
        av_dict_set_int(&all, "profile", prores_profile(options->encoder), 0);
    av_dict_copy(&all, options->encoder_options, 0);
    return all;
}

/* x265 cannot mark a frame as interlaced. */
static const AVCodec *choose_codec(const nr_target *target, enum AVPixelFormat format, bool is_interlaced)
{
    const char *name = target->muxer->name;
    bool alpha = nr_has_alpha(format), is_lossless = target->options->quality == NR_QUALITY_LOSSLESS;
    bool is_matroska = av_match_name(name, "matroska"), is_mov = av_match_name(name, "mov");
    bool is_common = is_matroska || nr_is_mp4(target->muxer) || av_match_name(name, "mpegts");
    int depth = nr_depth_of(format);
    const char *const wanted[] = {
        av_match_name(name, "matroska,avi") && (alpha || depth > 12 || is_lossless) ? "ffv1" : "",
        is_mov && is_lossless && nr_is_rgb(format) && (alpha || depth > 8) ? "png" : "",
        is_mov && alpha ? "prores_ks" : "",
        (is_matroska || av_match_name(name, "mp4,mov,mpegts")) && depth > 8 && !(is_interlaced && depth <= 10)
            ? "libx265"
            : "",
        is_common && is_lossless && nr_is_rgb(format) ? "libx264rgb" : "",
        is_common || av_match_name(name, "avi,flv") ? "libx264" : "",
        is_matroska || av_match_name(name, "nut") ? "ffv1" : "",
        av_match_name(name, "webp") ? "libwebp" : "",
        av_match_name(name, "mpeg") ? "mpeg2video" : "",
        is_common ? "mpeg4" : "",
    };
    for (size_t i = 0; i < NR_COUNT(wanted); i++)
        if (avcodec_find_encoder_by_name(wanted[i]))
            return avcodec_find_encoder_by_name(wanted[i]);
    return avcodec_find_encoder(
        av_guess_codec(target->muxer, NULL, strrchr(target->path, '.'), NULL, AVMEDIA_TYPE_VIDEO));
}

/* Whether the result is for players, which mostly decode only 4:2:0. */
static bool is_for_players(const nr_target *target, const AVCodec *codec)
{
    const nr_output_options *options = target->options;
    bool is_usual = !codec || codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC ||
                    codec->id == AV_CODEC_ID_VP9 || codec->id == AV_CODEC_ID_AV1;
    return is_usual && options->quality != NR_QUALITY_LOSSLESS &&
           (nr_is_mp4(target->muxer) || av_match_name(target->muxer->name, "webm,flv,mpegts"));
}

/* Subsampling that players know stays, as does the depth of a video, and that of a still in HDR. */
static enum AVPixelFormat playable_format(enum AVPixelFormat stored, const nr_reader *reader)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(stored);
    if (!nr_is_rgb(stored) && !nr_is_grey(stored) && !reader->is_stills && d->log2_chroma_w <= 1 &&
        d->log2_chroma_w >= d->log2_chroma_h)
        return stored;
    if (nr_has_alpha(stored))
        return AV_PIX_FMT_YUVA420P;
    return nr_picture_of(reader->first).format.transfer >= NR_PQ ? AV_PIX_FMT_YUV420P10LE
                                                                 : AV_PIX_FMT_YUV420P;
}

static nr_size size_step(enum AVPixelFormat format, const AVCodec *codec, const AVFrame *sample)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(format);
    bool is_strict = codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC ||
                     strcmp(codec->name, "libsvtav1") == 0;
    uint32_t fields = codec->id == AV_CODEC_ID_H264 && nr_is_interlaced(sample) ? 2 : 1;
    if (av_match_name(codec->name, "prores_ks,prores_aw,wmv1,wmv2"))
        return (nr_size){1U << d->log2_chroma_w, 1};
    return is_strict ? (nr_size){1U << d->log2_chroma_w, fields << d->log2_chroma_h} : (nr_size){1, 1};
}

static bool suits(enum AVPixelFormat format, const AVCodec *codec, const nr_target *target,
                  const AVFrame *sample)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(format);
    int profile = prores_profile(target->options->encoder);
    if (format == AV_PIX_FMT_PAL8 || d->flags & AV_PIX_FMT_FLAG_HWACCEL)
        return false;
    if (profile != NO_PROFILE)
        return (d->log2_chroma_w == 0) == (profile >= PRORES_4444);
    if (codec->id == AV_CODEC_ID_MJPEG)
        return av_strstart(d->name, "yuvj", NULL);
    /* FFmpeg's lossy WebP is 4:2:0, whatever is asked for. */
    if (codec->id == AV_CODEC_ID_WEBP)
        return nr_is_rgb(format);
    if (codec->id == AV_CODEC_ID_DNXHD)
        return format == AV_PIX_FMT_YUV422P;
    /* Little else decodes the others that have alpha. */
    if (nr_has_alpha(format) && (codec->id == AV_CODEC_ID_HEVC || codec->id == AV_CODEC_ID_VP9))
        return codec->id == AV_CODEC_ID_VP9 && format == AV_PIX_FMT_YUVA420P;
    nr_size step = size_step(format, codec, sample);
    return is_for_players(target, codec) ||
           (codec->id != AV_CODEC_ID_H264 && codec->id != AV_CODEC_ID_HEVC) || d->log2_chroma_w == 0 ||
           ((uint32_t)sample->width % step.width == 0 && (uint32_t)sample->height % step.height == 0);
}

static enum AVPixelFormat choose_format(const AVCodec *codec, enum AVPixelFormat wanted,
                                        const nr_target *target, const AVFrame *sample)
{
    const enum AVPixelFormat *all = nr_av_pixel_formats(codec);
    if (!all)
        return nr_is_rgb(sample->format) && av_match_name(target->muxer->name, "yuv4mpegpipe")
                   ? AV_PIX_FMT_YUV444P
                   : sample->format;
    enum AVPixelFormat best = AV_PIX_FMT_NONE;
    bool has_alpha = false;
    for (const enum AVPixelFormat *each = all; *each != AV_PIX_FMT_NONE; each++)
        has_alpha |= nr_has_alpha(wanted) && nr_has_alpha(*each) && suits(*each, codec, target, sample);
    for (const enum AVPixelFormat *each = all; *each != AV_PIX_FMT_NONE; each++) {
        if (!suits(*each, codec, target, sample) || (has_alpha && !nr_has_alpha(*each)))
            continue;
        if (*each == wanted)
            return wanted;
        best = av_find_best_pix_fmt_of_2(best, *each, wanted, has_alpha, NULL);
    }
    return best == AV_PIX_FMT_NONE ? all[0] : best;
}

static int choose_for(nr_encoder_choice *choice, enum AVPixelFormat stored, const nr_target *target,
                      const nr_reader *reader, const AVFrame *sample, nr_error *error)
{
    const nr_output_options *options = target->options;
    enum AVPixelFormat playable = playable_format(stored, reader),
                       given =
                           options->pixel_format ? av_get_pix_fmt(options->pixel_format) : AV_PIX_FMT_NONE;
    enum AVPixelFormat deciding = options->pixel_format          ? given
                                  : is_for_players(target, NULL) ? playable
                                                                 : stored;
    const AVCodec *codec = options->encoder ? encoder_called(options->encoder)
                                            : choose_codec(target, deciding, nr_is_interlaced(sample));
    if (!codec)
        return nr_fail(error, -EINVAL, "this FFmpeg has no encoder for %s; choose another extension",
                       target->path);
    enum AVPixelFormat format =
        options->pixel_format
            ? given
            : choose_format(codec, is_for_players(target, codec) ? playable : stored, target, sample);
    nr_size step = size_step(format, codec, sample);
    *choice = (nr_encoder_choice){codec, format, (int)nr_round_up((size_t)sample->width, step.width),
                                  (int)nr_round_up((size_t)sample->height, step.height),
                                  options->drop_unfit || options->pixel_format};
    return 0;
}

static enum AVPixelFormat without_alpha(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *own = av_pix_fmt_desc_get(format);
    if (nr_is_rgb(format) || nr_is_grey(format))
        return nr_depth_of(format) > 8 ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
    char name[64];
    snprintf(name, sizeof name, "yuv%s",
             av_strstart(own->name, "yuva", NULL) ? own->name + strlen("yuva") : "444p16le");
    return av_get_pix_fmt(name) == AV_PIX_FMT_NONE ? AV_PIX_FMT_YUV444P16LE : av_get_pix_fmt(name);
}

static int check_losses(const nr_encoder_choice *choice, enum AVPixelFormat stored, const nr_target *target,
                        nr_error *error)
{
    int loss = av_get_pix_fmt_loss(choice->format, stored, nr_has_alpha(stored));
    if (target->options->quality == NR_QUALITY_LOSSLESS &&
        (!can_be_lossless(choice->codec) || (loss & (FF_LOSS_RESOLUTION | FF_LOSS_DEPTH | FF_LOSS_CHROMA)) ||
         nr_is_rgb(stored) != nr_is_rgb(choice->format)))
        return nr_fail(error, -EINVAL,
                       "%s cannot hold this losslessly with %s; write a .mkv, with its own encoder",
                       target->path, choice->codec->name);
    if (nr_depth_of(choice->format) < nr_depth_of(stored))
        nr_say("warning: %s will have %d bits, not %d; a .png or .mkv keeps them", target->path,
               nr_depth_of(choice->format), nr_depth_of(stored));
    return 0;
}

int nr_choose_encoder(nr_encoder_choice *choice, const nr_target *target, const nr_reader *reader,
                      const AVFrame *sample, nr_error *error)
{
    enum AVPixelFormat stored = reader->stored_format;
    /* A later still of a sequence may have colour. */
    if (reader->stills.sequence.number && nr_is_grey(stored) && !target->is_stills)
        stored = nr_depth_of(stored) > 8 ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
    int status = choose_for(choice, stored, target, reader, sample, error);
    if (status || target->options->pixel_format)
        return status;
    bool keeps_alpha = nr_has_alpha(choice->format);
    if (nr_has_alpha(stored) && (!keeps_alpha || reader->is_stills)) {
        int found = nr_find_transparency(reader, NR_CLEAR_OR_OPAQUE, error);
        if (found < 0 || (found != NR_OPAQUE && !keeps_alpha &&
                          nr_refuse_loss(target, "the alpha",
                                         target->is_stills ? "a .png" : "a .mkv, a .mov or a .webm", error)))
            return found < 0 ? found : -EINVAL;
        if (found == NR_OPAQUE || !keeps_alpha)
            status = choose_for(choice, stored = without_alpha(stored), target, reader, sample, error);
    }
    return status ? status : check_losses(choice, stored, target, error);
}
