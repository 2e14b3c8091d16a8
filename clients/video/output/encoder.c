#include "clients/video/output/encoder.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/images/conversion.h"
#include "clients/video/input/transparency.h"
#include "clients/video/scaler.h"

#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>

enum { LEAST_TICKS = 10000 };

#define MILLISECOND_MUXERS "matroska,webm,flv,asf"

static long long in_units(AVRational value, int each)
{
    return value.den ? av_rescale(value.num, each, value.den) : 0;
}

/* x264 and x265 learn of HDR metadata only through their own parameters, which the user's come after. */
static void set_own_parameters(AVDictionary **options, bool is_x265, const nr_reader *reader, int width)
{
    enum { RED, GREEN, BLUE, CHROMATICITY = 50000, LUMINANCE = 10000 };
    const AVMasteringDisplayMetadata *display =
        nr_hdr_metadata(reader, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
    const AVContentLightMetadata *light = nr_hdr_metadata(reader, AV_PKT_DATA_CONTENT_LIGHT_LEVEL);
    char text[512] = "";
    av_strlcat(text, is_x265 ? "log-level=none:" : "", sizeof text);
    /* x265 3.5 overruns a buffer of its look-ahead on narrow pictures. */
    av_strlcat(text, is_x265 && width < 128 ? "cutree=0:" : "", sizeof text);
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

static bool is_rounded_by_clock(const nr_reader *reader)
{
    AVRational period = av_div_q(av_inv_q(reader->rate), reader->time_base);
    return !reader->is_stills && !av_match_name("mov", reader->media.file->iformat->name) &&
           period.den != 1 && period.num > period.den && reader->rate.num <= 12 * LEAST_TICKS;
}

static void choose_time_base(nr_encoder *encoder)
{
    const nr_reader *reader = encoder->reader;
    const nr_timing *timing = &reader->timing;
    const char *muxer = encoder->target->muxer->name;
    enum AVCodecID id = encoder->choice.codec->id;
    encoder->has_grid =
        timing->input_tick && is_rounded_by_clock(reader) && !av_match_name(muxer, MILLISECOND_MUXERS);
    encoder->time_base = encoder->has_grid
                             ? (AVRational){1, (int)nr_round_up(LEAST_TICKS, (size_t)timing->rate.num)}
                             : timing->time_base;
    if (av_match_name(muxer, "avi,yuv4mpegpipe,ogv,mxf,dv") || id == AV_CODEC_ID_MPEG1VIDEO ||
        id == AV_CODEC_ID_MPEG2VIDEO || (id == AV_CODEC_ID_MPEG4 && encoder->time_base.den > UINT16_MAX)) {
        encoder->time_base = av_inv_q(timing->rate);
        encoder->has_grid = false;
    }
}

static void describe(AVCodecContext *to, const nr_encoder *encoder)
{
    const AVFrame *sample = encoder->sample;
    to->time_base = encoder->time_base;
    to->framerate = encoder->reader->timing.rate;
    to->pix_fmt = sample->format;
    to->width = sample->width;
    to->height = sample->height;
    to->sample_aspect_ratio = sample->sample_aspect_ratio;
    to->colorspace = sample->colorspace;
    to->color_range = sample->color_range;
    to->color_primaries = sample->color_primaries;
    to->color_trc = sample->color_trc;
    to->chroma_sample_location = sample->chroma_location;
    to->field_order = nr_av_field_order(sample);
    to->thread_count = 0;
    if (encoder->target->muxer->flags & AVFMT_GLOBALHEADER)
        to->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (nr_is_interlaced(sample) &&
        av_match_name(avcodec_get_name(to->codec_id), "h264,mpeg2video,mpeg4,prores"))
        to->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
    av_opt_set_int(to, "a53cc", 1, AV_OPT_SEARCH_CHILDREN);
}

static int start(nr_encoder *encoder, nr_error *error)
{
    const AVCodec *codec = encoder->choice.codec;
    AVDictionary *options = NULL;
    if (!(encoder->running = avcodec_alloc_context3(codec)) ||
        av_dict_copy(&options, encoder->options, 0) < 0)
        return nr_fail_memory(error, "the encoder");
    describe(encoder->running, encoder);
    int code = avcodec_open2(encoder->running, codec, &options), status = 0;
    const AVDictionaryEntry *unused = av_dict_get(options, "", NULL, AV_DICT_IGNORE_SUFFIX);
    if (code < 0)
        status = nr_av_fail(error, code, "cannot set up %s for %s", codec->name, encoder->target->path);
    else if (unused)
        status = nr_fail(error, -EINVAL, "%s has no option '%s'; ffmpeg -h encoder=%s lists them",
                         codec->name, unused->key, codec->name);
    av_dict_free(&options);
    return status;
}

/* What lies under clear pixels was never meant to be seen. */
static int flatten(nr_encoder *encoder, AVFrame **frame, nr_error *error)
{
    if (!encoder->choice.may_flatten)
        return nr_refuse_loss(encoder->target, "the alpha that a later frame has", "a sequence of .png",
                              error);
    nr_page page = {0};
    AVFrame *flat = NULL;
    int status = nr_page_from_frame(&page, frame, &encoder->page_scaler, error);
    nr_page_format opaque = nr_format_of_page(&page);
    opaque.has_alpha = false;
    opaque.background = encoder->target->is_stills;
    if (!status && !(status = nr_page_convert(&page, opaque, error)) &&
        !(status = nr_frame_from_page(&flat, &page, error)))
        status = av_frame_copy_props(flat, *frame) < 0 ? nr_fail_memory(error, "a frame") : 0;
    if (!status)
        FFSWAP(AVFrame *, flat, *frame);
    av_frame_free(&flat);
    nr_page_free(&page);
    return status;
}

static int prepare(nr_encoder *encoder, AVFrame **frame, nr_error *error)
{
    const nr_encoder_choice *choice = &encoder->choice;
    int status = !nr_has_alpha(choice->format) && nr_transparency_of(*frame) != NR_OPAQUE
                     ? flatten(encoder, frame, error)
                     : 0;
    if (!status && encoder->keeps_orientation)
        status = nr_orient_frame(frame, nr_orientation_inverse(encoder->reader->orientation), error);
    if (status || (status = nr_pad(frame, choice->width, choice->height, error)))
        return status;
    nr_shape shape = nr_shape_in(encoder->sample ? encoder->sample : *frame, choice->format);
    /* Players take video for limited range, whatever it says. */
    if (nr_is_grey((*frame)->format) && !nr_is_grey(shape.format) && !nr_is_rgb(shape.format) &&
        !encoder->target->is_stills)
        shape.range = AVCOL_RANGE_MPEG;
    /* Newer encoders would pass on what no longer fits the picture. */
    av_frame_remove_side_data(*frame, AV_FRAME_DATA_DOVI_METADATA);
    av_frame_remove_side_data(*frame, AV_FRAME_DATA_DOVI_RPU_BUFFER);
    return nr_convert(&encoder->scaler, frame, shape, error);
}

static int make_sample(nr_encoder *encoder, nr_error *error)
{
    const nr_reader *reader = encoder->reader;
    AVFrame *sample = av_frame_clone(reader->first), *stored = av_frame_clone(reader->first);
    int status = sample && stored ? 0 : nr_fail_memory(error, "a frame");
    if (!status && encoder->keeps_orientation)
        status = nr_orient_frame(&stored, nr_orientation_inverse(reader->orientation), error);
    if (!status && !(status = nr_choose_encoder(&encoder->choice, encoder->target, reader, stored, error)))
        status = prepare(encoder, &sample, error);
    av_frame_free(&stored);
    encoder->sample = sample;
    return status;
}

int nr_encoder_open(nr_encoder *encoder, const nr_target *target, const nr_reader *reader,
                    nr_packet_taker *take, void *context, nr_error *error)
{
    *encoder = (nr_encoder){target, reader, take, context, .last_time = AV_NOPTS_VALUE};
    if (reader->timing.changes && av_q2d(reader->timing.rate) > 1000 &&
        av_match_name(target->muxer->name, MILLISECOND_MUXERS))
        return nr_fail(error, -EINVAL,
                       "%s cannot hold %g frames a second; write an .mp4, or give --slow-motion",
                       target->path, av_q2d(reader->timing.rate));
    /* Where the file cannot say how it is turned, the picture stays upright. */
    encoder->keeps_orientation = nr_is_mp4(target->muxer) && !reader->is_stills &&
                                 nr_av_side_data(reader->media.stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    int status = make_sample(encoder, error);
    if (status)
        return status;
    const AVCodec *codec = encoder->choice.codec;
    choose_time_base(encoder);
    encoder->options = nr_encoder_options(&encoder->choice, target->options, reader->timing.rate);
    if (av_match_name(codec->name, "libx264,libx264rgb,libx265"))
        set_own_parameters(&encoder->options, codec->id == AV_CODEC_ID_HEVC, reader, encoder->choice.width);
    if ((status = start(encoder, error)))
        return status;
    if (!(encoder->parameters = avcodec_parameters_alloc()) ||
        avcodec_parameters_from_context(encoder->parameters, encoder->running) < 0)
        return nr_fail_memory(error, "the encoder");
    /* Older FFmpeg does not say this of x265. */
    encoder->reordering = av_clip(encoder->running->has_b_frames, strcmp(codec->name, "libx265") == 0 ? 2 : 0,
                                  NR_MOST_REORDERING);
    if (av_frame_get_side_data(reader->first, AV_FRAME_DATA_A53_CC) &&
        !av_opt_find(encoder->running, "a53cc", NULL, 0, AV_OPT_SEARCH_CHILDREN))
        nr_name_loss(target, "the data for closed captions");
    else if (av_frame_get_side_data(reader->first, AV_FRAME_DATA_A53_CC) &&
             av_q2d(reader->timing.rate) * reader->timing.slowness < av_q2d(reader->rate))
        nr_name_loss(target, "the closed captions of the frames that are left out");
    return 0;
}

void nr_encoder_close(nr_encoder *encoder)
{
    av_frame_free(&encoder->sample);
    av_dict_free(&encoder->options);
    avcodec_free_context(&encoder->running);
    avcodec_parameters_free(&encoder->parameters);
    sws_freeContext(encoder->scaler);
    sws_freeContext(encoder->page_scaler);
}

/* Not every encoder passes a frame's duration on. */
static void restore_duration(const nr_encoder *encoder, AVPacket *packet)
{
    for (uint64_t i = encoder->frames; i > 0 && i + NR_REMEMBERED_DURATIONS > encoder->frames; i--) {
        if (encoder->recent[(i - 1) % NR_REMEMBERED_DURATIONS].time == packet->pts) {
            packet->duration = encoder->recent[(i - 1) % NR_REMEMBERED_DURATIONS].duration;
            return;
        }
    }
}

/* NULL flushes. */
static int encode(nr_encoder *encoder, const AVFrame *frame, nr_error *error)
{
    AVPacket *packet = av_packet_alloc();
    int code = packet ? avcodec_send_frame(encoder->running, frame) : -ENOMEM, status = 0;
    while (!status && code >= 0 && (code = avcodec_receive_packet(encoder->running, packet)) >= 0) {
        restore_duration(encoder, packet);
        status = encoder->take(encoder->context, packet, error);
    }
    av_packet_free(&packet);
    return status || code == AVERROR(EAGAIN) || code == AVERROR_EOF
               ? status
               : nr_av_fail(error, code, "cannot write %s", encoder->target->path);
}

/* A length of time in the encoder's base, as whole frames if it is within a tick of the file's clock of that.
 */
static int64_t in_ticks(const nr_encoder *encoder, int64_t length)
{
    const nr_timing *timing = &encoder->reader->timing;
    int64_t frames = av_rescale_q(length, timing->time_base, av_inv_q(timing->rate));
    bool is_on_grid =
        encoder->has_grid && fabs((double)frames / av_q2d(av_mul_q(timing->rate, timing->time_base)) -
                                  (double)length) < (double)timing->input_tick;
    return is_on_grid ? av_rescale_q(frames, av_inv_q(timing->rate), encoder->time_base)
                      : av_rescale_q(length, timing->time_base, encoder->time_base);
}

static void retime(nr_encoder *encoder, AVFrame *frame)
{
    const nr_timing *timing = &encoder->reader->timing;
    int64_t start = encoder->has_grid ? timing->start * timing->input_tick : 0;
    frame->pts =
        av_rescale_q(start, timing->time_base, encoder->time_base) + in_ticks(encoder, frame->pts - start);
    frame->pts = encoder->last_time = NR_MAX(frame->pts, encoder->last_time + 1);
    NR_DURATION(frame) = NR_MAX(in_ticks(encoder, NR_DURATION(frame)), 1);
    encoder->recent[encoder->frames % NR_REMEMBERED_DURATIONS].time = frame->pts;
    encoder->recent[encoder->frames++ % NR_REMEMBERED_DURATIONS].duration = NR_DURATION(frame);
}

int nr_encoder_put(nr_encoder *encoder, AVFrame **frame, nr_error *error)
{
    int status = encoder->running ? 0 : start(encoder, error);
    if (status || (status = prepare(encoder, frame, error)))
        return status;
    if (nr_is_interlaced(*frame) && !nr_is_interlaced(encoder->sample) && !encoder->has_warned_of_fields) {
        nr_say("warning: %s becomes interlaced on the way, which the result does not say; see --filter",
               encoder->reader->path);
        encoder->has_warned_of_fields = true;
    }
    retime(encoder, *frame);
    (*frame)->pict_type = AV_PICTURE_TYPE_NONE;
    (*frame)->quality = encoder->running->global_quality;
    return encode(encoder, *frame, error);
}

int nr_encoder_drain(nr_encoder *encoder, nr_error *error)
{
    int status = encoder->running ? encode(encoder, NULL, error) : 0;
    avcodec_free_context(&encoder->running);
    return status;
}
