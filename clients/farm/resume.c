#include "clients/farm/resume.h"

#include "base/util.h"
#include "clients/farm/store.h"

#include <stdlib.h>

/* The result of the same frame vouches for a checkpoint, which may be left from other inputs. */
static bool read_sound_checkpoint(nr_survey *survey, const nr_chunk *chunk, uint32_t frame,
                                  nr_checkpoint *found)
{
    const nr_farm_job *job = survey->inputs->job;
    nr_lineage result;
    if (!nr_store_read_checkpoint(&job->output, frame, survey->identity, found))
        return false;
    if (frame < chunk->frames.first && !(job->chain && nr_lineage_fits(&found->lineage, chunk)))
        return false;
    if (nr_store_read_result(&job->output, frame, survey->identity, &result, NULL) ||
        strcmp(result.inputs.hex, found->lineage.inputs.hex) != 0 || result.since != found->lineage.since)
        return false;
    found->lineage = result;
    return true;
}

void nr_resume_trust_chain(nr_survey *survey, const nr_chunk *chunk)
{
    nr_checkpoint before;
    survey->has_traced = read_sound_checkpoint(survey, chunk, chunk->frames.first - 1, &before);
    survey->traced = before.lineage;
    free(before.file.data);
}

static int try_checkpoint(nr_survey *survey, const nr_chunk *chunk, uint32_t frame, nrc_session *session,
                          nr_stretch *stretch, nr_error *error)
{
    nr_checkpoint found;
    bool is_sound = read_sound_checkpoint(survey, chunk, frame, &found);
    int status =
        is_sound ? nr_client_result(nrc_restore(session, found.state.data, found.state.bytes), error) : 0;
    free(found.file.data);
    if (status == -EINVAL) {
        nr_say("warning: the checkpoint of frame %u is not used: %s", frame, error->message);
        return 0;
    }
    if (is_sound && !status)
        *stretch =
            (nr_stretch){{frame + 1, stretch->rendered.last}, stretch->first_written, true, found.lineage};
    return status;
}

int nr_resume(nr_survey *survey, const nr_chunk *chunk, uint32_t first, nrc_session *session,
              nr_stretch *stretch, nr_error *error)
{
    const nr_farm_job *job = survey->inputs->job;
    *stretch = (nr_stretch){{chunk->origin, first}, first, .lineage.cut = chunk->after_cut};
    while (nr_survey_needs(survey, stretch->rendered.last + 1))
        stretch->rendered.last++;

    nr_lineage before;
    if (first > chunk->frames.first &&
        nr_store_read_result(&job->output, first - 1, survey->identity, &before, NULL) == 0) {
        stretch->rendered.first = before.since;
        stretch->lineage.cut = before.cut;
    }
    uint32_t least = NR_MAX(stretch->rendered.first + 1, chunk->frames.first);
    int status = 0;
    for (uint32_t next = first; !status && !stretch->restored && next >= least; next--)
        status = try_checkpoint(survey, chunk, next - 1, session, stretch, error);
    if (!status && !job->stream.quiet && stretch->rendered.first < first)
        nr_say("frames %u-%u are rendered for their history alone", stretch->rendered.first, first - 1);
    return status;
}
