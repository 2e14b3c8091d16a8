#include "clients/video/output/stretcher.h"

/* atempo goes no lower. */
#define SLOWEST_TEMPO 0.5

/* In seconds of the input. atempo's sound comes so much early, for each time that it is made longer: 14 ms
 * was measured on tones, and 21 on noise. */
#define HASTE 0.018

/* Adds a filter to the end of the chain. */
static int append(nr_stretcher *stretcher, const char *name, const char *arguments)
{
    AVFilterContext *before = stretcher->out;
    const AVFilter *filter = nr_lavfi.avfilter_get_by_name(name);
    int code = filter ? nr_lavfi.avfilter_graph_create_filter(&stretcher->out, filter, name, arguments, NULL,
                                                              stretcher->graph)
                      : AVERROR_FILTER_NOT_FOUND;
    return code < 0 || !before ? code : nr_lavfi.avfilter_link(before, 0, stretcher->out, 0);
}

static int push_silence(nr_stretcher *stretcher, const AVCodecContext *encoder, double seconds)
{
    AVFrame *silence = nr_av_silence(encoder, (int)ceil(seconds * encoder->sample_rate));
    int code = silence ? nr_stretcher_push(stretcher, silence) : AVERROR(ENOMEM);
    av_frame_free(&silence);
    return code;
}

int nr_stretcher_open(nr_stretcher *stretcher, const AVCodecContext *encoder, uint32_t slowness)
{
    char layout[512], text[640];
    const char *format = av_get_sample_fmt_name(encoder->sample_fmt);
    if (!(stretcher->graph = nr_lavfi.avfilter_graph_alloc()))
        return AVERROR(ENOMEM);
    av_channel_layout_describe(&encoder->ch_layout, layout, sizeof layout);
    snprintf(text, sizeof text, "sample_rate=%d:sample_fmt=%s:channel_layout=%s", encoder->sample_rate,
             format, layout);
    int code = append(stretcher, "abuffer", text);
    stretcher->in = stretcher->out;
    for (uint32_t done = 1; code >= 0 && done < slowness; done *= 2) {
        snprintf(text, sizeof text, "%.17g", fmax((double)done / slowness, SLOWEST_TEMPO));
        code = append(stretcher, "atempo", text);
    }
    snprintf(text, sizeof text, "sample_fmts=%s", format);
    if (code < 0 || (code = append(stretcher, "aformat", text)) < 0 ||
        (code = append(stretcher, "abuffersink", NULL)) < 0 ||
        (code = nr_lavfi.avfilter_graph_config(stretcher->graph, NULL)) < 0)
        return code;
    return push_silence(stretcher, encoder, HASTE * (slowness - 1) / slowness);
}

void nr_stretcher_close(nr_stretcher *stretcher)
{
    if (stretcher->graph)
        nr_lavfi.avfilter_graph_free(&stretcher->graph);
}

int nr_stretcher_push(nr_stretcher *stretcher, AVFrame *frame)
{
    return nr_lavfi.av_buffersrc_add_frame(stretcher->in, frame);
}

int nr_stretcher_pull(nr_stretcher *stretcher, AVFrame *frame, int samples)
{
    return nr_lavfi.av_buffersink_get_samples(stretcher->out, frame, samples);
}
