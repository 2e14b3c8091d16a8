#include "clients/farm/plan.h"

#include "base/util.h"
#include "clients/farm/cuts.h"

#include <stdlib.h>

static int add_task(nr_farm_plan *plan, const nr_farm_job *job, nr_frames frames, int32_t shot,
                    nr_error *error)
{
    nr_task *tasks = reallocarray(plan->tasks, plan->count + 1, sizeof *tasks);
    if (!tasks)
        return nr_fail_memory(error, "the tasks");
    int32_t origin = job->chain ? shot : frames.first - NR_MIN((int32_t)job->lead_in, frames.first - shot);
    /* A job that begins within the sequence needs frames before it, as nr-client batch would take them. */
    if (job->no_render)
        origin = NR_MAX(frames.first - NR_FRAMES_BEFORE_MADE, job->first_frame);
    else if (job->makes_frames && origin == job->frames.first && origin > job->first_frame)
        origin--;
    plan->tasks = tasks;
    tasks[plan->count++] = (nr_task){{frames, origin, origin == shot && shot > job->frames.first},
                                     .follows = job->chain && frames.first > shot + job->makes_frames};
    return 0;
}

/* What is made just before a cut shows the old shot too. So where frames are made, a task ends one frame
 * later, with the first of the new shot, which is all the lead-in that the next one needs. */
int nr_farm_plan_make(nr_farm_plan *plan, const nr_farm_job *job, int32_t most, nr_inputs *inputs,
                      nr_error *error)
{
    nr_cut_finder finder = {inputs};
    int32_t start = job->frames.first, shot = start, latest_cut = start;
    int status = 0;
    *plan = (nr_farm_plan){0};
    for (int32_t frame = start; status >= 0 && start + most <= job->frames.last; frame++) {
        int32_t looked_at = frame - job->makes_frames;
        if (inputs && looked_at >= job->frames.first &&
            (status = nr_cut_finder_next(&finder, looked_at, error)) > 0)
            latest_cut = looked_at;
        if (status < 0 || frame < start + most)
            continue;
        int32_t end = latest_cut > shot ? latest_cut + job->makes_frames : frame;
        status = add_task(plan, job, (nr_frames){start, end - 1}, shot, error);
        start = end;
        shot = latest_cut;
    }
    nr_cut_finder_close(&finder);
    return status < 0 ? status : add_task(plan, job, (nr_frames){start, job->frames.last}, shot, error);
}
