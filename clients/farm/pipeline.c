#include "clients/farm/pipeline.h"

#include "base/util.h"
#include "clients/common/convert.h"
#include "clients/farm/mailbox.h"
#include "clients/farm/store.h"

#include <stdlib.h>

typedef struct work_item {
    nr_input_frame input;
    nr_lineage lineage;
    bool saves;
    nr_mapping state;
} work_item;

/* A thread, and the box that joins it to the one that talks to the server. */
typedef struct stage {
    nr_mailbox box;
    pthread_t thread;
    bool running;
    int status;
    nr_error error;
} stage;

typedef struct pipeline {
    nr_scan *scan;
    const nr_farm_job *job;
    nrc_session *session;
    nr_frame_range range;
    nr_report *report;
    stage reader, writer;
    work_item *flight[NR_PIPELINE_CREDITS];
    uint32_t sent, received; /* the numbers of the next frames to be so */
    double saved;
} pipeline;

static void free_work_item(work_item *item)
{
    if (!item)
        return;
    nr_input_frame_free(&item->input);
    free(item->state.data);
    free(item);
}

static void *read_frames(void *argument)
{
    pipeline *run = argument;
    stage *own = &run->reader;
    for (uint32_t frame = run->range.rendered.first; frame <= run->range.rendered.last; frame++) {
        work_item *item = calloc(1, sizeof *item);
        own->status = item ? nr_inputs_read(run->scan->inputs, frame, &item->input, &own->error)
                           : nr_fail_memory(&own->error, "a frame");
        if (own->status || !nr_mailbox_put(&own->box, item)) {
            free_work_item(item);
            break;
        }
    }
    nr_mailbox_close(&own->box);
    return NULL;
}

/* The checkpoint goes first, so that a chunk whose last frame is there can always be chained to. */
static int write_frame(const pipeline *run, work_item *item, nr_error *error)
{
    const nr_farm_job *job = run->job;
    uint32_t frame = item->input.number;
    nr_image *image = &item->input.images[NR_COLOUR];
    int part = item->input.passes[NR_COLOUR].channels[0]->part;
    char *record = nr_record_text(job, run->scan->identity, &item->lineage);
    nr_mapping file = {0};
    int status = record ? image->codec->encode(image, part, record, job->lossy, &file, error)
                        : nr_fail_memory(error, "a frame");
    if (status)
        nr_error_prefix(error, "cannot write %s", nr_sequence_path(&job->output, frame).text);
    if (!status && item->saves)
        status = nr_store_checkpoint(&job->output, frame, record, item->state, error);
    if (!status)
        status = nr_store_frame(&job->output, frame, file, error);
    if (!status && item->saves)
        nr_store_clear(&job->output, NR_CHECKPOINTS, job->frames.first, frame);
    free(file.data);
    free(record);
    return status;
}

static void *write_frames(void *argument)
{
    pipeline *run = argument;
    stage *own = &run->writer;
    for (work_item *item; !own->status && (item = nr_mailbox_take(&own->box, true)); free_work_item(item)) {
        if ((own->status = write_frame(run, item, &own->error)))
            continue;
        nr_scan_mark(run->scan, item->input.number, false);
        nr_report_frame(run->report);
    }
    nr_mailbox_close(&own->box);
    return NULL;
}

static bool begins_afresh(const pipeline *run, uint32_t frame)
{
    return frame == run->range.rendered.first && !run->range.restored;
}

static int send_frame(pipeline *run, work_item *item, nr_error *error)
{
    uint32_t frame = run->sent++;
    run->flight[frame % NR_PIPELINE_CREDITS] = item;
    item->saves =
        frame >= run->range.first_written &&
        (frame == run->range.rendered.last || nr_now() - run->saved >= run->job->checkpoint_seconds);
    item->input.frame.reset = begins_afresh(run, frame);
    nrc_frame request = nr_request_frame(&item->input.frame);
    int status = nr_client_result(nrc_send(run->session, &request), error);
    nr_input_frame_trim(&item->input);
    return status;
}

static int take_result(pipeline *run, work_item *item, nr_error *error)
{
    nrc_result result = NRC_RESULT_INIT;
    int status = nr_client_result(nrc_receive(run->session, &result, -1), error);
    if (status)
        return status;
    const nr_input_frame *input = &item->input;
    nr_lineage *lineage = &run->range.lineage;
    if (begins_afresh(run, input->number))
        *lineage = nr_lineage_start(input->number, lineage->cut, &input->digest);
    else if (!result.reset)
        *lineage = nr_lineage_next(lineage, &input->digest);
    else if (strcmp(result.reset, "scene-cut") == 0)
        *lineage = nr_lineage_start(input->number, true, &input->digest);
    else
        return nr_fail(error, -EPROTO, "the server has lost the history before frame %u", input->number);
    item->lineage = *lineage;
    nr_pass_scatter(&input->passes[NR_COLOUR], result.pixels);
    if (!item->saves)
        return 0;
    void *state = NULL;
    status = nr_client_result(nrc_save(run->session, &state, &item->state.bytes), error);
    item->state.data = state;
    run->saved = nr_now();
    return status;
}

static int failure_of(const stage *ended, nr_error *error)
{
    *error = ended->error;
    return ended->status;
}

static int receive_frame(pipeline *run, nr_error *error)
{
    uint32_t frame = run->received++;
    work_item *item = run->flight[frame % NR_PIPELINE_CREDITS];
    int status = take_result(run, item, error);
    bool is_wanted = !status && frame >= run->range.first_written;
    if (is_wanted && nr_mailbox_put(&run->writer.box, item))
        return 0;
    free_work_item(item);
    return is_wanted ? failure_of(&run->writer, error) : status;
}

/* A state can be saved only with no frame in flight, so nothing follows a frame that saves one. */
static bool has_room(pipeline *run)
{
    uint32_t in_flight = run->sent - run->received;
    return in_flight == 0 || (in_flight < NR_PIPELINE_CREDITS && nrc_buffer(run->session) &&
                              !run->flight[(run->sent - 1) % NR_PIPELINE_CREDITS]->saves);
}

static int pump(pipeline *run, nr_error *error)
{
    int status = 0;
    while (!status && run->received <= run->range.rendered.last) {
        bool is_idle = run->sent == run->received;
        work_item *item = has_room(run) ? nr_mailbox_take(&run->reader.box, is_idle) : NULL;
        if (!item && is_idle)
            return failure_of(&run->reader, error);
        status = item ? send_frame(run, item, error) : receive_frame(run, error);
    }
    return status;
}

static int start_stage(stage *own, void *(*work)(void *), pipeline *run, nr_error *error)
{
    int failure = pthread_create(&own->thread, NULL, work, run);
    own->running = !failure;
    return failure ? nr_fail(error, -failure, "cannot start a thread: %s", strerror(failure)) : 0;
}

static void end_stage(stage *own)
{
    nr_mailbox_close(&own->box);
    if (own->running)
        pthread_join(own->thread, NULL);
    free_work_item(own->box.item);
}

int nr_pipeline_run(nr_scan *scan, nrc_session *session, nr_frame_range range, nr_report *report,
                    nr_error *error)
{
    pipeline run = {scan,
                    scan->inputs->job,
                    session,
                    range,
                    report,
                    {NR_EMPTY_MAILBOX},
                    {NR_EMPTY_MAILBOX},
                    .sent = range.rendered.first,
                    .received = range.rendered.first,
                    .saved = nr_now()};
    int status = start_stage(&run.reader, read_frames, &run, error);
    if (!status)
        status = start_stage(&run.writer, write_frames, &run, error);
    if (!status)
        status = pump(&run, error);
    scan->inputs->stops = true;
    end_stage(&run.reader);
    end_stage(&run.writer);
    scan->inputs->stops = false;
    while (run.received < run.sent)
        free_work_item(run.flight[run.received++ % NR_PIPELINE_CREDITS]);
    return run.writer.status ? failure_of(&run.writer, error) : status;
}
