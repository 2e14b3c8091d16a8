/* A checked frame, turned into the passes and parameters that a backend runs. A frame is one submission for
 * each time that it runs the network, and then one for each picture between it and the previous frame. If
 * it has none, one tracks that pair all the same, so that the next pictures depend only on the frames. */
#pragma once

#include "base/frame.h"
#include "engine/frame/host_memory.h"
#include "engine/frame/imported_memory.h"
#include "engine/frame/pass_list.h"
#include "shaders/common/parameters.h"

/* All that a frame's submissions are made from. */
typedef struct nr_frame_context {
    nr_frame frame;
    nr_picture output;
    const nr_stream_settings *settings;
    float blend_scale;
    uint64_t surfaces;      /* the address of the plan's */
    uint64_t before, after; /* and of the stream's two history buffers */
    bool has_history;
    bool reads_guides; /* all of them: it had a history when its planes went to the device */
    uint64_t feed;     /* the address of the stream's, if it has several passes */
    const nr_network *renderer, *interpolator;
    nr_host_memory *host; /* the stream's, or NULL */
    nr_imported_memory imported;
    bool has_earlier; /* `before` keeps an output of this size and format */
    bool continues;   /* that output's shot */
} nr_frame_context;

/* The parameters' views point into host memory, and `cut_flag` is left for the backend to fill in. */
typedef struct nr_submission {
    frame_parameters parameters;
    nr_pass_list list;
    const nr_frame_context *context;
    bool uploads;  /* otherwise the planes are in the slot already */
    uint32_t slot; /* below NR_MAX_IN_FLIGHT, and not that of any other unfinished frame */
    bool time_stages;
} nr_submission;

/* Those that render, and all. */
uint32_t nr_rendering_count(const nr_frame_context *context);
uint32_t nr_submission_count(const nr_frame_context *context);

/* The context of one submission, whose output is the picture that it works towards. */
nr_frame_context nr_submission_context(const nr_frame_context *frame, uint32_t number);

/* One that `begins` makes the frame's surfaces. The first must, the first between frames must, and so
 * must any whose surfaces another stream has overwritten. */
void nr_submission_prepare(nr_submission *submission, const nr_frame_context *context, uint32_t number,
                           bool begins);

/* Points the views at a frame's planes, wherever those lie. */
void nr_frame_view(frame_parameters *parameters, const nr_frame *frame, const nr_picture *output);
