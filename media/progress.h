/* A line on a terminal that shows how far a stream has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct nr_progress {
    bool enabled;
    uint64_t expected, done; /* frames; `expected` is 0 when unknown */
    double started, shown;
    uint64_t kept;     /* of those done, by an earlier run */
    const char *label; /* or NULL */
} nr_progress;

/* It shows nothing unless it is wanted and stderr is a terminal. */
nr_progress nr_progress_start(bool wanted, uint64_t expected);

/* Counts a frame, and returns whether it is time for an update. */
bool nr_progress_advance(nr_progress *progress);
double nr_progress_rate(const nr_progress *progress);
void nr_progress_finish(nr_progress *progress);
