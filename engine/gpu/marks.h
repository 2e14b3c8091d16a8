/* The timestamps of one frame on a GPU: its start, the start of each stage if those are timed, and its end.
 */
#pragma once

#include "engine/backend.h"

/* A frame goes down the levels and up again, with the work around the network at each end. */
enum { NR_MAX_MARKS = 2 * NR_TIMED_STAGES + 1, NR_UNTIMED = -1 };

typedef struct nr_gpu_marks {
    uint32_t count;
    int stages[NR_MAX_MARKS]; /* that each begins */
} nr_gpu_marks;

/* Whether work on `stage` needs a new mark first. */
static inline bool nr_marks_enter(const nr_gpu_marks *marks, int stage)
{
    int current = marks->stages[marks->count - 1];
    return current != NR_UNTIMED && current != stage;
}

/* Adds the time from one mark to the next. */
static inline void nr_marks_report(const nr_gpu_marks *marks, uint32_t mark, double seconds,
                                   nr_job_outcome *outcome)
{
    outcome->device_seconds += seconds;
    if (marks->stages[mark] != NR_UNTIMED)
        outcome->stage_seconds[marks->stages[mark]] += seconds;
}
