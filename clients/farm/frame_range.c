#include "clients/farm/frame_range.h"

#include "base/util.h"
#include "clients/common/renderer.h"
#include "clients/farm/store.h"

#include <stdlib.h>

/* One being read, two in flight, and one being written. */
enum { HELD_FRAMES = NR_BATCH_CREDITS + 2 };

typedef struct work_item {
    nr_input_frame input;
    nr_mapping state; /* of a checkpoint */
} work_item;

typedef struct range_run {
    nr_scan *scan;
    const nr_farm_job *job;
    nrc_session *session;
    nr_renderer session_renderer;
    nr_frame_range range; /* its lineage is that of the last frame to reach the writer */
    nr_report *report;
    uint32_t next; /* to be read */
    double saved;
} range_run;

static bool begins_afresh(const range_run *run, uint32_t frame)
{
    return frame == run->range.rendered.first && !run->range.restored;
}

static int read_frame(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    if (run->next > run->range.rendered.last)
        return 0;
    work_item *work = item->data = calloc(1, sizeof *work);
    int status = work ? nr_inputs_read(run->scan->inputs, run->next, &work->input, error)
                      : nr_fail_memory(error, "a frame");
    if (status)
        return status;
    item->frame = work->input.frame;
    item->frame.reset = begins_afresh(run, run->next++);
    item->output = item->frame.colour;
    return 1;
}

static void stop_waiting(void *context)
{
    ((range_run *)context)->scan->inputs->stops = true;
}

static void release_frame(nr_item *item)
{
    work_item *work = item->data;
    if (!work)
        return;
    nr_input_frame_free(&work->input);
    free(work->state.data);
    free(work);
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    const range_run *run = context;
    nr_input_frame *input = &((work_item *)item->data)->input;
    if (input->number >= run->range.first_written &&
        (input->number == run->range.rendered.last || nr_now() - run->saved >= run->job->checkpoint_seconds))
        item->kind = NR_ITEM_CHECKPOINT;
    int status = run->session_renderer.submit(run->session, item, error);
    nr_input_frame_free_guides(input);
    return status;
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    int status = run->session_renderer.collect(run->session, item, error);
    if (status || item->kind != NR_ITEM_CHECKPOINT)
        return status;
    work_item *work = item->data;
    void *state = NULL;
    status = nr_client_result(nrc_save(run->session, &state, &work->state.bytes), error);
    work->state.data = state;
    run->saved = nr_now();
    return status;
}

static int follow_lineage(range_run *run, const nr_input_frame *input, nr_reset reset, nr_error *error)
{
    nr_lineage *lineage = &run->range.lineage;
    if (begins_afresh(run, input->number))
        *lineage = nr_lineage_start(input->number, lineage->cut, &input->digest);
    else if (reset == NR_RESET_NONE)
        *lineage = nr_lineage_next(lineage, &input->digest);
    else if (reset == NR_RESET_CUT)
        *lineage = nr_lineage_start(input->number, true, &input->digest);
    else
        return nr_fail(error, -EPROTO, "the server has lost the history before frame %u", input->number);
    return 0;
}

/* The checkpoint goes first, so that a chunk whose last frame is there can always be chained to. */
static int store(const range_run *run, work_item *work, nr_error *error)
{
    const nr_farm_job *job = run->job;
    uint32_t frame = work->input.number;
    nr_image *image = &work->input.images[NR_COLOUR];
    int part = work->input.passes[NR_COLOUR].channels[0]->part;
    char *record = nr_record_text(job, run->scan->identity, &run->range.lineage);
    nr_mapping file = {0};
    int status = record ? image->codec->encode(image, part, record, job->lossy, &file, error)
                        : nr_fail_memory(error, "a frame");
    if (status)
        nr_error_prefix(error, "cannot write %s", nr_sequence_path(&job->output, frame).text);
    if (!status && work->state.data)
        status = nr_store_checkpoint(&job->output, frame, record, work->state, error);
    if (!status)
        status = nr_store_frame(&job->output, frame, file, error);
    if (!status && work->state.data)
        nr_store_clear(&job->output, NR_CHECKPOINTS, job->frames.first, frame);
    free(file.data);
    free(record);
    return status;
}

static int write_frame(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    work_item *work = item->data;
    int status = follow_lineage(run, &work->input, item->reset, error);
    if (status || work->input.number < run->range.first_written)
        return status;
    nr_pass_scatter(&work->input.passes[NR_COLOUR], item->output.data[0]);
    if ((status = store(run, work, error)))
        return status;
    nr_scan_mark(run->scan, work->input.number, false);
    nr_report_frame(run->report);
    return 0;
}

int nr_render_range(nr_scan *scan, nrc_session *session, nr_frame_range range, nr_report *report,
                    nr_error *error)
{
    range_run run = {scan,   scan->inputs->job,    session, nr_session_renderer(session), range,
                     report, range.rendered.first, nr_now()};
    nr_renderer renderer = {&run, run.session_renderer.depth, run.session_renderer.descriptor, submit,
                            collect};
    int status = nr_pipeline_run(
        &(nr_pipeline){&run, renderer, HELD_FRAMES, read_frame, write_frame, release_frame, stop_waiting},
        error);
    scan->inputs->stops = false;
    return status;
}
