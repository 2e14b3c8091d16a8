#include "media/pump.h"

#include "base/util.h"
#include "media/progress.h"
#include "media/source.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXAMPLE "ffmpeg -i IN -f yuv4mpegpipe - | ... | ffmpeg -i - OUT"

enum { SLOTS = 4 };

/* A slot goes round the three stages in order. The last one to go round holds the end, or a failure. */
typedef enum stage { READING, RENDERING, WRITING, STAGES } stage;

typedef struct slot {
    uint8_t *in, *out;
    nr_frame frame;
    nr_y4m_line prefix;
    atomic_int status; /* 1 for a frame, 0 for the end, or negative with `error` */
    nr_error error;
} slot;

typedef struct pump {
    const nr_renderer *renderer;
    nr_pipelining pipelining;
    nr_source source;
    slot slots[SLOTS];
    int waiting[STAGES]; /* semaphores that count the slots ready for each stage, and can be polled */
    int stop;
} pump;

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

/* Waits for a slot. Returns false if `alarm` has one of `events`, or an error, first. */
static bool take_slot(const pump *all, stage which, int alarm, short events)
{
    struct pollfd waits[] = {{.fd = all->waiting[which], .events = POLLIN}, {.fd = alarm, .events = events}};
    while (poll(waits, 2, -1) < 0 && errno == EINTR)
        continue;
    eventfd_t one;
    return waits[0].revents && eventfd_read(all->waiting[which], &one) == 0;
}

static void pass_on(const pump *all, stage from, slot *done, int status)
{
    done->status = status;
    eventfd_write(all->waiting[(from + 1) % STAGES], 1);
}

static void *read_frames(void *argument)
{
    pump *all = argument;
    int status = 1;
    for (size_t i = 0; status > 0 && take_slot(all, READING, all->stop, POLLIN); i++) {
        slot *next = &all->slots[i % SLOTS];
        if ((status = next->status) > 0)
            status = nr_source_read(&all->source, next->in, &next->frame, &next->prefix, &next->error);
        pass_on(all, READING, next, status);
    }
    return NULL;
}

static nr_picture output_of(const pump *all, const slot *each)
{
    return nr_picture_packed(&all->source.format, all->source.video.header.size, each->out);
}

/* Returns false once nothing more will come. */
static bool submit(pump *all, slot *next)
{
    nr_picture output = output_of(all, next);
    int failure = next->status > 0
                      ? all->renderer->submit(all->renderer->context, &next->frame, &output, &next->error)
                      : 0;
    if (failure)
        next->status = failure;
    return next->status > 0;
}

static int collect(pump *all, slot *oldest)
{
    if (oldest->status <= 0 || !all->renderer->collect)
        return oldest->status;
    nr_picture output = output_of(all, oldest);
    int failure = all->renderer->collect(all->renderer->context, &output, &oldest->error);
    return failure ? failure : 1;
}

static bool has_slot(const pump *all, stage which)
{
    return poll(&(struct pollfd){.fd = all->waiting[which], .events = POLLIN}, 1, 0) > 0;
}

static void *render_frames(void *argument)
{
    pump *all = argument;
    bool more = true;
    for (size_t submitted = 0, collected = 0;;) {
        bool room = more && submitted - collected < all->pipelining.depth;
        /* A renderer whose `collect` waits is first given all the work that it can take. */
        bool feed_first = room && all->pipelining.descriptor < 0 && has_slot(all, RENDERING);
        int status =
            collected < submitted && !feed_first ? collect(all, &all->slots[collected % SLOTS]) : -EAGAIN;
        if (status != -EAGAIN) {
            pass_on(all, RENDERING, &all->slots[collected++ % SLOTS], status);
            if (status <= 0)
                return NULL;
            continue;
        }
        struct pollfd waits[] = {
            {.fd = all->stop, .events = POLLIN},
            {.fd = room ? all->waiting[RENDERING] : -1, .events = POLLIN},
            {.fd = collected < submitted ? all->pipelining.descriptor : -1, .events = POLLIN}};
        poll(waits, NR_COUNT(waits), -1);
        if (waits[0].revents)
            return NULL;
        if (waits[1].revents && take_slot(all, RENDERING, -1, 0))
            more = submit(all, &all->slots[submitted++ % SLOTS]);
    }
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

static int write_frames(pump *all, nr_progress *progress, nr_error *error)
{
    /* Watching stdout shows at once that its reader has left, however long the next frame takes. */
    for (size_t i = 0; take_slot(all, WRITING, STDOUT_FILENO, 0); i++) {
        slot *next = &all->slots[i % SLOTS];
        int status = next->status;
        if (status <= 0) {
            *error = next->error;
            return status;
        }
        status = write_output(&next->prefix, next->out, all->source.video.frame_bytes, error);
        if (status)
            return status;
        nr_progress_advance(progress);
        pass_on(all, WRITING, next, 1);
    }
    return output_failed(-EPIPE, error);
}

static uint64_t expected_frames(const nr_video *video)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
        return video->header.length;
    return (uint64_t)status.st_size / (video->frame_bytes + (video->is_y4m ? sizeof NR_Y4M_FRAME : 0));
}

static int run_threads(pump *all, nr_error *error)
{
    void *(*const bodies[])(void *) = {read_frames, render_frames};
    nr_progress progress =
        nr_progress_start(!all->source.options->quiet, expected_frames(&all->source.video));
    pthread_t threads[NR_COUNT(bodies)];
    size_t started = 0;
    int status = 0;
    while (started < NR_COUNT(bodies) &&
           (status = pthread_create(&threads[started], NULL, bodies[started], all)) == 0)
        started++;
    status = status ? nr_fail(error, -status, "cannot start a thread: %s", strerror(status))
                    : write_frames(all, &progress, error);
    nr_progress_finish(&progress);

    eventfd_write(all->stop, 1);
    if (status && all->renderer->cancel)
        all->renderer->cancel(all->renderer->context);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return status;
}

static void give_notices(const pump *all)
{
    static const char *const matrices[] = {"BT.601", "BT.709", "BT.2020"};
    const nr_stream_options *options = all->source.options;
    const nr_format *format = &all->source.format;
    if (!options->quiet && nr_format_planes(format) > 1 && options->matrix == NR_NOT_GIVEN)
        all->renderer->notice("Y4M names no colour matrix, so taking %s for %u lines; --matrix overrides",
                              matrices[format->matrix], all->source.video.header.size.height);
    if (options->guides[NR_DEPTH].path && options->reprojection.depth_mode == NR_DEPTH_UNUSED)
        all->renderer->notice("warning: --depth has no effect without --depth-mode closest-depth");
    if (options->jitter && options->settings.motion == NR_MOTION_AUTO)
        all->renderer->notice("warning: --jitter has no effect with estimated motion, which includes it");
    if (options->guides[NR_MASK].path && nr_stream_controls(options).auto_mask)
        all->renderer->notice("warning: --auto-mask has no effect with --mask");
}

static int prepare(pump *all, nr_standard_input *in, const nr_stream_options *options, nr_error *error)
{
    for (stage which = 0; which < STAGES; which++)
        if ((all->waiting[which] = eventfd(which == READING ? SLOTS : 0, EFD_SEMAPHORE | EFD_CLOEXEC)) < 0)
            return nr_fail_errno(error, "cannot set up the pipeline");
    if ((in->descriptor.stop = all->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return nr_fail_errno(error, "cannot set up the pipeline");

    const nr_video *video = &all->source.video;
    int status = nr_source_open(&all->source, options, &in->input, all->stop, error);
    if (status)
        return status;
    for (slot *each = all->slots; each < all->slots + SLOTS; each++) {
        each->status = 1;
        if (!(each->in = malloc(all->source.buffer_bytes)) || !(each->out = malloc(video->frame_bytes)))
            return nr_fail_memory(error, "the frames");
    }
    status = all->renderer->start(all->renderer->context, &all->source.format, video->header.size,
                                  &all->pipelining, error);
    if (status)
        return status;
    give_notices(all);
    nr_y4m_line header = nr_video_header(video);
    return write_output(&header, NULL, 0, error);
}

int nr_pump(nr_standard_input *in, const nr_stream_options *options, const nr_renderer *renderer,
            nr_error *error)
{
    pump all = {.renderer = renderer, .pipelining = {1, -1}, .waiting = {-1, -1, -1}, .stop = -1};
    int status = prepare(&all, in, options, error);
    if (!status)
        status = run_threads(&all, error);

    nr_source_close(&all.source);
    for (slot *each = all.slots; each < all.slots + SLOTS; each++) {
        free(each->in);
        free(each->out);
    }
    for (stage which = 0; which < STAGES; which++)
        close(all.waiting[which]);
    close(all.stop);
    in->descriptor.stop = -1;
    return status;
}
