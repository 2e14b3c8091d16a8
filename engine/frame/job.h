/* A checked frame, turned into the passes and parameters that a backend runs. */
#pragma once

#include "base/frame.h"
#include "shaders/common/prelude.h"

#include "shaders/common/parameters.h"

typedef enum nr_pass {
    NR_PASS_UNPACK,    /* source -> colour */
    NR_PASS_REPROJECT, /* history, motion -> past */
    NR_PASS_FEATURES,  /* colour, past -> the features tensor, which only a probing graph has */
    NR_PASS_NETWORK,   /* colour, past -> head */
    NR_PASS_COMPOSE,   /* head, colour, past -> result, history */
    NR_PASS_PACK,      /* source, colour, result -> target */
    NR_PASS_COUNT,
} nr_pass;

/* The parameters' views point into host memory, and their surfaces are left for the backend to fill in. */
typedef struct nr_frame_job {
    frame_parameters parameters;
    uint32_t pass_count;
    nr_pass passes[NR_PASS_COUNT];
    void *history_in, *history_out; /* the backend's own objects */
    const nr_frame *frame;
    const nr_picture *output;
    uint32_t slot; /* below NR_MAX_IN_FLIGHT, and not that of any unfinished frame */
    bool time_stages;
} nr_frame_job;

void nr_frame_job_prepare(nr_frame_job *job, const nr_frame *frame, const nr_picture *output,
                          float blend_scale, bool has_history);

/* Points the views at a frame's planes, wherever those lie. */
void nr_frame_view(frame_parameters *parameters, const nr_frame *frame, const nr_picture *output);
