#include "clients/farm/resume.h"

#include "base/util.h"
#include "clients/farm/store.h"

#include <stdlib.h>

/* The result of the same frame vouches for a checkpoint, which may be left from other inputs. */
static bool read_sound_checkpoint(nr_scan *scan, const nr_chunk *chunk, int32_t frame, nr_checkpoint *found)
{
    const nr_farm_job *job = scan->inputs->job;
    nr_lineage result;
    if (!nr_store_read_checkpoint(job, frame, scan->identity, scan->inputs->views, found))
        return false;
    if (frame < chunk->frames.first && !(job->chain && nr_lineage_fits(&found->lineage, chunk)))
        return false;
    if (nr_store_read_result(&job->output, nr_last_result_of(job, frame), scan->identity, &result, NULL) ||
        strcmp(result.inputs.hex, found->lineage.inputs.hex) != 0 || result.since != found->lineage.since)
        return false;
    found->lineage = result;
    return true;
}

void nr_resume_trust_chain(nr_scan *scan, const nr_chunk *chunk)
{
    nr_checkpoint before;
    scan->has_traced = read_sound_checkpoint(scan, chunk, chunk->frames.first - 1, &before);
    scan->traced = before.lineage;
    free(before.file.data);
}

static int try_checkpoint(nr_scan *scan, const nr_chunk *chunk, int32_t frame, nr_sessions *sessions,
                          nr_frame_range *range, nr_error *error)
{
    nr_checkpoint found;
    bool is_sound = read_sound_checkpoint(scan, chunk, frame, &found);
    int status = is_sound ? nr_sessions_restore(sessions, 0, scan->inputs->views, found.state, error) : 0;
    free(found.file.data);
    if (status == -EINVAL) {
        nr_say("warning: the checkpoint of frame %d is not used: %s", frame, error->message);
        return 0;
    }
    if (is_sound && !status)
        *range =
            (nr_frame_range){{frame + 1, range->rendered.last}, range->first_written, true, found.lineage};
    return status;
}

int nr_resume(nr_scan *scan, const nr_chunk *chunk, int32_t first, nr_sessions *sessions,
              nr_frame_range *range, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    *range = (nr_frame_range){{chunk->origin, first}, first, .lineage.cut = chunk->after_cut};
    while (nr_scan_needs(scan, range->rendered.last + 1))
        range->rendered.last++;

    nr_lineage before;
    if (first > chunk->frames.first && nr_store_read_result(&job->output, nr_last_result_of(job, first - 1),
                                                            scan->identity, &before, NULL) == 0) {
        range->rendered.first = before.restarts ? before.frame : before.since;
        range->lineage.cut = before.restarts || before.cut;
    }
    int32_t least = NR_MAX(range->rendered.first + 1, chunk->frames.first);
    int status = 0;
    for (int32_t next = first; !status && !range->restored && next >= least; next--)
        status = try_checkpoint(scan, chunk, next - 1, sessions, range, error);
    if (!status && !job->stream.quiet && !job->no_render && range->rendered.first < first)
        nr_say("frames %d-%d are rendered for their history alone", range->rendered.first, first - 1);
    return status;
}
