/* Follows a job on Slurm to its end. */
#pragma once

#include "clients/common/report.h"
#include "clients/farm/resume_scan.h"
#include "clients/farm/script.h"

/* Reports the needed frames as they appear, until no task is queued. `since` is when they were scanned. */
int nr_watch_job(nr_scan *scan, const nr_script *script, nr_farm_plan *plan, time_t since, nr_report *report,
                 nr_error *error);
