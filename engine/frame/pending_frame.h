/* A frame that has been submitted and not yet collected. */
#pragma once

#include "engine/network.h"

typedef struct nr_pending_frame {
    nr_plan *plan;
    nr_frame_context context;
    nr_frame_context latest; /* of its latest submission */
    bool time_stages;
    double start;
    nr_frame_report report;

    uint32_t next; /* the number of its next submission */
    uint32_t slot;
    uint64_t plan_submissions; /* the plan's count after its latest submission */
    bool has_slot;
    bool delivers;     /* its latest submission ends with a picture */
    bool interpolates; /* and that lies between frames */
    bool running;      /* its latest submission has not been waited for */
    bool paused;       /* it has submissions left */
    bool needs_warmup; /* it has turned out to be a cut */
    bool has_advanced; /* the stream's history has moved on to it */

    /* It may fail while the stream is being saved, or an older frame collected, and must still say so itself.
     */
    int status;
    nr_error error;
} nr_pending_frame;

/* Has a GPU record what frames like this one will run when they have a history. */
int nr_prerecord(const nr_plan *plan, nr_size size, const nr_stream_settings *settings, const nr_frame *frame,
                 nr_error *error);

bool nr_has_free_slot(const nr_device *device);

/* Pauses it before its first submission, with a history unless the report gives a reset. */
void nr_pending_rewind(nr_pending_frame *pending);

/* Runs its next submission, which needs a free slot. A GPU is left at work only on the last. */
int nr_pending_step(nr_pending_frame *pending, nr_error *error);

int nr_pending_await(nr_pending_frame *pending, nr_error *error);

/* Gives up its slot, and if `wanted`, fills its output. */
void nr_pending_retire(nr_pending_frame *pending, bool wanted);
