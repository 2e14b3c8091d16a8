/* Renders consecutive frames, and stores their results and checkpoints. */
#pragma once

#include "clients/common/report.h"
#include "clients/common/sessions.h"
#include "clients/farm/resume_scan.h"

enum { NR_BATCH_CREDITS = 2 };

typedef struct nr_frame_range {
    nr_frames rendered;
    int32_t first_written; /* those before it only make the history */
    bool restored;         /* the session has the history of `lineage`; otherwise only its `cut` counts */
    nr_lineage lineage;
} nr_frame_range;

/* Marks what it writes as no longer needed. After a failure, frames may be in flight. */
int nr_render_range(nr_scan *scan, nr_sessions *sessions, nr_frame_range range, nr_report *report,
                    nr_error *error);
