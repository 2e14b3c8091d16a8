/* Follows a job on Slurm to its end. */
#pragma once

#include "clients/cli/report.h"
#include "clients/farm/script.h"
#include "clients/farm/survey.h"

/* Reports the needed frames as they appear, until no task is queued. `since` is when they were surveyed. */
int nr_watch_job(nr_survey *survey, const nr_script *script, nr_farm_plan *plan, time_t since,
                 nr_report *report, nr_error *error);
