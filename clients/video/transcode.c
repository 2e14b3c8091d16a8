#include "clients/video/transcode.h"

#include "base/file.h"
#include "base/util.h"
#include "clients/common/convert.h"
#include "clients/common/report.h"
#include "clients/video/mask.h"
#include "clients/video/temporary_file.h"
#include "media/guides.h"

#include <inttypes.h>
#include <libavutil/fifo.h>
#include <libavutil/imgutils.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct transcoder {
    nr_video_job *job;
    nr_stream_options options; /* less a mask that is a picture */
    nr_media media;
    nr_mask mask;
    nr_guides guides;
    uint8_t *guide_planes;
    nr_format format;
    nr_writer writer;
    nr_report report;

    /* Items in the order read, which wait for the header or for their frame's result. */
    AVFifo *waiting;
    uint64_t sent;
} transcoder;

static int open_session(transcoder *run, const AVFrame *first, nr_error *error)
{
    nr_video_job *job = run->job;
    nr_picture picture = nr_picture_of(first);
    nr_stream_settings settings = nr_stream_settings_of(&run->options, false);
    nrc_options wanted = NRC_OPTIONS_INIT;
    run->format = picture.format;
    run->format.premultiplied = run->options.premultiplied;
    nr_stream_override_format(&run->options, &run->format);
    nr_request_stream(&wanted, &run->format, picture.size, &settings);
    bool is_first = !job->session;
    int status = nr_open_session(&job->choice, &wanted, &job->session, error);
    if (!status && is_first && !run->options.quiet)
        nr_announce_session(&job->choice, job->session, picture.size);
    return status;
}

static int start(transcoder *run, const AVFrame *first, nr_error *error)
{
    const char *path = run->report.output;
    int status = nr_guides_open(&run->guides, &run->options, nr_picture_of(first).size, -1, error);
    if (status)
        return status;
    if (!(run->guide_planes = malloc(run->guides.bytes + 1)))
        return nr_fail_memory(error, "the guides");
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

static int send_frame(transcoder *run, const AVFrame *picture, nr_error *error)
{
    if (run->sent > 0 && nr_holds_one_picture(run->writer.file->oformat))
        return nr_fail(error, -EINVAL, "%s can hold only one of the frames; name a video, or give a range",
                       run->report.output);
    nr_frame frame = {.colour = nr_picture_of(picture)};
    int status = nr_guides_read(&run->guides, run->sent++, run->guide_planes, &frame, error);
    if (!status && run->mask.media.path)
        status = nr_mask_read(&run->mask, &frame.guides[NR_MASK], error);
    if (status)
        return status;
    nrc_frame request = nr_request_frame(&frame);
    return nr_client_result(nrc_send(run->job->session, &request), error);
}

/* The decoder may still be using a frame's own pixels. */
static int replace_pixels(AVFrame **frame, const void *pixels, nr_error *error)
{
    AVFrame *result = nr_frame_like(*frame, (*frame)->format, (*frame)->width, (*frame)->height);
    if (!result)
        return nr_fail_memory(error, "a frame");
    uint8_t *planes[4];
    int strides[4];
    av_image_fill_arrays(planes, strides, pixels, result->format, result->width, result->height, 1);
    av_image_copy(result->data, result->linesize, (const uint8_t **)planes, strides, result->format,
                  result->width, result->height);
    av_frame_free(frame);
    *frame = result;
    return 0;
}

/* Hands the writer all that is ready. It waits for results while there is no credit, or until the end. */
static int pass_on(transcoder *run, bool to_the_end, nr_error *error)
{
    nrc_session *session = run->job->session;
    nr_item item;
    int status = 0;
    while (!status && av_fifo_peek(run->waiting, &item, 1, 0) >= 0) {
        nrc_result result = NRC_RESULT_INIT;
        if (item.frame &&
            (status = nrc_receive(session, &result, to_the_end || !nrc_buffer(session) ? -1 : 0)))
            return status == -EAGAIN ? 0 : nr_client_result(status, error);
        av_fifo_drain2(run->waiting, 1);
        if (item.frame && !(status = replace_pixels(&item.frame, result.pixels, error)))
            nr_report_frame(&run->report);
        if (status)
            nr_item_free(&item);
        else
            status = nr_writer_put(&run->writer, item, error);
    }
    return status;
}

static int pump(transcoder *run, nr_error *error)
{
    nr_item item;
    int status;
    while ((status = nr_media_read(&run->media, &item, error)) > 0) {
        if (av_fifo_write(run->waiting, &item, 1) < 0) {
            nr_item_free(&item);
            return nr_fail_memory(error, "the packets that come before a frame");
        }
        status = item.frame && run->sent == 0 ? start(run, item.frame, error) : 0;
        if (!status && item.frame)
            status = send_frame(run, item.frame, error);
        if (status || (run->sent > 0 && (status = pass_on(run, false, error))))
            return status;
    }
    if (!status && run->sent == 0)
        return nr_fail(error, -EINVAL, "%s has no frame that can be decoded%s", run->media.path,
                       run->job->span.start ? " in that range" : "");
    if (status || (status = pass_on(run, true, error)))
        return status;
    return nr_writer_finish(&run->writer, error);
}

/* The work is not thrown away, and not passed off as whole either. */
static int publish_damaged(const transcoder *run, nr_error *error)
{
    const char *output = run->report.output, *extension = strrchr(output, '.');
    nr_path path;
    snprintf(path.text, sizeof path.text, "%.*s.partial%s", (int)(extension - output), output, extension);
    int status = nr_temporary_file_publish(path.text, run->job->output.overwrite, error);
    return status ? status
                  : nr_fail(error, -EINVAL,
                            "%s is damaged or cut short; its %" PRIu64 " readable frames are in %s",
                            run->media.path, run->sent, path.text);
}

static int check_output(const nr_video_job *job, const char *input, const char *output, nr_error *error)
{
    struct stat in, out;
    if (stat(output, &out) == 0 && stat(input, &in) == 0 && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        return nr_fail(error, -EINVAL, "%s is the input itself; choose another name", output);
    if (stat(output, &out) == 0 && !S_ISREG(out.st_mode))
        return nr_fail(error, -EINVAL, "%s is not a file; name the file to write", output);
    if (!nr_muxer_for(output))
        return nr_fail(error, -EINVAL, "the name %s does not say what to write; end it in .mp4, .mkv or .png",
                       output);
    return job->output.overwrite ? 0 : nr_check_name_is_free(output, error);
}

static int transcode(transcoder *run, nr_error *error)
{
    enum { MOST_WAITING = 1 << 20 };
    const nr_video_job *job = run->job;
    const char *mask = job->stream.guides[NR_MASK].path;
    int status = check_output(job, run->report.input, run->report.output, error);
    if (!status)
        status = nr_media_open(&run->media, run->report.input, job->span, error);
    if (!status && mask && nr_is_media(mask)) {
        run->options.guides[NR_MASK].path = NULL;
        status = nr_mask_open(&run->mask, mask, job->span, error);
    }
    if (status)
        return status;
    if (!(run->waiting = av_fifo_alloc2(1, sizeof(nr_item), AV_FIFO_FLAG_AUTO_GROW)))
        return nr_fail_memory(error, "the frames");
    av_fifo_auto_grow_limit(run->waiting, MOST_WAITING);
    if ((status = pump(run, error)))
        return status;
    return run->media.damaged ? publish_damaged(run, error)
                              : nr_temporary_file_publish(run->report.output, job->output.overwrite, error);
}

int nr_transcode(nr_video_job *job, const char *input, const char *output, nr_error *error)
{
    transcoder run = {job, job->stream, .report = {input, output, job->json, nr_progress_start(false, 0)}};
    int status = transcode(&run, error);
    nr_report_end(&run.report, status ? error : NULL);

    nr_item item;
    while (run.waiting && av_fifo_read(run.waiting, &item, 1) >= 0)
        nr_item_free(&item);
    av_fifo_freep2(&run.waiting);
    nr_writer_close(&run.writer);
    nr_temporary_file_discard();
    free(run.guide_planes);
    nr_guides_close(&run.guides);
    nr_mask_close(&run.mask);
    nr_media_close(&run.media);
    return status;
}
