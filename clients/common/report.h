/* How a file is getting on: a line on a terminal, or JSON lines on stdout. */
#pragma once

#include "base/error.h"
#include "media/progress.h"

typedef struct nr_report {
    const char *input, *output;
    bool json;
    nr_progress progress;
    uint32_t file, files; /* which of how many, from 1; or zeros */
} nr_report;

void nr_report_frame(nr_report *report);

/* For a file whose result an earlier run has finished. */
void nr_report_skipped(const nr_report *report);

/* `error` is NULL for a file that is done. */
void nr_report_end(nr_report *report, const nr_error *error);
