#include "clients/video/render.h"

#include "base/util.h"
#include "clients/video/found_masks.h"
#include "clients/video/input/mask.h"
#include "clients/video/made_frames.h"
#include "clients/video/scaler.h"
#include "media/guides.h"

#include <libavutil/imgutils.h>
#include <stdlib.h>
#include <zlib.h>

/* Beyond the renderer's, for the decoder and the encoder to work on. Fewer do where each gives several. */
enum { SPARE_FRAMES = 4, SPARE_STEPS = 2 };

/* Broadcasts mark some frames of an interlaced scene as progressive, and each change of sessions costs the
 * history. */
enum { FRAMES_AS_FIELDS = 50 };

/* A packet, or a frame with what its one or two items of the pipeline point into. */
typedef struct work_item {
    nr_media_item read;
    AVFrame *mask, *result;
    nr_plane found_mask;
    int height; /* without the rows that make its fields whole */
    void *floats;
    nr_frame frame;
    nr_frame_parts inputs, outputs;
    nr_made_frames made;
    uint32_t first_session, sessions; /* that hold the history */
    uint32_t frames_as_fields;
    bool damaged, may_be_checkpoint;
    nr_mapping state;
    atomic_uint items_left;
    uint8_t guide_planes[];
} work_item;

typedef struct renderer {
    nr_render render;
    nr_position start;
    nr_video_job *job;
    nr_renderer engine;

    /* The reader's. */
    nr_stream_options options; /* less a mask that is a picture */
    nr_guides guides;
    nr_mask mask;
    nr_found_masks found;
    nr_frame_trail trail;
    uint32_t frames_as_fields;
    bool has_resumed, has_frame;
    work_item *half_given; /* whose second field comes next */

    /* The renderer's. */
    uint32_t in_flight;
    double saved, collected, frame_seconds;

    /* The writer's. A file's views wait for the last, since each file that is made needs them all. */
    work_item *views[NR_MOST_VIEWS];
    uint32_t view_count;
} renderer;

static void free_work(work_item *work)
{
    nr_media_item_free(&work->read);
    av_frame_free(&work->mask);
    nr_found_mask_free(&work->found_mask);
    av_frame_free(&work->result);
    nr_made_frames_free(&work->made);
    free(work->floats);
    free(work->state.data);
    free(work);
}

static void release_work(work_item *work)
{
    if (work && --work->items_left == 0)
        free_work(work);
}

static void release_item(nr_item *item)
{
    release_work(item->data);
}

static bool makes_frames(const renderer *run)
{
    return run->render.reader->timing.changes && !run->render.output->target->takes_first_frame;
}

static uint32_t crc_of(const AVFrame *frame, int height)
{
    int shift = av_pix_fmt_desc_get(frame->format)->log2_chroma_h;
    uLong crc = 0;
    for (int i = 0; i < av_pix_fmt_count_planes(frame->format); i++)
        for (ptrdiff_t y = 0; y < (i == 1 || i == 2 ? height >> shift : height); y++)
            crc = crc32(crc, frame->data[i] + y * frame->linesize[i],
                        (uInt)av_image_get_linesize(frame->format, frame->width, i));
    return (uint32_t)crc;
}

/* Says which sessions the frame goes to, as what. */
static int divide(const renderer *run, work_item *work, nr_error *error)
{
    const nr_render *render = &run->render;
    AVFrame **frame = &work->read.frame;
    bool as_fields = work->frames_as_fields > 0 && !nr_is_float((*frame)->format);
    work->height = (*frame)->height;
    int status = nr_pad(frame, (*frame)->width, as_fields ? FFALIGN(work->height, 4) : work->height, error);
    if (status)
        return status;
    work->inputs = nr_parts_of(run->job, render->reader, *frame, as_fields, work->floats);
    const nr_origin *origin = nr_origin_of(*frame);
    uint32_t views = origin && !render->output->target->takes_first_page ? origin->count : 1;
    work->first_session = as_fields ? NR_FIRST_FIELD_SESSION : 0;
    work->sessions = !nr_reader_moves(render->reader) ? 0 : as_fields ? 2 : views;
    work->may_be_checkpoint = !origin || views == 1 || origin->number + 1 == views ||
                              (!nr_reader_moves(render->reader) && !origin->file);
    return 0;
}

/* The last frame that an earlier run has finished shows how its sessions were opened. */
static int resume(renderer *run, work_item *work, nr_error *error)
{
    const nr_render *render = &run->render;
    if (render->skips_decoding && crc_of(work->read.frame, work->read.frame->height) != run->start.frame_crc)
        return -ESTALE;
    run->has_resumed = true;
    work->frames_as_fields = run->frames_as_fields;
    int status = divide(run, work, error);
    for (uint32_t i = 0; !status && i < work->sessions; i++)
        status =
            nr_session_prepare(run->render.sessions, work->first_session + i, work->inputs.pictures, error);
    if (status || (status = nr_sessions_restore(&run->job->sessions, work->first_session, work->sessions,
                                                render->state, error)) != -EINVAL)
        return status;
    nr_say("warning: the history begins anew, since that of the checkpoint cannot be used: %s",
           error->message);
    return 0;
}

/* The views of a file share their guides. */
static int read_guides(renderer *run, work_item *work, nr_error *error)
{
    const nr_origin *origin = nr_origin_of(work->read.frame);
    bool moves = nr_reader_moves(run->render.reader);
    uint64_t number = work->read.number / (origin && moves ? origin->count : 1);
    int status = (run->start.frames_read && !run->has_frame) || number != work->read.number
                     ? nr_guides_seek(&run->guides, number, error)
                     : 0;
    if (status || (status = nr_guides_read(&run->guides, number, work->guide_planes, &work->frame, error)))
        return status;
    work->frame.reset = !moves || number == 0;
    if (work->found_mask.data)
        work->frame.guides[NR_MASK] = work->found_mask;
    return run->mask.reader.path
               ? nr_mask_read(&run->mask, number, &work->mask, &work->frame.guides[NR_MASK], error)
               : 0;
}

/* Gives the frame its floats, and the mask that is found in it. */
static int look_at_frame(renderer *run, work_item *work, nr_error *error)
{
    const AVFrame *frame = work->read.frame;
    if (nr_is_float(frame->format) &&
        !(work->floats = malloc((size_t)frame->width * (size_t)frame->height * 4 * sizeof(float))))
        return nr_fail_memory(error, "a frame");
    if (work->floats)
        nr_interleave_floats(frame, work->floats);
    return nr_found_masks_take(&run->found, &work->read, work->floats, &work->found_mask, error);
}

static int prepare_frame(renderer *run, work_item *work, nr_error *error)
{
    const nr_render *render = &run->render;
    const AVFrame *frame = work->read.frame;
    run->frames_as_fields = nr_is_interlaced(frame) && !render->reader->timing.changes
                                ? FRAMES_AS_FIELDS
                                : run->frames_as_fields - (run->frames_as_fields > 0);
    work->frames_as_fields = run->frames_as_fields;
    int status = look_at_frame(run, work, error);
    if (status || (status = divide(run, work, error)) || (status = read_guides(run, work, error)))
        return status;
    /* The decoder may still be using a frame's own pixels. */
    frame = work->read.frame;
    if (!(work->result = nr_frame_like(frame, frame->format, frame->width, frame->height)))
        return nr_fail_memory(error, "a frame");
    work->outputs =
        nr_parts_of(run->job, render->reader, work->result, work->inputs.count == 2, work->floats);
    if (makes_frames(run) && (status = nr_made_frames_plan(&work->made, &run->trail, render->reader, frame,
                                                           work->outputs.pictures, error)))
        return status;
    work->frame.between = work->made.step.between;
    work->damaged = nr_reader_is_damaged(render->reader);
    run->has_frame = true;
    return 0;
}

/* Returns 1 for work that is to be done, or 0 for work that is not. */
static int take_work(renderer *run, work_item *work, nr_error *error)
{
    const nr_target *target = run->render.output->target;
    const nr_origin *origin = work->read.frame ? nr_origin_of(work->read.frame) : NULL;
    if (!work->read.frame)
        return !target->is_stills;
    if (makes_frames(run) && nr_trail_follow(&run->trail, &work->read, error))
        return -ENOMEM;
    int status = nr_found_masks_need(&run->found, &work->read, run->start.frames_read)
                     ? look_at_frame(run, work, error)
                     : 0;
    if (status)
        return status;
    if (work->read.number + 1 == run->start.frames_read)
        return resume(run, work, error);
    if (work->read.number < run->start.frames_read ||
        (origin && origin->number > 0 && target->takes_first_page))
        return 0;
    if (origin && origin->count > 1 && !origin->file && nr_reader_moves(run->render.reader) &&
        !target->takes_first_page)
        return nr_fail(error, -EINVAL, "frame %d of %s has %u pictures, and the first has one",
                       origin->frame_number, run->render.reader->path, origin->count);
    status = run->has_resumed ? prepare_frame(run, work, error) : -ESTALE;
    return status ? status : 1;
}

static int give_part(work_item *work, uint32_t part, nr_item *item)
{
    item->data = work;
    item->kind = work->result ? NR_ITEM_FRAME : NR_ITEM_PASS_THROUGH;
    item->session = work->inputs.first_session + part;
    item->frame = work->frame;
    item->frame.colour = work->inputs.pictures[part];
    item->output = work->outputs.pictures[part];
    return 1;
}

static int read_item(void *context, nr_item *item, nr_error *error)
{
    renderer *run = context;
    const nr_target *target = run->render.output->target;
    work_item *work = run->half_given;
    run->half_given = NULL;
    if (work)
        return give_part(work, 1, item);
    int status = 0;
    while (status == 0) {
        nr_media_item read;
        bool is_done = run->has_frame && (target->takes_first_frame ||
                                          (target->takes_first_page && !nr_reader_moves(run->render.reader)));
        if ((status = is_done ? 0 : nr_reader_read(run->render.reader, &read, error)) <= 0)
            return status || run->has_resumed ? status : -ESTALE;
        if (!(work = calloc(1, sizeof *work + (read.frame ? run->guides.bytes : 0)))) {
            nr_media_item_free(&read);
            return nr_fail_memory(error, "a frame");
        }
        work->read = read;
        work->items_left = 1;
        if ((status = take_work(run, work, error)) <= 0)
            free_work(work);
    }
    if (status < 0)
        return status;
    if (work->inputs.count == 2) {
        work->items_left++;
        run->half_given = work;
    }
    return give_part(work, 0, item);
}

static bool is_last_part(const nr_item *item)
{
    const work_item *work = item->data;
    return item->session + 1 == work->inputs.first_session + work->inputs.count;
}

/* The frames in flight come before this one, and a checkpoint after the next would be too late. */
static bool is_checkpoint_due(const renderer *run)
{
    return run->render.identity &&
           nr_now() + (run->in_flight + 2) * run->frame_seconds >= run->saved + run->job->checkpoint_seconds;
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    renderer *run = context;
    work_item *work = item->data;
    if (run->in_flight && !nr_session_takes(run->render.sessions, item->session, &item->frame.colour))
        return -EAGAIN;
    if (is_last_part(item) && work->may_be_checkpoint && is_checkpoint_due(run))
        item->kind = NR_ITEM_CHECKPOINT;
    int status = nr_session_prepare(run->render.sessions, item->session, &item->frame.colour, error);
    if (status || (status = run->engine.submit(run->engine.context, item, error)))
        return status;
    if (run->in_flight++ == 0)
        run->collected = nr_now();
    return 0;
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    renderer *run = context;
    work_item *work = item->data;
    int status = run->engine.collect(run->engine.context, item, error);
    if (status)
        return status;
    run->in_flight--;
    run->frame_seconds = nr_now() - run->collected;
    run->collected = nr_now();
    if (item->kind != NR_ITEM_CHECKPOINT)
        return 0;
    run->saved = nr_now();
    return nr_sessions_save(&run->job->sessions, work->first_session, work->sessions, &work->state, error);
}

static int write_checkpoint(const renderer *run, const work_item *work, nr_error *error)
{
    const nr_render *render = &run->render;
    nr_position *position = render->position;
    position->frames_read = work->read.number + 1;
    position->entry = work->read.entry;
    position->frame_crc = crc_of(work->read.frame, work->height);
    position->frames_as_fields = work->frames_as_fields;
    position->damaged |= work->damaged;
    int status = nr_output_flush(render->output, position, true, error);
    return status
               ? status
               : nr_checkpoint_write(nr_work_checkpoint_path(render->output->folder).text,
                                     render->report->output, render->identity, position, work->state, error);
}

static int write_frame(const nr_render *render, AVFrame **frame, nr_error *error)
{
    int status = nr_output_put_frame(render->output, render->position, frame, error);
    render->position->frames_written += !status;
    return status;
}

static void release_views(renderer *run)
{
    while (run->view_count > 0)
        release_work(run->views[--run->view_count]);
}

static int write_step(renderer *run, work_item *work, nr_reset reset, nr_error *error)
{
    const nr_render *render = &run->render;
    const nr_origin *origin = nr_origin_of(work->result);
    /* The frame before had another format, so nothing of it is in these. */
    if (reset == NR_RESET_FIRST_FRAME)
        av_buffer_unref(&work->made.earlier);
    work->items_left++;
    run->views[run->view_count++] = work;
    if (origin && origin->file && origin->number + 1 < origin->count && run->view_count < NR_MOST_VIEWS)
        return 0;
    int status = 0;
    for (uint64_t i = 0; !status && i < work->made.step.count; i++) {
        for (work_item **view = run->views; !status && view < run->views + run->view_count; view++) {
            AVFrame *frame = nr_made_frame(&(*view)->made, &render->reader->timing, i, (*view)->result,
                                           (*view)->outputs.pictures);
            status = frame ? write_frame(render, &frame, error) : nr_fail_memory(error, "a frame");
            av_frame_free(&frame);
            if (!status)
                nr_report_frame(render->report);
        }
    }
    release_views(run);
    return status;
}

static int write_item(void *context, nr_item *item, nr_error *error)
{
    renderer *run = context;
    const nr_render *render = &run->render;
    work_item *work = item->data;
    if (!work->result)
        return nr_output_put_packet(render->output, work->read.packet, error);
    if (!is_last_part(item))
        return 0;
    if (work->floats)
        nr_separate_floats(work->result, work->floats,
                           (3 + nr_has_alpha(work->result->format)) * sizeof(float));
    work->result->height = work->height;
    int status = makes_frames(run) ? write_step(run, work, item->reset, error)
                                   : write_frame(render, &work->result, error);
    if (status || (item->kind == NR_ITEM_CHECKPOINT && (status = write_checkpoint(run, work, error))))
        return status;
    if (!makes_frames(run))
        nr_report_frame(render->report);
    return 0;
}

int nr_render_connect(nr_picture_sessions *sessions, const nr_reader *reader, nr_error *error)
{
    nr_video_job *job = sessions->job;
    nr_picture picture = nr_parts_of(job, reader, reader->first, false, NULL).pictures[0];
    /* Its memory is spared while the fields go to the others. */
    if (nr_is_interlaced(reader->first))
        picture.size = (nr_size){NR_MIN(picture.size.width, 64), NR_MIN(picture.size.height, 64)};
    sessions->interpolate = reader->timing.cadence.interpolate;
    int status = nr_session_prepare(sessions, 0, &picture, error);
    if (!status && !job->has_announced)
        nr_announce_session(job->sessions.each[0], nr_picture_of(reader->first).size, &job->stream);
    job->has_announced |= !status;
    return status;
}

static int open_guides(renderer *run, nr_error *error)
{
    const nr_reader *reader = run->render.reader;
    const char *mask = run->options.guides[NR_MASK].path;
    int status = 0;
    if (mask && nr_is_media(mask)) {
        run->options.guides[NR_MASK].path = NULL;
        status = nr_mask_open(&run->mask, mask, &reader->options, error);
    }
    return status ? status
                  : nr_guides_open(&run->guides, &run->options, nr_picture_of(reader->first).size, -1, error);
}

int nr_render_video(const nr_render *render, nr_error *error)
{
    nr_video_job *job = render->sessions->job;
    nr_position *position = render->position;
    renderer run = {*render,
                    *position,
                    job,
                    .options = job->stream,
                    .found = {job, render->reader},
                    .frames_as_fields = position->frames_as_fields,
                    .has_resumed = position->frames_read == 0,
                    .saved = nr_now()};
    if (render->skips_decoding)
        nr_reader_skip_to(render->reader, position->entry);
    int status = open_guides(&run, error);
    if (!status) {
        run.engine = nr_sessions_renderer(&job->sessions);
        nr_renderer own = {&run, run.engine.depth, run.engine.descriptor, submit, collect};
        status = nr_pipeline_run(&(nr_pipeline){&run, own,
                                                own.depth + (makes_frames(&run) ? SPARE_STEPS : SPARE_FRAMES),
                                                read_item, write_item, release_item},
                                 error);
    }
    if (!status && nr_reader_is_damaged(&run.mask.reader))
        *render->damaged_mask = run.mask.reader.path;
    position->damaged |= nr_reader_is_damaged(render->reader);
    release_work(run.half_given);
    release_views(&run);
    nr_trail_free(&run.trail);
    nr_guides_close(&run.guides);
    nr_mask_close(&run.mask);
    return status;
}
