#include "clients/web/clip.h"

#include "base/util.h"
#include "clients/video/input/reader.h"
#include "clients/video/page_frames.h"

#include <math.h>

/* A stream that does not say its length is decoded this far to learn it. */
enum { MOST_COUNTED_FRAMES = 250 };

static int open_reader(nr_reader *reader, const char *path, double start, const char *filter, nr_error *error)
{
    const nr_reader_options options = {{(int64_t)(start * AV_TIME_BASE), INT64_MAX},
                                       filter,
                                       {{25, 1}, .holds = ~0U},
                                       NR_MAIN_STREAM,
                                       .is_quiet = true};
    int status = nr_reader_open(reader, path, &options, error);
    return status ? status : nr_reader_start(reader, error);
}

/* Returns 1, or 0 at the end. */
static int read_frame(nr_reader *reader, nr_media_item *item, nr_error *error)
{
    int status;
    while ((status = nr_reader_read(reader, item, error)) > 0 && !item->frame)
        nr_media_item_free(item);
    return status;
}

/* By the duration where it is known, since a variable rate makes the number of frames say nothing of it. */
static double count_frames(nr_reader *reader)
{
    const AVStream *stream = reader->media.stream;
    if (!nr_reader_moves(reader) || !reader->has_several)
        return 1;
    if (reader->is_stills)
        return reader->stills.page_count;
    double count = stream->duration > 0
                       ? round((double)stream->duration * av_q2d(stream->time_base) * av_q2d(reader->rate))
                       : (double)nr_reader_expected_frames(reader);
    if (count > 1)
        return count;
    nr_media_item item;
    for (count = 0; count < MOST_COUNTED_FRAMES && read_frame(reader, &item, NULL) > 0; count++)
        nr_media_item_free(&item);
    return count;
}

int nr_clip_measure(const char *path, nr_clip_shape *shape, nr_error *error)
{
    nr_reader reader;
    int status = open_reader(&reader, path, 0, NULL, error);
    if (!status) {
        const AVFrame *first = reader.first;
        const nr_picture picture = nr_picture_with_origin(first);
        const AVRational aspect = first->sample_aspect_ratio;
        *shape = (nr_clip_shape){picture.size,
                                 aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1,
                                 fmax((double)first->pts * av_q2d(reader.time_base), 0),
                                 av_q2d(reader.rate),
                                 (uint32_t)fmax(fmin(count_frames(&reader), INT32_MAX), 1),
                                 picture.format.transfer != NR_SDR};
    }
    nr_reader_close(&reader);
    return status;
}

int nr_check_interruption(nr_interruption interruption, nr_error *error)
{
    return *interruption.newest == interruption.own
               ? 0
               : nr_fail(error, -ECANCELED, "a newer request for a preview has taken this one's place");
}

nr_picture nr_clip_picture(const AVFrame *frame, void *floats)
{
    const nr_picture picture = nr_picture_with_origin(frame);
    if (!floats)
        return picture;
    nr_interleave_floats(frame, floats);
    return nr_picture_packed(&picture.format, picture.size, floats);
}

void nr_clip_clear(nr_clip *clip)
{
    while (clip->count > 0)
        av_frame_free(&clip->frames[--clip->count]);
}

static void append(nr_clip *clip, AVFrame *frame)
{
    if (clip->count == NR_COUNT(clip->frames)) {
        av_frame_free(&clip->frames[0]);
        memmove(clip->frames, clip->frames + 1, --clip->count * sizeof(AVFrame *));
    }
    clip->frames[clip->count++] = frame;
}

/* Reads from `start` seconds on, and keeps the last frames up to the wanted one. An animation's frames may
 * each have their own delay, so those are counted rather than timed. */
static int read_from(nr_clip *clip, const char *path, const nr_clip_shape *shape, uint32_t frame,
                     double start, nr_interruption interruption, nr_error *error)
{
    nr_reader reader;
    int status = open_reader(&reader, path, start, NULL, error);
    if (start > 0 && reader.is_stills) {
        nr_reader_close(&reader);
        status = open_reader(&reader, path, start = 0, NULL, error);
    }
    for (bool is_last = false;
         !status && !is_last && !(status = nr_check_interruption(interruption, error));) {
        nr_media_item item;
        if ((status = read_frame(&reader, &item, error)) <= 0)
            break;
        status = 0;
        double seconds = start + (double)item.frame->pts * av_q2d(reader.time_base) - shape->start;
        double place = reader.is_stills ? (double)item.number : round(seconds * shape->rate);
        is_last = place >= frame;
        if (place <= frame || (start == 0 && clip->count == 0)) {
            clip->last_index = start > 0 ? frame : (uint32_t)item.number;
            append(clip, item.frame);
        } else {
            nr_media_item_free(&item);
        }
    }
    nr_reader_close(&reader);
    return status;
}

int nr_clip_read(nr_clip *clip, const char *path, const nr_clip_shape *shape, uint32_t frame,
                 nr_interruption interruption, nr_error *error)
{
    nr_clip_clear(clip);
    int status;
    /* No frame may lie in that span, where the rate varies or the sound outlasts the picture. */
    for (uint64_t before = NR_MOST_HISTORY;; before *= 16) {
        double start = frame > before ? shape->start + ((double)(frame - before) - 0.5) / shape->rate : 0;
        status = read_from(clip, path, shape, frame, start, interruption, error);
        if (start == 0 || clip->count > 0 || (status && status != -EINVAL))
            break;
    }
    if (status)
        nr_clip_clear(clip);
    return status;
}

static void put_planes(FILE *to, const AVFrame *frame)
{
    fputs("FRAME\n", to);
    for (int plane = 0; plane < 3; plane++)
        for (ptrdiff_t y = 0; y < frame->height; y++)
            fwrite(frame->data[plane] + y * frame->linesize[plane], 1, (size_t)frame->width, to);
}

int nr_clip_write_noisy(const char *path, const char *noisy, nr_error *error)
{
    static const char noise[] = "format=gbrp,noise=alls=28:allf=t,format=yuv444p";
    /* This also loads the filters' library. */
    if (nr_filter_check(noise, error))
        return -EIO;
    FILE *to = fopen(noisy, "wxe");
    if (!to)
        return nr_fail_errno(error, "cannot write %s", noisy);
    nr_reader reader;
    int status = open_reader(&reader, path, 0, noise, error);
    if (!status)
        fprintf(to, "YUV4MPEG2 W%d H%d F%d:%d Ip A1:1 C444\n", reader.first->width, reader.first->height,
                reader.rate.num, reader.rate.den);
    for (nr_media_item item; !status && (status = read_frame(&reader, &item, error)) > 0; status = 0) {
        put_planes(to, item.frame);
        nr_media_item_free(&item);
    }
    nr_reader_close(&reader);
    bool has_failed = ferror(to);
    return (fclose(to) != 0 || has_failed) && !status ? nr_fail_errno(error, "cannot write %s", noisy)
                                                      : status;
}
