#include "clients/video/transcode.h"

#include "base/file.h"
#include "base/util.h"
#include "clients/common/renderer.h"
#include "clients/common/report.h"
#include "clients/video/mask.h"
#include "clients/video/temporary_file.h"
#include "media/guides.h"

#include <inttypes.h>
#include <libavutil/fifo.h>
#include <stdlib.h>

typedef struct transcoder {
    nr_video_job *job;
    nr_stream_options options; /* less a mask that is a picture */
    nr_media media;
    nr_mask mask;
    nr_guides guides;
    nr_format format;
    nr_writer writer;
    nr_report report;

    AVFifo *first_items; /* up to the first frame, which the header waits for */
    uint64_t frames_read;
} transcoder;

/* A packet or a frame, with what its pipeline item points into. */
typedef struct work_item {
    nr_media_item source;
    AVFrame *mask, *result;
    uint8_t guide_planes[];
} work_item;

/* Beyond the renderer's, for the decoder and the encoder to work on. */
enum { SPARE_FRAMES = 4 };

static int open_session(transcoder *run, const AVFrame *first, nr_error *error)
{
    nr_video_job *job = run->job;
    nr_picture picture = nr_picture_of(first);
    nr_stream_settings settings = nr_stream_settings_of(&run->options, false);
    run->format = picture.format;
    run->format.premultiplied = run->options.premultiplied;
    nr_stream_override_format(&run->options, &run->format);
    bool is_first = !job->session;
    int status = nr_open_session(&job->choice, (nrc_options)NRC_OPTIONS_INIT, &run->format, picture.size,
                                 &settings, &job->session, error);
    if (!status && is_first)
        nr_announce_session(job->session, picture.size, &run->options);
    return status;
}

static int start(transcoder *run, const AVFrame *first, nr_error *error)
{
    const char *path = run->report.output;
    int status = nr_guides_open(&run->guides, &run->options, nr_picture_of(first).size, -1, error);
    if (status)
        return status;
    const char *temporary = nr_temporary_file_start(path, error);
    if (!temporary)
        return -EIO;
    status = nr_writer_open(&run->writer, path, temporary, &run->job->output, &run->media, first, error);
    if (status || (status = open_session(run, first, error)))
        return status;
    run->report.progress =
        nr_progress_start(!run->options.quiet && !run->job->json, nr_media_expected_frames(&run->media));
    return 0;
}

static int prepare_frame(transcoder *run, work_item *work, nr_item *item, nr_error *error)
{
    if (run->frames_read > 0 && nr_holds_one_picture(nr_muxer_for(run->report.output)))
        return nr_fail(error, -EINVAL, "%s can hold only one of the frames; name a video, or give a range",
                       run->report.output);
    /* The decoder may still be using a frame's own pixels. */
    const AVFrame *source = work->source.frame;
    if (!(work->result = nr_frame_like(source, source->format, source->width, source->height)))
        return nr_fail_memory(error, "a frame");
    item->output = nr_picture_of(work->result);
    item->frame.colour = nr_picture_of(source);
    int status = nr_guides_read(&run->guides, run->frames_read++, work->guide_planes, &item->frame, error);
    if (!status && run->mask.media.path)
        status = nr_mask_read(&run->mask, &work->mask, &item->frame.guides[NR_MASK], error);
    return status;
}

static int read_item(void *context, nr_item *item, nr_error *error)
{
    transcoder *run = context;
    nr_media_item source;
    int status =
        av_fifo_read(run->first_items, &source, 1) >= 0 ? 1 : nr_media_read(&run->media, &source, error);
    if (status <= 0)
        return status;
    work_item *work = item->data = malloc(sizeof *work + (source.frame ? run->guides.bytes : 0));
    if (!work) {
        nr_media_item_free(&source);
        return nr_fail_memory(error, "a frame");
    }
    *work = (work_item){source};
    item->kind = source.frame ? NR_ITEM_FRAME : NR_ITEM_PASS_THROUGH;
    status = source.frame ? prepare_frame(run, work, item, error) : 0;
    return status ? status : 1;
}

static int write_item(void *context, nr_item *item, nr_error *error)
{
    transcoder *run = context;
    work_item *work = item->data;
    if (!work->result)
        return nr_writer_put_packet(&run->writer, work->source.packet, error);
    int status = nr_writer_put_frame(&run->writer, &work->result, error);
    if (!status)
        nr_report_frame(&run->report);
    return status;
}

static void release_item(nr_item *item)
{
    work_item *work = item->data;
    if (!work)
        return;
    nr_media_item_free(&work->source);
    av_frame_free(&work->mask);
    av_frame_free(&work->result);
    free(work);
}

static int read_first_frame(transcoder *run, const AVFrame **first, nr_error *error)
{
    for (nr_media_item item = {0}; !item.frame; *first = item.frame) {
        int status = nr_media_read(&run->media, &item, error);
        if (status < 0)
            return status;
        if (status == 0)
            return nr_fail(error, -EINVAL, "%s has no frame that can be decoded%s", run->media.path,
                           run->job->span.start ? " in that range" : "");
        if (av_fifo_write(run->first_items, &item, 1) < 0) {
            nr_media_item_free(&item);
            return nr_fail_memory(error, "the packets that come before a frame");
        }
    }
    return 0;
}

static int render(transcoder *run, nr_error *error)
{
    const AVFrame *first = NULL;
    int status = read_first_frame(run, &first, error);
    if (status || (status = start(run, first, error)))
        return status;
    nr_renderer renderer = nr_session_renderer(run->job->session);
    status = nr_pipeline_run(
        &(nr_pipeline){run, renderer, renderer.depth + SPARE_FRAMES, read_item, write_item, release_item},
        error);
    return status ? status : nr_writer_finish(&run->writer, error);
}

/* Work on a damaged file is not thrown away, and not passed off as whole either. */
static int publish(const transcoder *run, nr_error *error)
{
    nr_output_names *names = &run->job->names;
    const char *output = run->report.output, *path = output;
    const nr_media *damaged = run->media.damaged        ? &run->media
                              : run->mask.media.damaged ? &run->mask.media
                                                        : NULL;
    nr_path partial;
    if (damaged) {
        partial = nr_partial_name(names, output);
        path = partial.text;
    }
    int status = nr_temporary_file_publish(path, output, names->overwrite, error);
    if (status || (status = nr_file_set_add(&names->results, path, error)) || !damaged)
        return status;
    return nr_fail(error, -EINVAL, "%s is damaged or cut short; the %" PRIu64 " readable frames are in %s",
                   damaged->path, run->frames_read, path);
}

static int transcode(transcoder *run, nr_error *error)
{
    enum { MOST_WAITING = 1 << 20 };
    const nr_video_job *job = run->job;
    const char *mask = job->stream.guides[NR_MASK].path;
    int status = nr_output_check(&job->names, run->report.input, run->report.output, error);
    if (!status)
        status = nr_media_open(&run->media, run->report.input, job->span, error);
    if (!status && mask && nr_is_media(mask)) {
        run->options.guides[NR_MASK].path = NULL;
        status = nr_mask_open(&run->mask, mask, job->span, error);
    }
    if (status)
        return status;
    if (!(run->first_items = av_fifo_alloc2(1, sizeof(nr_media_item), AV_FIFO_FLAG_AUTO_GROW)))
        return nr_fail_memory(error, "the frames");
    av_fifo_auto_grow_limit(run->first_items, MOST_WAITING);
    status = render(run, error);
    return status ? status : publish(run, error);
}

int nr_transcode(nr_video_job *job, const char *input, const char *output, nr_error *error)
{
    transcoder run = {job, job->stream, .report = {input, output, job->json, nr_progress_start(false, 0)}};
    int status = transcode(&run, error);
    nr_report_end(&run.report, status ? error : NULL);

    nr_media_item item;
    while (run.first_items && av_fifo_read(run.first_items, &item, 1) >= 0)
        nr_media_item_free(&item);
    av_fifo_freep2(&run.first_items);
    nr_writer_close(&run.writer);
    nr_temporary_file_discard();
    nr_guides_close(&run.guides);
    nr_mask_close(&run.mask);
    nr_media_close(&run.media);
    return status;
}
