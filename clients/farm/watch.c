#include "clients/farm/watch.h"

#include "base/util.h"
#include "clients/farm/slurm.h"

#include <sys/stat.h>

/* A controller serves the whole farm, so the longer a job lasts, the more rarely it is asked. */
#define LEAST_PAUSE 0.25
#define LONGEST_PAUSE 30
#define SECONDS_WITHOUT_SLURM 600

/* A task writes its frames in order, so only its next one is looked for. */
static void count_new_frames(nr_scan *scan, const nr_farm_plan *plan, time_t since, nr_report *report)
{
    const nr_farm_job *job = scan->inputs->job;
    for (const nr_task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
        for (int32_t frame = task->chunk.frames.first; frame <= task->chunk.frames.last; frame++) {
            struct stat about;
            if (!nr_scan_needs(scan, frame))
                continue;
            if (stat(nr_sequence_path(&job->output, nr_last_result_of(job, frame)).text, &about) < 0 ||
                (job->overwrite && about.st_mtime < since))
                break;
            nr_scan_mark(scan, frame, false);
            nr_report_frame(report);
        }
    }
}

int nr_watch_job(nr_scan *scan, const nr_script *script, nr_farm_plan *plan, time_t since, nr_report *report,
                 nr_error *error)
{
    double started = nr_now(), answered = started;
    for (;;) {
        int queued = nr_slurm_find(script, plan, error);
        count_new_frames(scan, plan, since, report);
        if (queued > 0)
            answered = nr_now();
        else if (queued != -EIO)
            return queued;
        else if (nr_now() - answered > SECONDS_WITHOUT_SLURM)
            return nr_fail(error, -ETIMEDOUT, "Slurm does not answer; submit again to go on waiting");
        nr_sleep(NR_MIN(LEAST_PAUSE + (nr_now() - started) / 50, LONGEST_PAUSE));
    }
}
