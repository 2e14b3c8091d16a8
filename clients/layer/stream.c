#include "clients/layer/stream.h"

#include "base/util.h"
#include "clients/layer/handover.h"
#include "clients/layer/log.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The game's own drawing does not count against the deadline, up to this many seconds. */
#define LONGEST_DRAWING 1.0

/* A server's first frame loads kernels, so its lateness is not worth a word for this many seconds. */
#define WARMING_UP 2.0

/* A slow server gets frames that nobody waits for, until one takes less than this share of the deadline. It
 * may share the game's GPU, so it then rests some times as long as it worked. */
#define RECOVERED_SHARE 0.8
#define REST_FACTOR 4
#define LONGEST_REST 5.0

#define OWN_FRAMES ", so the game shows its own frames"

typedef enum stream_state {
    OPENING,
    STOPPED,
    IDLE,
    DRAWING, /* a frame has been taken, but the game's own work on it goes on */
    RENDERING,
    RENDERED,
} stream_state;

struct nr_stream {
    const nr_device *device;
    nr_image_format format;
    double deadline, opened_at;
    bool runs_behind, has_thread;
    int socket, taken_event, copied_event;
    pthread_t thread;
    uint64_t session;
    nr_export exported; /* it is offered to each session */

    /* In IDLE and RENDERED these two are the game's, under the lock. Otherwise they are the thread's. */
    nr_copies copies;
    nr_handover *handover;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    stream_state state;
    bool is_closing, is_slow, has_shown, shows_result;
    uint32_t slow_results; /* in a row */
    uint64_t presents, taken_present, late;
    double taken_at, drawn_at, rest_until;
    double excused; /* of this present's time: the wait for the game's own drawing */
    double added_ms;
};

/* The stream's thread */

static void enter(nr_stream *stream, stream_state state)
{
    pthread_mutex_lock(&stream->lock);
    stream->state = state;
    if (state == IDLE) {
        stream->is_slow = false;
        stream->slow_results = 0;
        stream->rest_until = 0;
    }
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->changed);
}

static void stop(nr_stream *stream)
{
    enter(stream, STOPPED);
    nr_copies_wait(&stream->copies, NR_PUT_BACK);
    nr_handover_close(stream->handover);
    stream->handover = NULL;
}

static void stop_for_lack_of_memory(nr_stream *stream)
{
    NR_SAY_ONCE("the layer cannot get memory for its frames" OWN_FRAMES);
    stop(stream);
}

static bool is_in(nr_stream *stream, stream_state state)
{
    pthread_mutex_lock(&stream->lock);
    bool is = stream->state == state;
    pthread_mutex_unlock(&stream->lock);
    return is;
}

/* The request goes ahead, and reaches the server while the frame is being copied. */
static void send_frame(nr_stream *stream)
{
    nr_copies_wait(&stream->copies, NR_DRAWN);
    pthread_mutex_lock(&stream->lock);
    stream->state = RENDERING;
    stream->drawn_at = nr_now();
    nr_play_message frame = {.session = stream->session, .late = stream->late, .added_ms = stream->added_ms};
    pthread_mutex_unlock(&stream->lock);

    eventfd_read(stream->copied_event, &(eventfd_t){0});
    nr_play_send(stream->socket, NR_PLAY_FRAME, frame, stream->copied_event);

    /* The last result's copy must have ended too, before another result can overwrite it. */
    if (nr_copies_wait(&stream->copies, NR_PUT_BACK))
        nr_handover_send(stream->handover);
    else
        stop(stream);
    eventfd_write(stream->copied_event, 1);
}

static void take_picture(nr_stream *stream, const nr_play_message *picture)
{
    if (!nr_handover_receive(stream->handover, picture)) {
        stop_for_lack_of_memory(stream);
        return;
    }
    pthread_mutex_lock(&stream->lock);
    double now = nr_now(), took = now - stream->drawn_at;
    stream->is_slow &= took >= RECOVERED_SHARE * stream->deadline;
    stream->slow_results = stream->is_slow ? stream->slow_results + 1 : 0;
    stream->rest_until = stream->slow_results > 1 ? now + NR_MIN(REST_FACTOR * took, LONGEST_REST) : 0;
    pthread_mutex_unlock(&stream->lock);
    enter(stream, RENDERED);
}

static void start_session(nr_stream *stream, const nr_play_message *ready, int descriptor)
{
    stream->session = ready->session;
    if ((stream->handover =
             nr_handover_open(stream->device, &stream->format, &stream->exported, ready, descriptor)))
        enter(stream, IDLE);
    else
        stop_for_lack_of_memory(stream);
}

static bool take_message(nr_stream *stream)
{
    nr_play_message message;
    int descriptor;
    bool is_there = nr_play_receive(stream->socket, &message, &descriptor);
    if (is_there && message.header.type == NR_PLAY_READY && !stream->handover)
        start_session(stream, &message, descriptor);
    else if (is_there && message.header.type == NR_PLAY_PICTURE && is_in(stream, RENDERING))
        take_picture(stream, &message);
    else if (is_there)
        stop(stream);
    if (descriptor >= 0)
        close(descriptor);
    return is_there;
}

static void *run_thread(void *context)
{
    nr_stream *stream = context;
    for (bool is_there = true; is_there;) {
        struct pollfd events[] = {{stream->taken_event, POLLIN}, {stream->socket, POLLIN}};
        poll(events, NR_COUNT(events), -1);
        if (events[0].revents && !eventfd_read(stream->taken_event, &(eventfd_t){0}) &&
            is_in(stream, DRAWING))
            send_frame(stream);
        if (events[1].revents)
            is_there = take_message(stream);
    }
    pthread_mutex_lock(&stream->lock);
    if (!stream->is_closing)
        NR_SAY_ONCE("nr-client play has ended" OWN_FRAMES);
    pthread_mutex_unlock(&stream->lock);
    stop(stream);
    return NULL;
}

/* Opening and closing */

/* The game's signals must go to its own threads. Returns an errno value. */
static int start_thread(nr_stream *stream)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&stream->thread, NULL, run_thread, stream);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    stream->has_thread = !failure;
    if (!failure)
        pthread_setname_np(stream->thread, "nr-layer");
    return failure;
}

static bool send_open(nr_stream *stream)
{
    int descriptor = nr_export_open(&stream->exported, stream->device, &stream->format);
    const nr_play_message open = {.format = stream->format.sent, .exported = stream->exported.described};
    bool is_sent = nr_play_send(stream->socket, NR_PLAY_OPEN, open, descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return is_sent;
}

static int start(nr_stream *stream, uint32_t family)
{
    const VkExtent2D size = {stream->format.sent.width, stream->format.sent.height};
    const char *path = secure_getenv(NR_PLAY_SOCKET);
    if ((stream->socket = nr_play_connect(path ? path : "")) < 0)
        return -stream->socket;
    if (!nr_copies_open(&stream->copies, stream->device, family, size))
        return ENOMEM;
    if (nr_may_widen(&stream->format) &&
        nr_widening_open(&stream->copies.widening, stream->device, family, size))
        stream->format = nr_widened(stream->format);
    if (!send_open(stream) || (stream->taken_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        (stream->copied_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return errno;
    return start_thread(stream);
}

static void make_lock(nr_stream *stream)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&stream->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&stream->lock, NULL);
}

nr_stream *nr_stream_open(const nr_device *device, const nr_image_format *format, uint32_t family)
{
    const char *deadline = secure_getenv(NR_PLAY_DEADLINE), *behind = secure_getenv(NR_PLAY_BEHIND);
    nr_stream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (nr_stream){device,
                              *format,
                              (double)(deadline ? strtol(deadline, NULL, 10) : NR_USUAL_DEADLINE_MS) / 1e3,
                              nr_now(),
                              behind && strcmp(behind, "1") == 0,
                              .taken_event = -1,
                              .copied_event = -1,
                              .added_ms = -1};
        make_lock(stream);
    }
    int failure = stream ? start(stream, family) : ENOMEM;
    if (!failure)
        return stream;
    NR_SAY_ONCE("the layer cannot reach nr-client play (%s)" OWN_FRAMES, strerror(failure));
    nr_stream_close(stream);
    return NULL;
}

void nr_stream_close(nr_stream *stream)
{
    if (!stream)
        return;
    if (stream->has_thread) {
        pthread_mutex_lock(&stream->lock);
        stream->is_closing = true;
        pthread_mutex_unlock(&stream->lock);
        shutdown(stream->socket, SHUT_RDWR);
        pthread_join(stream->thread, NULL);
    }
    nr_copies_close(&stream->copies);
    nr_export_close(&stream->exported, stream->device);
    if (stream->socket >= 0)
        close(stream->socket);
    if (stream->taken_event >= 0)
        close(stream->taken_event);
    if (stream->copied_event >= 0)
        close(stream->copied_event);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

/* The game's thread, with the lock held */

static void wait_until(nr_stream *stream, double time)
{
    const struct timespec until = {(time_t)time, (long)((time - (double)(time_t)time) * 1e9)};
    pthread_cond_timedwait(&stream->changed, &stream->lock, &until);
}

/* Waits for the session or for the frame in flight, up to the deadline. */
static void await_server(nr_stream *stream, const nr_present *present)
{
    while (!stream->is_slow) {
        double now = nr_now(), drawn_at = stream->state == DRAWING ? now : stream->drawn_at;
        double drawing = drawn_at - NR_MAX(present->began, stream->taken_at);
        stream->excused = NR_MAX(NR_MIN(drawing, LONGEST_DRAWING), 0);
        if (stream->state != OPENING && stream->state != DRAWING && stream->state != RENDERING)
            return;
        double until = present->began + stream->excused + stream->deadline;
        if (now < until)
            wait_until(stream, until);
        else
            stream->is_slow = true;
    }
}

/* After a failure the steps in flight are unknown, so none may follow. */
static void give_up(nr_stream *stream)
{
    NR_SAY_ONCE("the device refuses the layer's copies" OWN_FRAMES);
    stream->state = STOPPED;
    stream->is_closing = true;
    shutdown(stream->socket, SHUT_RDWR);
}

static void show_result(nr_stream *stream, nr_present *present, VkImage image)
{
    if (nr_copies_put_back(&stream->copies, present, image, nr_handover_out(stream->handover)))
        stream->has_shown = stream->shows_result = true;
    else
        give_up(stream);
}

static void take_frame(nr_stream *stream, nr_present *present, VkImage image)
{
    bool has_result = stream->state == RENDERED && stream->taken_present + 1 == stream->presents;
    bool shows_last = stream->runs_behind && has_result;
    stream->is_slow &= !shows_last;
    if (stream->is_slow && nr_now() < stream->rest_until)
        return;
    if (!nr_copies_take(&stream->copies, present, image, nr_handover_in(stream->handover))) {
        give_up(stream);
        return;
    }
    stream->state = DRAWING;
    stream->taken_present = stream->presents;
    stream->taken_at = nr_now();
    if (shows_last)
        show_result(stream, present, image);
}

void nr_stream_begin(nr_stream *stream, nr_present *present, VkImage image)
{
    pthread_mutex_lock(&stream->lock);
    stream->presents++;
    stream->shows_result = false;
    stream->excused = 0;
    if (stream->state == OPENING || stream->runs_behind)
        await_server(stream, present);
    if (present->family != stream->copies.family)
        NR_SAY_ONCE("a swapchain has moved to another family of queues" OWN_FRAMES);
    else if (stream->state == IDLE || stream->state == RENDERED)
        take_frame(stream, present, image);
    bool has_taken = stream->taken_present == stream->presents;
    pthread_mutex_unlock(&stream->lock);
    if (has_taken)
        eventfd_write(stream->taken_event, 1);
}

void nr_stream_end(nr_stream *stream, nr_present *present, VkImage image)
{
    pthread_mutex_lock(&stream->lock);
    if (!stream->runs_behind && stream->taken_present == stream->presents) {
        await_server(stream, present);
        if (stream->state == RENDERED)
            show_result(stream, present, image);
    }
    double now = nr_now();
    stream->added_ms = 1e3 * (now - present->began - stream->excused);
    bool is_late = stream->is_slow && stream->state != STOPPED && !stream->shows_result;
    bool is_warm = stream->has_shown || now - stream->opened_at > WARMING_UP;
    stream->late += is_late;
    pthread_mutex_unlock(&stream->lock);
    if (is_late && is_warm)
        NR_SAY_ONCE("a frame has missed the deadline of %.0f ms. The game shows its own frames whenever the "
                    "server is that slow; a lower --processing-scale or a longer --deadline helps",
                    1e3 * stream->deadline);
}
