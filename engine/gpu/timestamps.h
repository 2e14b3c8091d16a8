/* The timestamps of one frame on a GPU: its start, the start of each stage if those are timed, and its end.
 */
#pragma once

#include "engine/backend.h"

/* A frame goes down the levels and up again, with the work around the network at each end. */
enum { NR_MAX_TIMESTAMPS = 2 * NR_TIMED_STAGES + 1, NR_UNTIMED = -1 };

typedef struct nr_gpu_timestamps {
    uint32_t count;
    int stages[NR_MAX_TIMESTAMPS]; /* that each begins */
} nr_gpu_timestamps;

/* Whether work on `stage` needs a new timestamp first. */
static inline bool nr_timestamps_enter(const nr_gpu_timestamps *timestamps, int stage)
{
    int current = timestamps->stages[timestamps->count - 1];
    return current != NR_UNTIMED && current != stage;
}

/* Adds the time from one timestamp to the next. */
static inline void nr_timestamps_report(const nr_gpu_timestamps *timestamps, uint32_t index, double seconds,
                                        nr_submission_outcome *outcome)
{
    outcome->device_seconds += seconds;
    if (timestamps->stages[index] != NR_UNTIMED)
        outcome->stage_seconds[timestamps->stages[index]] += seconds;
}
