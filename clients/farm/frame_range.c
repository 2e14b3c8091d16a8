#include "clients/farm/frame_range.h"

#include "base/util.h"
#include "clients/farm/store.h"

#include <stdlib.h>

/* One being read, two in flight, and one being written. */
enum { HELD_FRAMES = NR_BATCH_CREDITS + 2 };

/* Each view is an item of the pipeline, and the last of them frees this. */
typedef struct work_item {
    nr_input_frame input;
    nr_step step;     /* its pictures are those of all views, one view after another */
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
    bool has_read;
    work_item *earlier;   /* the writer's last, where frames are made */
    nr_lineage last_pair; /* of that frame and the one before it, where nothing is rendered */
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
    free(work->step.between.pictures);
    free(work->state.data);
    free(work);
}

static uint8_t *picture_between(const range_run *run, const work_item *work, uint32_t view, uint32_t number)
{
    const nr_inputs *inputs = run->scan->inputs;
    const nr_between *between = &work->step.between;
    return between->pictures +
           ((size_t)view * between->count + number) * nr_picture_packed_bytes(&inputs->format, inputs->size);
}

static int read_work(range_run *run, int32_t frame, uint32_t items, work_item **result, nr_error *error)
{
    nr_inputs *inputs = run->scan->inputs;
    work_item *work = calloc(1, sizeof *work);
    int status = work ? nr_inputs_read(inputs, frame, &work->input, error) : nr_fail_memory(error, "a frame");
    if (status) {
        free(work);
        return status;
    }
    work->items_left = items;
    if ((status = nr_inputs_find_masks(inputs, &work->input, run->has_read, error))) {
        release_work(work, items);
        return status;
    }
    run->has_read = true;
    work->step = frame >= run->range.first_written ? nr_step_of(run->job, frame) : (nr_step){0};
    nr_between *between = &work->step.between;
    if (between->count &&
        !(between->pictures = calloc((size_t)run->views * between->count,
                                     nr_picture_packed_bytes(&inputs->format, inputs->size)))) {
        release_work(work, items);
        return nr_fail_memory(error, "the frames between");
    }
    *result = work;
    return 0;
}

static int read_view(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    if (run->next_view == 0) {
        if (run->next > run->range.rendered.last)
            return 0;
        int status = read_work(run, run->next++, run->views, &run->reading, error);
        if (status)
            return status;
    }
    item->data = run->reading;
    item->session = run->next_view;
    item->frame = run->reading->input.views[item->session].frame;
    item->frame.reset = begins_afresh(run, run->reading->input.number);
    item->frame.between = run->reading->step.between;
    if (item->frame.between.count)
        item->frame.between.pictures = picture_between(run, run->reading, item->session, 0);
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
    if (!run->job->no_render && input->number >= run->range.first_written &&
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

/* With no rendering, a result depends on its frame and on the two before. */
static void keep_last_pair(range_run *run, const nr_input_frame *input)
{
    const nr_input_frame *first = run->earlier ? &run->earlier->input : input;
    run->last_pair = nr_lineage_start(first->number, true, &first->digest);
    if (run->earlier)
        run->last_pair = nr_lineage_next(&run->last_pair, &input->digest);
}

static int follow_lineage(range_run *run, const nr_input_frame *input, nr_reset reset, nr_error *error)
{
    const nr_farm_job *job = run->job;
    nr_lineage *lineage = &run->range.lineage;
    if (job->no_render && run->earlier)
        *lineage = run->last_pair;
    else if (lineage->restarts && run->earlier)
        *lineage = nr_lineage_start(lineage->frame, true, &run->earlier->input.digest);
    if (begins_afresh(run, input->number))
        *lineage = nr_lineage_start(input->number, lineage->cut, &input->digest);
    else if (reset != NR_RESET_NONE && reset != NR_RESET_CUT)
        return nr_fail(error, -EPROTO, "the server has lost the history before frame %d", input->number);
    else if (reset == NR_RESET_NONE || job->makes_frames)
        *lineage = nr_lineage_next(lineage, &input->digest);
    else
        *lineage = nr_lineage_start(input->number, true, &input->digest);
    lineage->restarts = !job->no_render && job->makes_frames && reset == NR_RESET_CUT;
    keep_last_pair(run, input);
    return 0;
}

/* A picture that was made goes into the file of the nearer frame, among its other channels. */
static nr_image *fill_image(const range_run *run, work_item *work, int picture)
{
    bool is_own = picture == NR_OWN_PICTURE;
    work_item *nearer =
        !is_own && run->earlier && work->step.between.phases[picture] < 0.5F ? run->earlier : work;
    for (uint32_t view = 0; view < run->views; view++) {
        const nr_pass *colour = &nearer->input.views[view].passes[NR_COLOUR];
        nr_pass_scatter(colour,
                        is_own ? colour->plane.data : picture_between(run, work, view, (uint32_t)picture),
                        run->job->makes_frames);
    }
    return &nearer->input.images[NR_COLOUR];
}

/* The checkpoint goes before the last result, so that a chunk whose last frame is there can always be chained
 * to. */
static int store(const range_run *run, work_item *work, uint64_t i, nr_error *error)
{
    const nr_farm_job *job = run->job;
    const int32_t frame = work->input.number, number = job->first_frame + (int32_t)(work->step.first + i);
    const bool saves = work->state.data && i + 1 == work->step.count;
    nr_image *image = fill_image(run, work, nr_step_picture(&work->step, i));
    char *record = nr_record_text(job, run->scan->identity, &run->range.lineage, number);
    nr_mapping file = {0};
    int status =
        record ? nr_image_encode(image, record, job->lossy, &file, error) : nr_fail_memory(error, "a frame");
    if (status)
        nr_error_prefix(error, "cannot write %s", nr_sequence_path(&job->output, number).text);
    if (!status && saves)
        status = nr_store_checkpoint(&job->output, frame, record, run->views, work->state, error);
    if (!status)
        status = nr_store_result(&job->output, frame, number, file, error);
    if (!status && saves)
        nr_store_clear(&job->output, NR_CHECKPOINTS, job->frames.first, frame);
    free(file.data);
    free(record);
    return status;
}

static int write_view(void *context, nr_item *item, nr_error *error)
{
    range_run *run = context;
    work_item *work = item->data;
    if (item->session == 0 || work->reset == NR_RESET_CUT)
        work->reset = item->reset;
    if (!is_last_view(run, item))
        return 0;
    int status = follow_lineage(run, &work->input, work->reset, error);
    for (uint64_t i = 0; !status && i < work->step.count; i++)
        status = store(run, work, i, error);
    if (run->job->makes_frames) {
        release_work(run->earlier, 1);
        run->earlier = work;
        work->items_left++;
    }
    if (status || work->input.number < run->range.first_written)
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
    int status =
        range.restored && run.job->makes_frames ? read_work(&run, run.next - 1, 1, &run.earlier, error) : 0;
    if (!status)
        status = nr_pipeline_run(&(nr_pipeline){&run, renderer, HELD_FRAMES + run.views - 1, read_view,
                                                write_view, release_view, stop_waiting},
                                 error);
    if (run.next_view > 0 && run.next_view < run.views)
        release_work(run.reading, run.views - run.next_view);
    release_work(run.earlier, 1);
    scan->inputs->stops = false;
    return status;
}
