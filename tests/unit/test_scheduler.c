/* The core on the mock device, with no socket. The test turns the loop itself, so the order of events is
 * certain. */
#include "protocol/compression.h"
#include "server/core/devices.h"
#include "server/core/scheduler.h"
#include "tests/mock/backend.h"
#include "tests/unit/support/unit.h"

enum { SIDE = 4, BYTES = SIDE * SIDE * 4, CUT_STYLE = 203, MOST_REPLIES = 16 };

static uv_loop_t loop;
static nr_core core;

typedef struct client {
    nr_peer peer;
    nr_session *session;
    bool compresses;
    uint32_t sent, answered;
    struct {
        uint32_t index, runs; /* that had started by then */
        nr_reset reset;
    } replies[MOST_REPLIES];
} client;

static void on_reply(nr_peer *peer, nr_request *request)
{
    client *self = NR_OWNER(peer, client, peer);
    expect(!request->failure.status, "%s", request->failure.error.message);
    self->replies[self->answered].index = request->frame.frame.index;
    self->replies[self->answered].reset = request->report.reset;
    self->replies[self->answered++].runs = nr_mock_runs;
    nr_request_destroy(request);
}

static void on_loaded(nr_core *unused, int status, const nr_error *error)
{
    (void)unused;
    expect(!status, "%s", error->message);
}

static void start_core(const char *device)
{
    core = (nr_core){.callbacks.loaded = on_loaded,
                     .config = {{.max_sessions = 8,
                                 .max_credits = 8,
                                 .max_pixels = BYTES,
                                 .max_connection_bytes = 1 << 20,
                                 .max_queued_bytes = 1 << 20,
                                 .max_device_bytes = 1 << 30,
                                 .live_burst = 8},
                                .device_count = 1,
                                .models = {{1, {{"default", "builtin"}}},
                                           {1, {{"default", "builtin", .purpose = NR_INTERPOLATION}}}}}};
    snprintf(core.config.devices[0].device, sizeof core.config.devices[0].device, "%s", device);
    nr_mock_runs = 0;
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(nr_core_start(&core, &loop, NULL), 0);
    while (core.loading)
        uv_run(&loop, UV_RUN_ONCE);
}

static void finish_work(void)
{
    while (core.queues[0].worker.current)
        uv_run(&loop, UV_RUN_ONCE);
}

static void stop_core(client *clients, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nr_abandon_peer(&core, &clients[i].peer);
    finish_work();
    assert_int_equal(core.session_count, 0);
    assert_int_equal(core.memory.buffers.in_use, 0);
    nr_core_close(&core);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    nr_buffers_free_spares(&core.memory.buffers);
}

static void open_with(client *self, nr_class class, nr_stream_settings settings)
{
    nr_session_options options = {.size = {SIDE, SIDE}, settings, class, 8, -1};
    *self = (client){.peer.reply = on_reply};
    self->session = nr_session_open(&core, &self->peer, &options, &(nr_failure){0});
    expect(self->session, "the session was refused");
}

static void open_session(client *self, nr_class class, uint32_t warmup, uint32_t passes)
{
    nr_stream_settings settings = nr_default_stream_settings(false);
    settings.warmup = warmup;
    settings.passes = passes;
    open_with(self, class, settings);
}

static void open_interpolating(client *self, uint32_t factor)
{
    nr_stream_settings settings = nr_default_stream_settings(true);
    settings.interpolate = factor;
    open_with(self, NR_BATCH, settings);
}

/* It asks for all the pictures that the session can give. */
static void send_frame(client *self, uint32_t style)
{
    const uint32_t pictures = self->session->settings.interpolate;
    nr_request *request = nr_request_create(&core, &self->peer);
    expect(request, "no memory");
    request->type = NR_FRAME;
    request->frame =
        (nr_frame_request){nr_default_frame(nr_picture_packed(&(nr_format){NR_RGBA, NR_U8, 8},
                                                              self->session->size, (uint8_t[BYTES]){0})),
                           .pieces = {{.bytes = BYTES}},
                           .output.bytes = (size_t)pictures * BYTES,
                           .picture_bytes = BYTES,
                           .compress_output = self->compresses,
                           .in_place = pictures == 1};
    request->frame.frame.between = nr_evenly_between(pictures);
    request->frame.frame.index = self->sent++;
    nr_change(&request->frame.changes, nr_setting_find("style_index"), style);
    nr_request_set_session(request, self->session);
    nr_request_lay_out(request, BYTES, self->compresses ? request->frame.output.bytes : 0,
                       pictures * nr_compression_bound(BYTES));
    assert_true(nr_request_admit(request));
    nr_schedule(request);
}

static const char *const devices[] = {"", "pipelined"};

TEST(a_live_frame_waits_for_one_run_of_a_warm_up)
{
    for (size_t i = 0; i < NR_COUNT(devices) * NR_CLASSES; i++) {
        client both[2], *slow = &both[0], *live = &both[1];
        start_core(devices[i / NR_CLASSES]);
        open_session(slow, (nr_class)(i % NR_CLASSES), 16, 8);
        open_session(live, NR_LIVE, 0, 1);
        send_frame(slow, 0);
        send_frame(live, 0);
        finish_work();
        assert_int_equal(live->replies[0].runs, 2);
        assert_int_equal(slow->replies[0].runs, 17 * 8 + 1);
        stop_core(both, NR_COUNT(both));
    }
}

TEST(a_live_frame_waits_for_one_picture_to_be_made_or_compressed)
{
    for (size_t i = 0; i < NR_COUNT(devices) * 2; i++) {
        client both[2], *slow = &both[0], *live = &both[1];
        start_core(devices[i / 2]);
        open_interpolating(slow, 6);
        open_session(live, NR_LIVE, 0, 1);
        slow->compresses = i % 2;
        send_frame(slow, 0);
        while (!slow->answered) {
            send_frame(live, 0);
            while (live->answered < live->sent)
                uv_run(&loop, UV_RUN_ONCE);
        }
        /* The last picture is made, and the first compressed, in one turn. */
        assert_int_equal(live->answered, slow->compresses ? 11 : 6);
        stop_core(both, NR_COUNT(both));
    }
}

TEST(batch_sessions_take_turns_by_the_run)
{
    client both[2];
    start_core("");
    open_session(&both[0], NR_BATCH, 16, 8);
    open_session(&both[1], NR_BATCH, 1, 1);
    send_frame(&both[0], 0);
    send_frame(&both[1], 0);
    finish_work();
    assert_int_equal(both[1].replies[0].runs, 4);
    stop_core(both, NR_COUNT(both));
}

TEST(a_dead_clients_frame_ends_with_the_run_in_progress)
{
    for (size_t i = 0; i < NR_COUNT(devices); i++) {
        client dead;
        start_core(devices[i]);
        open_session(&dead, NR_BATCH, 16, 8);
        send_frame(&dead, 0);
        send_frame(&dead, 0);
        stop_core(&dead, 1);
        assert_int_equal(nr_mock_runs, 1);
        assert_int_equal(dead.answered, 0);
    }
}

TEST(a_cut_is_warmed_up_and_the_frames_behind_it_keep_their_order)
{
    for (size_t i = 0; i < NR_COUNT(devices) * 2; i++) {
        client one;
        start_core(devices[i / 2]);
        open_session(&one, NR_BATCH, 2, 1 + i % 2);
        for (uint32_t index = 0; index < 6; index++)
            send_frame(&one, index == 2 || index == 3 ? CUT_STYLE : 0);
        finish_work();
        assert_int_equal(one.answered, 6);
        for (uint32_t index = 1; index < 6; index++) {
            assert_int_equal(one.replies[index].index, index);
            assert_int_equal(one.replies[index].reset,
                             index == 2 || index == 3 ? NR_RESET_CUT : NR_RESET_NONE);
        }
        /* Each cut runs once to be found, and then with its warm-up. A GPU also repeats the frame behind it.
         */
        assert_true(nr_mock_runs >= (3 + 1 + 2 * (1 + 3) + 2) * (1 + i % 2));
        stop_core(&one, 1);
    }
}

TEST(clients_may_die_at_any_step)
{
    for (int round = 0; round < 60; round++) {
        client all[3];
        start_core(devices[round % 2]);
        for (size_t i = 0; i < NR_COUNT(all); i++)
            open_session(&all[i], round % 3 ? NR_BATCH : (nr_class)random_below(NR_CLASSES), random_below(3),
                         1 + random_below(2));
        for (size_t i = 0; round % 5 < 2 && i < NR_COUNT(all); i++) {
            nr_abandon_peer(&core, &all[i].peer);
            open_interpolating(&all[i], 2 + random_below(3));
            all[i].compresses = random_below(2);
        }
        for (size_t frame = 0; frame < 4 * NR_COUNT(all); frame++)
            send_frame(&all[frame % NR_COUNT(all)], random_below(2) * CUT_STYLE);
        for (size_t i = 1; i < NR_COUNT(all); i++) {
            for (uint32_t steps = random_below(20); steps > 0 && core.queues[0].worker.current; steps--)
                uv_run(&loop, UV_RUN_ONCE);
            nr_abandon_peer(&core, &all[i].peer);
        }
        finish_work();
        assert_int_equal(all[0].answered, 4);
        for (uint32_t index = 0; index < 4; index++)
            assert_int_equal(all[0].replies[index].index, index);
        stop_core(all, 1);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_frame_waits_for_one_run_of_a_warm_up),
        cmocka_unit_test(a_live_frame_waits_for_one_picture_to_be_made_or_compressed),
        cmocka_unit_test(batch_sessions_take_turns_by_the_run),
        cmocka_unit_test(a_dead_clients_frame_ends_with_the_run_in_progress),
        cmocka_unit_test(a_cut_is_warmed_up_and_the_frames_behind_it_keep_their_order),
        cmocka_unit_test(clients_may_die_at_any_step),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
