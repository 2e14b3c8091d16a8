/* A frame that has been submitted and not yet collected. */
#pragma once

#include "engine/network.h"

typedef struct nr_pending_frame {
    const nr_plan *plan;
    nr_frame_context context;
    uint32_t slot;
    bool time_stages;
    double start;
    nr_frame_report report;
    bool running;      /* its last submission has not been waited for */
    bool needs_warmup; /* it has turned out to be a cut */

    /* It may fail while the stream is being saved, or an older frame collected, and must still say so itself.
     */
    int status;
    nr_error error;
} nr_pending_frame;

/* Has a GPU record what frames like this one will run when they have a history. */
int nr_prerecord(const nr_plan *plan, nr_size size, const nr_stream_settings *settings, const nr_frame *frame,
                 nr_error *error);

/* Runs its submissions, with a history unless the report gives a reset. A GPU is left at work on the last. */
int nr_pending_start(nr_pending_frame *pending, bool uploads, nr_error *error);

int nr_pending_await(nr_pending_frame *pending, nr_error *error);

/* Gives up its slot, and if `wanted`, fills its output. */
void nr_pending_retire(nr_pending_frame *pending, bool wanted);
