/* One input to one result. */
#pragma once

#include "clients/common/report.h"
#include "clients/video/job.h"

/* The report has the two names. The result's may stand for a sequence if the user has typed it. */
int nr_transcode(nr_video_job *job, nr_report *report, bool is_typed, nr_error *error);
