/* One swapchain's session. The layer writes frames straight into memory that the server has too, so only
 * messages pass through here. */
#include "base/util.h"
#include "clients/cli/play_game.h"
#include "clients/lib/session.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

/* Seconds from a failure to the next try, which double with each one. */
#define FIRST_RETRY 0.25
#define LONGEST_RETRY 4.0

enum { HIGHEST_PAPER_WHITE = 10000 };

typedef struct relay {
    nr_game *game;
    nr_window window;
    nrc_gpu_memory exported; /* by the layer */
    uint64_t exported_out;
    nrc_session *session;
    const uint8_t *memory; /* what the layer has mapped */
    uint64_t number;       /* of the session */
    uint32_t index;
    uint64_t adjustments;           /* the game's, as of the last frame */
    double retry_at, retry_seconds; /* the first is 0 unless a try is due */

    /* For a session with no shared memory, as over TCP: a frame, and then a result. */
    uint8_t *own_memory;
    size_t own_bytes;
} relay;

void nr_tell_failure(nr_game *game, const nr_error *error)
{
    pthread_mutex_lock(&game->lock);
    if (!game->has_told_failure)
        nr_say("%s; the game shows its own frames for now", error->message);
    game->has_told_failure = true;
    pthread_mutex_unlock(&game->lock);
}

static void set_rendered(relay *run, bool is_rendered)
{
    pthread_mutex_lock(&run->game->lock);
    run->window.is_rendered = is_rendered;
    pthread_mutex_unlock(&run->game->lock);
}

static void stop_layer(relay *run)
{
    set_rendered(run, false);
    nr_play_send(run->window.socket, NR_PLAY_STOP, (nr_play_message){0}, -1);
}

static void close_session(relay *run)
{
    nrc_close(run->session);
    if (run->own_memory)
        munmap(run->own_memory, run->own_bytes);
    run->session = NULL;
    run->own_memory = NULL;
}

static void fail(relay *run, const nr_error *error)
{
    nr_tell_failure(run->game, error);
    stop_layer(run);
    close_session(run);
    run->retry_at = nr_now() + run->retry_seconds;
    run->retry_seconds = NR_MIN(2 * run->retry_seconds, LONGEST_RETRY);
}

static uint8_t *next_frame(relay *run)
{
    return run->own_memory ? run->own_memory : nrc_buffer(run->session);
}

static uint64_t offset_of(const relay *run, const uint8_t *place)
{
    return (uint64_t)(place - run->memory);
}

/* Returns its descriptor, or a negative errno value. */
static int make_own_memory(relay *run, nr_error *error)
{
    run->own_bytes = 2 * nr_round_up(nrc_describe(run->session)->frame_bytes, (size_t)getpagesize());
    int fd = memfd_create("nr-play", MFD_CLOEXEC);
    void *memory = fd < 0 || ftruncate(fd, (off_t)run->own_bytes) < 0
                       ? MAP_FAILED
                       : mmap(NULL, run->own_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED) {
        run->own_memory = memory;
        return fd;
    }
    int status = nr_fail_errno(error, "cannot make shared memory");
    if (fd >= 0)
        close(fd);
    return status;
}

/* After any refusal the frames go through the host, which finds out if the session has failed too. */
static bool attach_gpu_memory(relay *run)
{
    bool is_on_gpu =
        run->exported.descriptor >= 0 && nrc_attach_gpu_memory(run->session, &run->exported) == 0;
    pthread_mutex_lock(&run->game->lock);
    run->window.is_on_gpu = is_on_gpu;
    pthread_mutex_unlock(&run->game->lock);
    return is_on_gpu;
}

static void say_ready(relay *run, nr_play_message ready, int memory)
{
    ready.session = ++run->number;
    run->index = 0;
    set_rendered(run, true);
    nr_play_send(run->window.socket, NR_PLAY_READY, ready, memory);
}

static int open_session(relay *run, nr_stream_settings settings, nr_error *error)
{
    const nr_play_format *sent = &run->window.format;
    const nr_format format = {sent->layout,
                              sent->sample,
                              sent->bits,
                              sent->premultiplied != 0,
                              .transfer = sent->transfer,
                              .primaries = sent->primaries};
    if (sent->unit_nits)
        settings.paper_white =
            NR_MIN(settings.paper_white * NR_USUAL_PAPER_WHITE / (float)sent->unit_nits, HIGHEST_PAPER_WHITE);
    nrc_options options = NRC_OPTIONS_INIT;
    options.live = true;
    options.credits = 1;
    int status = nr_open_session(&run->game->choice, options, &format, (nr_size){sent->width, sent->height},
                                 &settings, &run->session, error);
    if (status)
        return status;
    if (attach_gpu_memory(run)) {
        say_ready(run, (nr_play_message){.on_gpu = true}, -1);
        return 0;
    }

    nr_use_one_slot(run->session);
    bool is_shared = nrc_describe(run->session)->shared_memory;
    int memory = is_shared ? run->session->memory_fd : make_own_memory(run, error);
    if (memory < 0)
        return memory;
    run->memory = is_shared ? run->session->memory : run->own_memory;
    say_ready(run, (nr_play_message){.in = offset_of(run, next_frame(run))}, memory);
    if (!is_shared)
        close(memory);
    return 0;
}

/* While the effect is off the old session stays, so that a private server keeps its model. */
static void start_afresh(relay *run)
{
    pthread_mutex_lock(&run->game->lock);
    bool is_on = run->game->is_on;
    nr_stream_settings settings = run->game->settings;
    pthread_mutex_unlock(&run->game->lock);

    run->retry_at = 0;
    if (run->window.is_rendered || !is_on)
        stop_layer(run);
    if (!is_on)
        return;
    close_session(run);
    nr_error error;
    if (open_session(run, settings, &error))
        fail(run, &error);
}

static void add_time(nr_times *times, double ms)
{
    times->values[times->count++ % NR_TIMED_FRAMES] = ms;
}

/* Returns early if the layer is gone. */
static void await_copy(const relay *run, int copied_event)
{
    struct pollfd events[] = {{copied_event, POLLIN}, {run->window.socket}};
    TEMP_FAILURE_RETRY(poll(events, NR_COUNT(events), -1));
}

static void send_frame(relay *run, const nr_play_message *message, int copied_event)
{
    pthread_mutex_lock(&run->game->lock);
    nr_setting_changes controls = nr_changes_to(&run->game->controls, NULL);
    bool are_new = run->index == 0 || run->adjustments != run->game->adjustments;
    run->adjustments = run->game->adjustments;
    run->window.is_late = message->late > run->window.late;
    run->window.late = message->late;
    if (message->added_ms >= 0)
        add_time(&run->window.added, message->added_ms);
    pthread_mutex_unlock(&run->game->lock);

    nr_settings_text text;
    nrc_frame frame = NRC_FRAME_INIT;
    frame.index = run->index++;
    if (are_new) {
        /* The profile takes back the controls that the text leaves out for having their initial values. */
        frame.controls.profile = "standard";
        frame.settings = nr_changes_format(&controls, NR_PER_FRAME, &text);
    }
    nrc_gpu_frame on_gpu = NRC_GPU_FRAME_INIT;
    frame.gpu = &on_gpu;
    if (run->window.is_on_gpu) {
        on_gpu.colour = 0;
        on_gpu.output = (int64_t)run->exported_out;
    } else {
        frame.planes[0] = next_frame(run);
    }
    if (run->own_memory)
        await_copy(run, copied_event);
    else
        on_gpu.fence = copied_event;
    nr_error error;
    if (nr_client_result(nrc_send(run->session, &frame), &error))
        fail(run, &error);
}

static void pass_result_on(relay *run, const nrc_result *result)
{
    const uint8_t *pixels = result->pixels;
    if (run->own_memory)
        pixels =
            memcpy(run->own_memory + run->own_bytes / 2, pixels, nrc_describe(run->session)->frame_bytes);
    run->retry_seconds = FIRST_RETRY;

    nr_game *game = run->game;
    pthread_mutex_lock(&game->lock);
    add_time(&run->window.server, result->wait_ms + result->render_ms);
    /* Only a new session counts, or one window that works would unsay another's failure. */
    if (game->has_told_failure && result->index == 0) {
        game->has_told_failure = false;
        if (!game->quiet)
            nr_say("the effect is back");
    }
    pthread_mutex_unlock(&game->lock);
    nr_play_message picture = {0};
    if (!run->window.is_on_gpu)
        picture = (nr_play_message){.in = offset_of(run, next_frame(run)), .out = offset_of(run, pixels)};
    nr_play_send(run->window.socket, NR_PLAY_PICTURE, picture, -1);
}

static void receive_result(relay *run)
{
    nrc_result result = NRC_RESULT_INIT;
    nr_error error;
    int status = nr_client_result(nrc_receive(run->session, &result, 0), &error);
    if (status && status != -EAGAIN && status != -ENODATA)
        fail(run, &error);
    else if (!status && run->window.is_rendered)
        pass_result_on(run, &result);
}

/* Returns false once the layer is gone. */
static bool take_turn(relay *run)
{
    struct pollfd events[] = {{run->window.socket, POLLIN},
                              {run->window.changed_event, POLLIN},
                              {run->session ? nrc_descriptor(run->session) : -1, POLLIN}};
    poll(events, NR_COUNT(events), run->retry_at ? (int)NR_MAX(1e3 * (run->retry_at - nr_now()) + 1, 0) : -1);
    if (events[2].revents)
        receive_result(run);
    if ((events[1].revents && !eventfd_read(run->window.changed_event, &(eventfd_t){0})) ||
        (run->retry_at && nr_now() >= run->retry_at))
        start_afresh(run);
    if (!events[0].revents)
        return true;

    nr_play_message message;
    int copied_event;
    bool is_frame =
        nr_play_receive(run->window.socket, &message, &copied_event) && message.header.type == NR_PLAY_FRAME;
    if (is_frame && run->window.is_rendered && message.session == run->number)
        send_frame(run, &message, copied_event);
    if (copied_event >= 0)
        close(copied_event);
    return is_frame;
}

void nr_serve_window(nr_game *game, int socket, const nr_play_message *open, int exported)
{
    relay run = {game,
                 {.socket = socket, .changed_event = eventfd(1, EFD_CLOEXEC), .format = open->format},
                 {sizeof(nrc_gpu_memory), exported, open->exported.memory_type, open->exported.bytes},
                 open->exported.out,
                 .retry_seconds = FIRST_RETRY};
    memcpy(run.exported.device_uuid, open->exported.device_uuid, sizeof run.exported.device_uuid);
    memcpy(run.exported.driver_uuid, open->exported.driver_uuid, sizeof run.exported.driver_uuid);
    if (run.window.changed_event < 0)
        return;
    pthread_mutex_lock(&game->lock);
    LIST_INSERT_HEAD(&game->windows, &run.window, link);
    pthread_mutex_unlock(&game->lock);

    while (take_turn(&run))
        continue;

    pthread_mutex_lock(&game->lock);
    LIST_REMOVE(&run.window, link);
    pthread_mutex_unlock(&game->lock);
    close_session(&run);
    close(run.window.changed_event);
}
