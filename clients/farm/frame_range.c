#include "clients/farm/frame_range.h"

#include "base/util.h"
#include "clients/farm/store.h"

#include <stdlib.h>

/* One being read, two in flight, and one being written. */
enum { HELD_FRAMES = NR_BATCH_CREDITS + 2 };

/* Each view is an item of the pipeline, and the last of them frees this. */
typedef struct work_item {
    nr_input_frame input;
    nr_mapping state; /* of a checkpoint */
    atomic_uint items_left;
    nr_reset reset; /* a cut counts only if every view has it */
} work_item;

typedef struct range_run {
    nr_scan *scan;
    const nr_farm_job *job;
    nr_sessions *sessions;
    nr_renderer renderer;
    uint32_t views;
    nr_frame_range range; /* its lineage is that of the last frame to reach the writer */
    nr_report *report;
    int32_t next; /* to be read */
    double saved;
    work_item *reading;
    uint32_t next_view;
} range_run;

static bool begins_afresh(const range_run *run, int32_t frame)
{
    return frame == run->range.rendered.first && !run->range.restored;
}

static bool is_last_view(const range_run *run, const nr_item *item)
{
    return item->session + 1 == run->views;
}

static void release_work(work_item *work, uint32_t items)
{
    if (!work || atomic_fetch_sub(&work->items_left, items) > items)
        return;
    nr_input_frame_free(&work->input);
    free(work->state.data);
    free(work);
}

static int read_view(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    if (run->next_view == 0) {
        if (run->next > run->range.rendered.last)
            return 0;
        work_item *work = calloc(1, sizeof *work);
        int status = work ? nr_inputs_read(run->scan->inputs, run->next++, &work->input, error)
                          : nr_fail_memory(error, "a frame");
        if (status) {
            free(work);
            return status;
        }
        work->items_left = run->views;
        run->reading = work;
    }
    item->data = run->reading;
    item->session = run->next_view;
    item->frame = run->reading->input.views[item->session].frame;
    item->frame.reset = begins_afresh(run, run->reading->input.number);
    item->output = item->frame.colour;
    run->next_view = is_last_view(run, item) ? 0 : item->session + 1;
    return 1;
}

static void stop_waiting(void *context)
{
    ((range_run *)context)->scan->inputs->stops = true;
}

static void release_view(nr_item *item)
{
    release_work(item->data, 1);
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    const range_run *run = context;
    nr_input_frame *input = &((work_item *)item->data)->input;
    int status = run->renderer.submit(run->sessions, item, error);
    if (!is_last_view(run, item))
        return status;
    if (input->number >= run->range.first_written &&
        (input->number == run->range.rendered.last || nr_now() - run->saved >= run->job->checkpoint_seconds))
        item->kind = NR_ITEM_CHECKPOINT;
    nr_input_frame_free_guides(input);
    return status;
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    int status = run->renderer.collect(run->sessions, item, error);
    if (status || item->kind != NR_ITEM_CHECKPOINT)
        return status;
    status = nr_sessions_save(run->sessions, 0, run->views, &((work_item *)item->data)->state, error);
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
        return nr_fail(error, -EPROTO, "the server has lost the history before frame %d", input->number);
    return 0;
}

/* The checkpoint goes first, so that a chunk whose last frame is there can always be chained to. */
static int store(const range_run *run, work_item *work, nr_error *error)
{
    const nr_farm_job *job = run->job;
    int32_t frame = work->input.number;
    nr_image *image = &work->input.images[NR_COLOUR];
    char *record = nr_record_text(job, run->scan->identity, &run->range.lineage);
    nr_mapping file = {0};
    int status =
        record ? nr_image_encode(image, record, job->lossy, &file, error) : nr_fail_memory(error, "a frame");
    if (status)
        nr_error_prefix(error, "cannot write %s", nr_sequence_path(&job->output, frame).text);
    if (!status && work->state.data)
        status = nr_store_checkpoint(&job->output, frame, record, run->views, work->state, error);
    if (!status)
        status = nr_store_frame(&job->output, frame, file, error);
    if (!status && work->state.data)
        nr_store_clear(&job->output, NR_CHECKPOINTS, job->frames.first, frame);
    free(file.data);
    free(record);
    return status;
}

static int write_view(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    work_item *work = item->data;
    bool is_wanted = work->input.number >= run->range.first_written;
    if (item->session == 0 || work->reset == NR_RESET_CUT)
        work->reset = item->reset;
    if (is_wanted)
        nr_pass_scatter(&work->input.views[item->session].passes[NR_COLOUR], item->output.data[0]);
    if (!is_last_view(run, item))
        return 0;
    int status = follow_lineage(run, &work->input, work->reset, error);
    if (status || !is_wanted || (status = store(run, work, error)))
        return status;
    nr_scan_mark(run->scan, work->input.number, false);
    nr_report_frame(run->report);
    return 0;
}

int nr_render_range(nr_scan *scan, nr_sessions *sessions, nr_frame_range range, nr_report *report,
                    nr_error *error)
{
    range_run run = {
        scan,   scan->inputs->job,    sessions, nr_sessions_renderer(sessions), scan->inputs->views, range,
        report, range.rendered.first, nr_now()};
    nr_renderer renderer = {&run, run.renderer.depth, run.renderer.descriptor, submit, collect};
    int status = nr_pipeline_run(&(nr_pipeline){&run, renderer, HELD_FRAMES + run.views - 1, read_view,
                                                write_view, release_view, stop_waiting},
                                 error);
    if (run.next_view > 0 && run.next_view < run.views)
        release_work(run.reading, run.views - run.next_view);
    scan->inputs->stops = false;
    return status;
}
