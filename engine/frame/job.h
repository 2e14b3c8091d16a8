/* A checked frame, turned into the passes and parameters that a backend runs. A frame is one job for each
 * time that it runs the network. */
#pragma once

#include "base/frame.h"
#include "engine/frame/course.h"
#include "shaders/common/parameters.h"

/* All that a frame's jobs are made from. */
typedef struct nr_frame_order {
    nr_frame frame;
    nr_picture output;
    const nr_treatment *treatment;
    float blend_scale;
    uint64_t surfaces;      /* the address of the plan's */
    uint64_t before, after; /* and of the stream's two memories */
    bool has_history;
    bool reads_guides; /* all of them: it had a history when its planes went to the device */
} nr_frame_order;

/* The parameters' views point into host memory, and `verdict` is left for the backend to fill in. */
typedef struct nr_frame_job {
    frame_parameters parameters;
    nr_course course;
    const nr_frame_order *order;
    bool uploads;  /* otherwise the planes are in the slot already, and the host's may be gone */
    uint32_t slot; /* below NR_MAX_IN_FLIGHT, and not that of any other unfinished frame */
    bool time_stages;
} nr_frame_job;

uint32_t nr_job_count(const nr_frame_order *order);
void nr_frame_job_prepare(nr_frame_job *job, const nr_frame_order *order, uint32_t number);

/* Points the views at a frame's planes, wherever those lie. */
void nr_frame_view(frame_parameters *parameters, const nr_frame *frame, const nr_picture *output);
