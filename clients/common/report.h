/* How a file is getting on: a line on a terminal, or JSON lines on stdout. */
#pragma once

#include "base/error.h"
#include "media/progress.h"

typedef struct nr_report {
    const char *input, *output;
    bool json;
    nr_progress progress;
} nr_report;

void nr_report_frame(nr_report *report);

/* `error` is NULL for a file that is done. */
void nr_report_end(nr_report *report, const nr_error *error);
