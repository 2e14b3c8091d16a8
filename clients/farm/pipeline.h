/* Renders consecutive frames. Reading, the engine and writing overlap, and at most six frames are held. */
#pragma once

#include "clients/cli/report.h"
#include "clients/farm/survey.h"

enum { NR_PIPELINE_CREDITS = 2 };

typedef struct nr_stretch {
    nr_frames rendered;
    uint32_t first_written; /* those before it only make the history */
    bool restored;          /* the session has the history of `lineage`; otherwise only its `cut` counts */
    nr_lineage lineage;
} nr_stretch;

/* Marks what it writes as no longer needed. After a failure, frames may be in flight. */
int nr_pipeline_run(nr_survey *survey, nrc_session *session, nr_stretch stretch, nr_report *report,
                    nr_error *error);
