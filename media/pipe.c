#include "media/pipe.h"

#include "base/pages.h"
#include "base/program.h"
#include "base/util.h"
#include "media/progress.h"
#include "media/source.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXAMPLE "ffmpeg -i IN -f yuv4mpegpipe - | ... | ffmpeg -i - OUT"

enum { MOST_SLOTS = 4, FEWEST_SLOTS = 2, CACHE_LINE = 64 };

/* There are fewer slots where the pictures between frames would take more than this. */
enum { BETWEEN_BYTES = 96 << 20 };

typedef struct slot {
    uint8_t *in, *out, *between;
    nr_y4m_line prefix;
    nr_step step;
} slot;

typedef struct pipe_run {
    nr_source source;
    nr_cadence cadence;
    slot slots[MOST_SLOTS];
    uint32_t slot_count;
    uint8_t *memory; /* of all slots */
    size_t memory_bytes;
    nr_progress progress;
    int stop; /* ends the reads */
} pipe_run;

static int check_end(int fd, const char *name, int useless_mode, nr_error *error)
{
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == useless_mode)
        return nr_fail(error, -EINVAL, "%s is closed; use it in a pipe, as in " EXAMPLE, name);
    if (isatty(fd))
        return nr_fail(error, -EINVAL, "%s is a terminal; use it in a pipe, as in " EXAMPLE, name);
    nr_enlarge_pipe(fd);
    return 0;
}

int nr_standard_streams_open(nr_standard_input *in, nr_error *error)
{
    *in = (nr_standard_input){{STDIN_FILENO, -1}, {.read = nr_read_descriptor, .source = &in->descriptor}};
    if (check_end(STDIN_FILENO, "standard input", O_WRONLY, error))
        return -EINVAL;
    return check_end(STDOUT_FILENO, "standard output", O_RDONLY, error);
}

static int read_frame(void *context, nr_item *item, nr_error *error)
{
    pipe_run *all = context;
    const int64_t number = (int64_t)all->source.video.frames_read;
    slot *next = item->data = &all->slots[number % all->slot_count];
    item->output = nr_picture_packed(&all->source.format, all->source.video.header.size, next->out);
    int status = nr_source_read(&all->source, next->in, &item->frame, &next->prefix, error);
    next->step = nr_cadence_step(&all->cadence, number - 1, number);
    item->frame.between = next->step.between;
    item->frame.between.pictures = next->between;
    return status;
}

static void stop_reading(void *context)
{
    eventfd_write(((pipe_run *)context)->stop, 1);
}

static int output_failed(int status, nr_error *error)
{
    if (status == -EPIPE || status == -ECONNRESET)
        return nr_fail(error, status, "the program reading the output has quit");
    return nr_fail(error, status, "cannot write the output: %s", strerror(-status));
}

static int write_output(const nr_y4m_line *line, const uint8_t *pixels, size_t bytes, nr_error *error)
{
    int status = nr_write_all(STDOUT_FILENO, line->text, strlen(line->text));
    if (!status)
        status = nr_write_all(STDOUT_FILENO, pixels, bytes);
    return status ? output_failed(status, error) : 0;
}

static int write_frame(void *context, nr_item *item, nr_error *error)
{
    pipe_run *all = context;
    const slot *done = item->data;
    const size_t bytes = all->source.video.frame_bytes;
    for (uint64_t i = 0; i < done->step.count; i++) {
        int made = nr_step_picture(&done->step, i);
        int status = write_output(&done->prefix,
                                  made == NR_OWN_PICTURE ? done->out : done->between + (size_t)made * bytes,
                                  bytes, error);
        if (status)
            return status;
        nr_progress_advance(&all->progress);
    }
    return 0;
}

static uint64_t expected_frames(const nr_video *video)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
        return video->header.length;
    return (uint64_t)status.st_size / (video->frame_bytes + (video->is_y4m ? sizeof NR_Y4M_FRAME : 0));
}

static void give_notices(const pipe_run *all)
{
    static const char *const matrices[] = {"BT.601", "BT.709", "BT.2020"};
    const nr_stream_options *options = all->source.options;
    const nr_format *format = &all->source.format;
    if (!options->quiet && nr_format_planes(format) > 1 && options->matrix == NR_NOT_GIVEN)
        nr_say("Y4M names no colour matrix, so taking %s for %u lines; --matrix overrides",
               matrices[format->matrix], all->source.video.header.size.height);
    if (options->guides[NR_DEPTH].path && options->reprojection.depth_mode == NR_DEPTH_UNUSED)
        nr_say("warning: --depth has no effect without --depth-mode closest-depth");
    if (options->jitter && nr_stream_settings_of(options, false).motion == NR_MOTION_AUTO)
        nr_say("warning: --jitter has no effect with estimated motion, which includes it");
    if (options->guides[NR_MASK].path && nr_stream_controls(options).auto_mask &&
        !nr_stream_settings_of(options, false).mask_is_skin)
        nr_say("warning: --auto-mask has no effect with --mask");
}

static int open_source(pipe_run *all, nr_standard_input *in, const nr_stream_options *options,
                       nr_error *error)
{
    if ((in->descriptor.stop = all->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return nr_fail_errno(error, "cannot set up the pipeline");
    return nr_source_open(&all->source, options, &in->input, all->stop, error);
}

static int open_cadence(pipe_run *all, nr_error *error)
{
    const nr_stream_options *options = all->source.options;
    const nr_cadence_options wanted = nr_stream_cadence(options);
    const nr_y4m_header *header = &all->source.video.header;
    if (nr_changes_cadence(&wanted) && header->interlacing && strchr("tbm", header->interlacing))
        return nr_fail(error, -EINVAL,
                       "no frames can be made between interlaced ones; give ffmpeg -vf bwdif, "
                       "or -vf setfield=prog if they are only marked so");
    nr_clock clock = {options->input_rate.numerator ? options->input_rate : header->rate};
    return nr_cadence_open(&all->cadence, &wanted, clock, error);
}

static int make_slots(pipe_run *all, nr_error *error)
{
    const size_t frame_bytes = all->source.video.frame_bytes;
    const size_t in_bytes = nr_round_up(all->source.buffer_bytes, CACHE_LINE);
    const size_t out_bytes = nr_round_up(frame_bytes, CACHE_LINE);
    const size_t between_bytes = nr_round_up((all->cadence.interpolate - 1) * frame_bytes, CACHE_LINE);
    const size_t slot_bytes = in_bytes + out_bytes + between_bytes;
    all->slot_count = MOST_SLOTS;
    while (all->slot_count > FEWEST_SLOTS && all->slot_count * between_bytes > BETWEEN_BYTES)
        all->slot_count--;
    all->source.guides.ring = all->slot_count;
    all->memory_bytes = all->slot_count * slot_bytes;
    if (!(all->memory = nr_pages_allocate(all->memory_bytes)))
        return nr_fail_memory(error, "the frames");
    for (size_t i = 0; i < all->slot_count; i++) {
        uint8_t *start = all->memory + i * slot_bytes;
        all->slots[i] = (slot){start, start + in_bytes, start + in_bytes + out_bytes};
    }
    return 0;
}

static int pipe_frames(pipe_run *all, nr_renderer renderer, nr_error *error)
{
    give_notices(all);
    if (renderer.borrow)
        renderer.borrow(renderer.context, all->memory, all->memory_bytes);
    nr_video output = all->source.video;
    output.header.rate = all->cadence.rate;
    nr_y4m_line header = nr_video_header(&output);
    int status = write_output(&header, NULL, 0, error);
    if (status)
        return status;
    const int64_t last = (int64_t)expected_frames(&all->source.video) - 1;
    all->progress = nr_progress_start(!all->source.options->quiet, nr_cadence_count(&all->cadence, last));
    status = nr_pipeline_run(&(nr_pipeline){all, renderer, all->slot_count, read_frame, write_frame,
                                            .interrupt = stop_reading, .watches_stdout = true},
                             error);
    nr_progress_finish(&all->progress);
    return status;
}

int nr_pipe_run(nr_standard_input *in, const nr_stream_options *options, nr_renderer_maker *make,
                void *context, nr_error *error)
{
    pipe_run all = {0};
    nr_renderer renderer = {0};
    int status = open_source(&all, in, options, error);
    if (!status)
        status = open_cadence(&all, error);
    if (!status)
        status = make_slots(&all, error);
    if (!status)
        status = make(context, &all.source.format, all.source.video.header.size, all.cadence.interpolate,
                      &renderer, error);
    if (!status)
        status = pipe_frames(&all, renderer, error);

    if (renderer.give_back)
        renderer.give_back(renderer.context);
    nr_source_close(&all.source);
    nr_pages_free(all.memory);
    close(all.stop);
    in->descriptor.stop = -1;
    return status;
}
