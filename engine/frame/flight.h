/* A flight: one frame, from its submitting to its collecting. */
#pragma once

#include "engine/network.h"

typedef struct nr_flight {
    const nr_plan *plan;
    nr_frame_order order;
    uint32_t slot;
    bool time_stages;
    double start;
    nr_frame_report report;
    bool running;      /* its last job has not been waited for */
    bool needs_warmup; /* it has turned out to be a cut */

    /* It may fail while the stream is being saved, or an older frame collected, and must still say so itself.
     */
    int status;
    nr_error error;
} nr_flight;

/* Has a GPU record what frames like this one will run when they have a history. */
int nr_rehearse(const nr_plan *plan, nr_size size, const nr_treatment *treatment, const nr_frame *frame,
                nr_error *error);

/* Runs its jobs, with a history unless the report gives a reset. A GPU is left at work on the last. */
int nr_flight_start(nr_flight *flight, bool uploads, nr_error *error);

int nr_flight_await(nr_flight *flight, nr_error *error);

/* Gives up its slot, and if `wanted`, fills its output. */
void nr_flight_land(nr_flight *flight, bool wanted);
