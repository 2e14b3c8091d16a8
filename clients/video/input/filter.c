#include "clients/video/input/filter.h"

#include "base/util.h"
#include "clients/video/lavfi.h"

#include <libavutil/opt.h>

static bool is_one_video(const AVFilterInOut *end, bool is_input)
{
    return end && !end->next &&
           nr_lavfi.avfilter_pad_get_type(is_input ? end->filter_ctx->input_pads
                                                   : end->filter_ctx->output_pads,
                                          end->pad_idx) == AVMEDIA_TYPE_VIDEO;
}

/* Parses the text, and links it to the filter's own ends, if it has any. */
static int parse(nr_filter *filter, nr_error *error)
{
    AVFilterInOut *in = NULL, *out = NULL;
    int code =
        filter->graph ? nr_lavfi.avfilter_graph_parse2(filter->graph, filter->text, &in, &out) : -ENOMEM;
    int status = code < 0 || (is_one_video(in, true) && is_one_video(out, false))
                     ? 0
                     : nr_fail(error, -EINVAL, "--filter takes a graph with one video in and one out");
    if (code >= 0 && !status && filter->in &&
        (code = nr_lavfi.avfilter_link(filter->in, 0, in->filter_ctx, (unsigned)in->pad_idx)) >= 0)
        code = nr_lavfi.avfilter_link(out->filter_ctx, (unsigned)out->pad_idx, filter->out, 0);
    nr_lavfi.avfilter_inout_free(&in);
    nr_lavfi.avfilter_inout_free(&out);
    return code < 0 ? nr_av_fail(error, code, "--filter %s", filter->text) : status;
}

int nr_filter_check(const char *text, nr_error *error)
{
    nr_av_start();
    if (nr_lavfi_load("--filter", error))
        return -EINVAL;
    nr_filter filter = {text, nr_lavfi.avfilter_graph_alloc()};
    int status = parse(&filter, error);
    nr_filter_close(&filter);
    return status ? -EINVAL : 0;
}

/* FFmpeg's scaler mixes fields unless it is told to look at each frame, and clips floats. Before version 6,
 * one that has flags of its own does not get the graph's options. */
static int guard_scalers(nr_filter *filter, const AVFrame *first, nr_error *error)
{
    if (nr_is_float(first->format))
        nr_lavfi.avfilter_graph_set_auto_convert(filter->graph, (unsigned)AVFILTER_AUTO_CONVERT_NONE);
    for (unsigned i = 0; i < filter->graph->nb_filters; i++) {
        AVFilterContext *each = filter->graph->filters[i];
        int64_t interlacing = 0;
        if (strcmp(each->filter->name, "scale") != 0)
            continue;
        if (nr_is_float(first->format))
            return nr_fail(error, -EINVAL, "the scale filter would clip floats; use zscale");
        if (av_opt_get_int(each, "interl", AV_OPT_SEARCH_CHILDREN, &interlacing) >= 0 && !interlacing)
            av_opt_set_int(each, "interl", -1, AV_OPT_SEARCH_CHILDREN);
    }
    return 0;
}

static int make_graph(nr_filter *filter, const AVFrame *first, nr_error *error)
{
    char shape[256];
    AVRational aspect = first->sample_aspect_ratio.den ? first->sample_aspect_ratio : (AVRational){0, 1};
    snprintf(shape, sizeof shape,
             "video_size=%dx%d:pix_fmt=%d:time_base=%d/%d:frame_rate=%d/%d:pixel_aspect=%d/%d", first->width,
             first->height, first->format, filter->given_time_base.num, filter->given_time_base.den,
             filter->given_rate.num, filter->given_rate.den, aspect.num, aspect.den);
#if LIBAVFILTER_VERSION_MAJOR >= 10
    nr_append(shape, sizeof shape, ":colorspace=%d:range=%d", first->colorspace, first->color_range);
#endif
    AVFilterGraph *graph = filter->graph = nr_lavfi.avfilter_graph_alloc();
    if (!graph ||
        nr_lavfi.avfilter_graph_create_filter(&filter->in, nr_lavfi.avfilter_get_by_name("buffer"), "frames",
                                              shape, NULL, graph) < 0 ||
        nr_lavfi.avfilter_graph_create_filter(&filter->out, nr_lavfi.avfilter_get_by_name("buffersink"),
                                              "results", NULL, NULL, graph) < 0)
        return nr_fail_memory(error, "the filter");
    av_opt_set(graph, "scale_sws_opts", "interl=-1", 0);
    int status = parse(filter, error);
    if (status || (status = guard_scalers(filter, first, error)))
        return status;
    int code = nr_lavfi.avfilter_graph_config(graph, NULL);
    if (code < 0)
        return nr_av_fail(error, code, "--filter %s", filter->text);
    AVRational rate = nr_lavfi.av_buffersink_get_frame_rate(filter->out);
    filter->rate = rate.num > 0 && rate.den > 0 ? rate : filter->given_rate;
    filter->time_base = nr_lavfi.av_buffersink_get_time_base(filter->out);
    filter->was_rgb = nr_is_rgb(first->format);
    return 0;
}

int nr_filter_push(nr_filter *filter, AVFrame *frame, AVRational time_base, AVRational rate, nr_error *error)
{
    /* An unstated matrix follows from the size, which the filter may change. */
    frame->colorspace = nr_is_rgb(frame->format) ? AVCOL_SPC_RGB : nr_matrix_of(frame);
    frame->color_range = nr_range_of(frame);
    filter->given_time_base = time_base;
    filter->given_rate = rate;
    int status = filter->graph ? 0 : make_graph(filter, frame, error);
    int code = status ? 0 : nr_lavfi.av_buffersrc_add_frame(filter->in, frame);
    return code < 0 && code != AVERROR_EOF ? nr_av_fail(error, code, "--filter %s", filter->text) : status;
}

int nr_filter_end(nr_filter *filter, int64_t time, nr_error *error)
{
    int code = filter->graph ? nr_lavfi.av_buffersrc_close(filter->in, time, 0) : 0;
    return code < 0 && code != AVERROR_EOF ? nr_av_fail(error, code, "--filter %s", filter->text) : 0;
}

static void describe(const nr_filter *filter, AVFrame *frame)
{
    if (filter->was_rgb && !nr_is_rgb(frame->format) &&
        (frame->colorspace == AVCOL_SPC_RGB || frame->colorspace == AVCOL_SPC_UNSPECIFIED))
        frame->colorspace = AVCOL_SPC_SMPTE170M;
#if LIBAVFILTER_VERSION_MAJOR < 9
    NR_DURATION(frame) = av_rescale_q(NR_DURATION(frame), filter->given_time_base, filter->time_base);
#endif
    if (NR_DURATION(frame) <= 0 || av_cmp_q(filter->rate, filter->given_rate) != 0)
        NR_DURATION(frame) = NR_MAX(av_rescale_q(1, av_inv_q(filter->rate), filter->time_base), 1);
}

int nr_filter_pull(nr_filter *filter, AVFrame **frame, nr_error *error)
{
    if (!filter->graph)
        return -EAGAIN;
    int code = (*frame = av_frame_alloc()) ? nr_lavfi.av_buffersink_get_frame(filter->out, *frame) : -ENOMEM;
    if (code >= 0) {
        describe(filter, *frame);
        return 1;
    }
    av_frame_free(frame);
    if (code == AVERROR_EOF)
        nr_filter_close(filter);
    return code == AVERROR_EOF ? 0
           : code == -EAGAIN   ? code
                               : nr_av_fail(error, code, "--filter %s", filter->text);
}

void nr_filter_close(nr_filter *filter)
{
    if (filter->graph)
        nr_lavfi.avfilter_graph_free(&filter->graph);
}
