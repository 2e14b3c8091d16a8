/* Makes sound several times longer at the same pitch, through FFmpeg's atempo. */
#pragma once

#include "clients/video/lavfi.h"

/* Start from zeros. Its functions return FFmpeg's codes. */
typedef struct nr_stretcher {
    AVFilterGraph *graph;
    AVFilterContext *in, *out;
} nr_stretcher;

/* For samples as the encoder takes them. libavfilter must be loaded. Close it on failure too. */
int nr_stretcher_open(nr_stretcher *stretcher, const AVCodecContext *encoder, uint32_t slowness);
void nr_stretcher_close(nr_stretcher *stretcher);

/* Takes the frame's samples. */
int nr_stretcher_push(nr_stretcher *stretcher, AVFrame *frame);

/* Gives exactly so many samples, or AVERROR(EAGAIN). */
int nr_stretcher_pull(nr_stretcher *stretcher, AVFrame *frame, int samples);
