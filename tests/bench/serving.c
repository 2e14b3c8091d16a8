/* Times the serving path against a daemon on the mock device, and prints JSON. Usage: serving ADDRESS */
#include "base/statistics.h"
#include "base/util.h"
#include "clients/lib/nrclient.h"
#include "protocol/transport/channel.h"

#include <cjson/cJSON.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    FRAME_BYTES = WIDTH * HEIGHT * 4,
    ROUNDS = 15,
    ROUND_FRAMES = 60,
    FLOODERS = 8
};
enum { IN_FLIGHT = 3, LIVE_FRAMES = 300, LONG_RUN = 10000 };

static const char *address;

static void check(int status)
{
    if (status)
        errx(1, "%s", nrc_error());
}

static nrc_session *open_session(uint32_t width, uint32_t height, nrc_transport transport, bool live)
{
    nrc_options options = NRC_OPTIONS_INIT;
    options.server.address = address;
    options.width = width;
    options.height = height;
    options.transport = transport;
    options.live = live;
    options.credits = IN_FLIGHT;
    nrc_session *session = NULL;
    check(nrc_open(&options, &session));
    return session;
}

/* Keeps every credit in use. Returns frames a second. */
static double pipeline(nrc_session *session, nrc_frame *frame, int frames)
{
    nrc_result result = NRC_RESULT_INIT;
    double start = nr_now();
    for (int sent = 0, received = 0; received < frames; received++) {
        for (; sent < frames && (frame->planes[0] = nrc_buffer(session)); sent++, frame->index++)
            check(nrc_send(session, frame));
        check(nrc_receive(session, &result, -1));
    }
    return frames / (nr_now() - start);
}

/* The other end of the yardstick: it sends back whatever arrives, as soon as it arrives. */
static void echo(int fd)
{
    static char piece[1 << 18];
    for (ssize_t count;
         (count = read(fd, piece, sizeof piece)) > 0 && write(fd, piece, (size_t)count) == count;)
        continue;
    _exit(0);
}

static double echo_rate(int fd, uint8_t *frames)
{
    const size_t total = (size_t)ROUND_FRAMES * FRAME_BYTES, ring = (size_t)(IN_FLIGHT + 1) * FRAME_BYTES;
    double start = nr_now();
    for (size_t sent = 0, received = 0; received < total;) {
        struct pollfd wait = {.fd = fd, .events = sent < total ? POLLIN | POLLOUT : POLLIN};
        poll(&wait, 1, -1);
        ssize_t count;
        if (wait.revents & POLLOUT &&
            (count = send(fd, frames + sent % ring, FRAME_BYTES - sent % FRAME_BYTES, MSG_DONTWAIT)) > 0)
            sent += (size_t)count;
        if ((count = recv(fd, frames + ring + received % ring, FRAME_BYTES - received % FRAME_BYTES,
                          MSG_DONTWAIT)) > 0)
            received += (size_t)count;
    }
    return ROUND_FRAMES / (nr_now() - start);
}

static void measure_socket(cJSON *report)
{
    int ends[2];
    const size_t bytes = (size_t)2 * (IN_FLIGHT + 1) * FRAME_BYTES;
    uint8_t *frames = malloc(bytes);
    if (!frames || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        err(1, "cannot set up the echo");
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){NR_LOCAL_BUFFER_BYTES}, sizeof(int));
    if (fork() == 0) {
        close(ends[0]);
        echo(ends[1]);
    }
    memset(frames, 1, bytes);

    nrc_session *session = open_session(WIDTH, HEIGHT, NRC_PLAIN, false);
    nrc_frame frame = NRC_FRAME_INIT;
    for (int i = 0; i <= IN_FLIGHT; i++) {
        memset(nrc_buffer(session), 1, FRAME_BYTES);
        pipeline(session, &frame, 1);
    }
    double ours[ROUNDS], bare[ROUNDS], ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = pipeline(session, &frame, ROUND_FRAMES);
        bare[round] = echo_rate(ends[0], frames);
        ratios[round] = ours[round] / bare[round];
    }
    cJSON_AddNumberToObject(report, "socket_fps", nr_quantile(ours, ROUNDS, 0.5));
    cJSON_AddNumberToObject(report, "echo_fps", nr_quantile(bare, ROUNDS, 0.5));
    cJSON_AddNumberToObject(report, "share_of_echo", nr_quantile(ratios, ROUNDS, 0.5));
    nrc_close(session);
    close(ends[0]);
    free(frames);
}

/* One frame at a time. Fills in what each round trip took beyond the device's own time. */
static uint32_t round_trips(nrc_session *session, double added_ms[LIVE_FRAMES], useconds_t pause)
{
    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result result = NRC_RESULT_INIT;
    uint32_t most_waited_for = 0;
    for (; frame.index < LIVE_FRAMES; frame.index++) {
        frame.planes[0] = nrc_buffer(session);
        double start = nr_now();
        check(nrc_process(session, &frame, &result));
        added_ms[frame.index] = 1e3 * (nr_now() - start) - result.render_ms;
        most_waited_for = NR_MAX(most_waited_for, result.waited_for);
        usleep(pause);
    }
    return most_waited_for;
}

static atomic_bool flooding;

static void *flood(void *session)
{
    nrc_frame frame = NRC_FRAME_INIT;
    frame.controls.local_tone = -0.02F; /* the mock takes 2 ms */
    while (flooding)
        pipeline(session, &frame, 12);
    nrc_close(session);
    return NULL;
}

static void measure_live(cJSON *report)
{
    double added_ms[LIVE_FRAMES], opening_ms[ROUNDS];
    nrc_session *session = open_session(WIDTH, HEIGHT, NRC_SHARED, true);
    round_trips(session, added_ms, 0);
    cJSON_AddNumberToObject(report, "shared_added_ms", nr_quantile(added_ms, LIVE_FRAMES, 0.5));
    cJSON_AddNumberToObject(report, "shared_added_p99_ms", nr_quantile(added_ms, LIVE_FRAMES, 0.99));

    pthread_t threads[FLOODERS];
    flooding = true;
    for (int i = 0; i < FLOODERS; i++)
        pthread_create(&threads[i], NULL, flood, open_session(64, 64, NRC_SHARED, false));
    cJSON_AddNumberToObject(report, "live_waited_for", round_trips(session, added_ms, 3000));
    for (int round = 0; round < ROUNDS; round++) {
        double start = nr_now();
        nrc_session *other = open_session(WIDTH, HEIGHT, NRC_SHARED, false);
        opening_ms[round] = 1e3 * (nr_now() - start);
        nrc_close(other);
    }
    cJSON_AddNumberToObject(report, "open_ms", nr_quantile(opening_ms, ROUNDS, 1));
    flooding = false;
    for (int i = 0; i < FLOODERS; i++)
        pthread_join(threads[i], NULL);
    nrc_close(session);
}

static double resident_kib(void)
{
    char *text = NULL;
    check(nrc_status(&(nrc_server){.address = address}, &text));
    cJSON *status = cJSON_Parse(text);
    double bytes = cJSON_GetNumberValue(cJSON_GetObjectItem(status, "resident_bytes"));
    cJSON_Delete(status);
    free(text);
    return bytes / 1024;
}

static void measure_memory(cJSON *report)
{
    nrc_session *session = open_session(640, 360, NRC_PLAIN, false);
    nrc_frame frame = NRC_FRAME_INIT;
    pipeline(session, &frame, LONG_RUN / 10);
    double before = resident_kib();
    pipeline(session, &frame, LONG_RUN);
    cJSON_AddNumberToObject(report, "growth_kib", resident_kib() - before);
    nrc_close(session);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: serving ADDRESS");
    address = argv[1];
    cJSON *report = cJSON_CreateObject();
    measure_socket(report);
    measure_live(report);
    measure_memory(report);
    char *text = cJSON_Print(report);
    puts(text);
    cJSON_free(text);
    cJSON_Delete(report);
    return 0;
}
