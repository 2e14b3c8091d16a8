/* libnrclient against running daemons: NR_MOCK_SERVER on the mock device, and NR_REAL_SERVER. */
#include "clients/lib/nrclient.h"
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SUCCEEDS(call) expect((call) == 0, "%s", nrc_error())

static nrc_options options_for(const char *variable, uint32_t width, uint32_t height)
{
    nrc_options options = NRC_OPTIONS_INIT;
    options.server.address = getenv(variable);
    expect(options.server.address, "%s is not set", variable);
    options.width = width;
    options.height = height;
    return options;
}

static nrc_session *open_with(nrc_options options)
{
    nrc_session *session = NULL;
    SUCCEEDS(nrc_open(&options, &session));
    return session;
}

static uint8_t *random_bytes(size_t count)
{
    uint8_t *bytes = scratch(count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)random_bits();
    return bytes;
}

/* The frames are far larger than a socket's buffer, so sending has to go on between polls. */
TEST(frames_flow_through_poll_alone_on_every_transport)
{
    enum { WIDTH = 1400, HEIGHT = 1000, STRIDE = 4 * WIDTH + 12, FRAMES = 9 };
    const uint8_t *pixels = random_bytes(STRIDE * (HEIGHT + FRAMES));
    for (nrc_transport transport = NRC_AUTO; transport <= NRC_SHARED; transport++) {
        nrc_options options = options_for("NR_MOCK_SERVER", WIDTH, HEIGHT);
        options.transport = transport;
        nrc_session *session = open_with(options);
        assert_int_equal(nrc_describe(session)->shared_memory,
                         transport == NRC_AUTO || transport == NRC_SHARED);

        nrc_frame frame = NRC_FRAME_INIT;
        nrc_result result = NRC_RESULT_INIT;
        frame.strides[0] = STRIDE;
        for (uint32_t received = 0; received < FRAMES;) {
            int status = 0;
            for (; frame.index < FRAMES && !status; frame.index += !status) {
                frame.planes[0] = pixels + frame.index * STRIDE;
                status = nrc_send(session, &frame);
            }
            assert_true(!status ||
                        (status == -EAGAIN && frame.index - received == nrc_describe(session)->credits));
            assert_int_equal(
                poll(&(struct pollfd){.fd = nrc_descriptor(session), .events = POLLIN}, 1, 60000), 1);
            for (; !(status = nrc_receive(session, &result, 0)); received++) {
                assert_true(result.index == received && !result.reset == (received > 0));
                for (size_t y = 0; y < HEIGHT; y++)
                    assert_int_equal(memcmp((const uint8_t *)result.pixels + y * 4 * WIDTH,
                                            pixels + (y + received) * STRIDE, 4 * WIDTH),
                                     0);
            }
            assert_int_equal(status, received == frame.index ? -ENODATA : -EAGAIN);
        }
        nrc_close(session);
    }
}

TEST(a_frame_waits_for_its_fence_and_gpu_memory_needs_a_gpu)
{
    enum { SIDE = 16, BYTES = 4 * SIDE * SIDE };
    for (nrc_transport transport = NRC_PLAIN; transport <= NRC_SHARED; transport++) {
        nrc_options options = options_for("NR_MOCK_SERVER", SIDE, SIDE);
        options.transport = transport;
        nrc_session *session = open_with(options);
        assert_string_equal(nrc_describe(session)->device_uuid, "");
        assert_int_equal(nrc_attach_gpu_memory(session, &(nrc_gpu_memory)NRC_GPU_MEMORY_INIT), -ENOTSUP);

        nrc_gpu_frame gpu = NRC_GPU_FRAME_INIT;
        nrc_frame frame = NRC_FRAME_INIT;
        nrc_result result = NRC_RESULT_INIT;
        frame.planes[0] = random_bytes(BYTES);
        frame.gpu = &gpu;
        gpu.output = 0;
        assert_int_equal(nrc_send(session, &frame), -EINVAL);
        gpu.output = -1;
        gpu.fence = INT32_MAX;
        assert_int_equal(nrc_send(session, &frame), -EINVAL);

        gpu.fence = eventfd(0, EFD_CLOEXEC);
        SUCCEEDS(nrc_send(session, &frame));
        assert_int_equal(nrc_receive(session, &result, 20), -EAGAIN);
        eventfd_write(gpu.fence, 1);
        close(gpu.fence);
        SUCCEEDS(nrc_receive(session, &result, -1));
        assert_memory_equal(result.pixels, frame.planes[0], BYTES);
        nrc_close(session);
    }
}

TEST(pictures_between_come_before_the_frames_own_on_every_transport)
{
    enum { SIDE = 40, BYTES = 4 * SIDE * SIDE, FRAMES = 4 };
    const uint8_t *pixels = random_bytes(FRAMES * BYTES);
    for (nrc_transport transport = NRC_PLAIN; transport <= NRC_SHARED; transport++) {
        nrc_options options = options_for("NR_REAL_SERVER", SIDE, SIDE);
        options.transport = transport;
        options.credits = FRAMES;
        options.settings = "interpolate=4 no_render=true";
        nrc_session *session = open_with(options);
        assert_int_equal(nrc_describe(session)->interpolate, 4);
        assert_int_equal(strlen(nrc_describe(session)->interpolation_model_sha256), 64);

        /* Across a reset, each phase repeats the nearer frame. */
        nrc_frame frame = NRC_FRAME_INIT;
        frame.reset = true;
        frame.phases = (const float[]){0.25F, 0.75F, 0.125F, 0.5F};
        frame.planes[0] = pixels;
        frame.phase_count = 4;
        assert_int_equal(nrc_send(session, &frame), -EINVAL);
        for (; frame.index < FRAMES; frame.index++) {
            frame.planes[0] = pixels + frame.index * BYTES;
            frame.phase_count = frame.index;
            SUCCEEDS(nrc_send(session, &frame));
        }
        for (size_t i = 0; i < FRAMES; i++) {
            nrc_result result = NRC_RESULT_INIT;
            SUCCEEDS(nrc_receive(session, &result, -1));
            assert_int_equal(result.between_count, i);
            for (size_t each = 0; each < i; each++)
                assert_memory_equal((const uint8_t *)result.between + each * BYTES,
                                    pixels + (i - (frame.phases[each] < 0.5F)) * BYTES, BYTES);
            assert_memory_equal(result.pixels, pixels + i * BYTES, BYTES);
        }
        nrc_close(session);
    }
}

TEST(a_bad_frame_fails_itself_alone)
{
    nrc_session *session = open_with(options_for("NR_MOCK_SERVER", 8, 8));
    nrc_frame good = NRC_FRAME_INIT, bad = good;
    nrc_result result = NRC_RESULT_INIT;
    assert_int_equal(nrc_send(session, &bad), -EINVAL);
    good.planes[0] = random_bytes(256);
    SUCCEEDS(nrc_process(session, &good, &result));
    good.index++;

    bad = good;
    bad.motion = (nrc_guide){.data = good.planes[0], .width = 1 << 30};
    assert_int_equal(nrc_send(session, &bad), -EINVAL);
    assert_non_null(strstr(nrc_error(), "motion.width"));
    bad = good;
    bad.controls.style_index = 201;
    assert_int_equal(nrc_process(session, &bad, &result), -ENOMEM);
    assert_int_equal(result.index, 1);

    SUCCEEDS(nrc_process(session, &good, &result));
    assert_null(result.reset);
    nrc_close(session);
}

TEST(guides_too_large_for_shared_memory_go_through_the_socket)
{
    nrc_session *session = open_with(options_for("NR_MOCK_SERVER", 8, 8));
    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result result = NRC_RESULT_INIT;
    frame.planes[0] = random_bytes(256);
    frame.mask = (nrc_guide){.data = scratch(300 * 300 * 12), .width = 300, .height = 300};
    SUCCEEDS(nrc_process(session, &frame, &result));
    assert_memory_equal(result.pixels, frame.planes[0], 256);
    nrc_close(session);
}

TEST(late_frames_are_reported_as_dropped)
{
    nrc_options options = options_for("NR_MOCK_SERVER", 8, 8);
    options.live = true;
    options.late_ms = 0;
    options.motion = "zero";
    nrc_session *session = open_with(options);
    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result result = NRC_RESULT_INIT;
    for (; (frame.planes[0] = nrc_buffer(session)); frame.index++) {
        frame.controls.local_tone = frame.index == 0 ? -5 : 1;
        SUCCEEDS(nrc_send(session, &frame));
    }
    assert_int_equal(nrc_process(session, &frame, &result), -EINPROGRESS);
    for (uint32_t i = 0; i < 3; i++) {
        SUCCEEDS(nrc_receive(session, &result, -1));
        assert_true(result.index == i && result.dropped == (i == 1) && !result.pixels == result.dropped);
    }
    assert_string_equal(result.reset, "index");
    nrc_close(session);
}

TEST(a_session_reopens_with_frames_in_flight_and_after_a_refusal)
{
    nrc_options options = options_for("NR_MOCK_SERVER", 8, 8);
    nrc_session *session = open_with(options);
    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result result = NRC_RESULT_INIT;
    frame.planes[0] = nrc_buffer(session);
    SUCCEEDS(nrc_send(session, &frame));
    options.passes = 99;
    assert_int_equal(nrc_reopen(session, &options), -EINVAL);
    options.passes = 2;
    options.width = 20;
    SUCCEEDS(nrc_reopen(session, &options));
    assert_int_equal(nrc_describe(session)->frame_bytes, 20 * 8 * 4);
    frame.planes[0] = nrc_buffer(session);
    SUCCEEDS(nrc_process(session, &frame, &result));
    assert_string_equal(result.reset, "first-frame");
    nrc_close(session);
}

TEST(a_restored_state_goes_on_with_the_same_bytes)
{
    nrc_options options = options_for("NR_REAL_SERVER", 8, 8);
    nrc_session *first = open_with(options), *second = open_with(options);
    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result wanted = NRC_RESULT_INIT, got = NRC_RESULT_INIT;
    frame.planes[0] = random_bytes(256);
    SUCCEEDS(nrc_process(first, &frame, &wanted));

    void *saved = NULL;
    size_t bytes = 0;
    SUCCEEDS(nrc_save(first, &saved, &bytes));
    assert_int_equal(nrc_restore(second, saved, bytes - 1), -EINVAL);
    SUCCEEDS(nrc_restore(second, saved, bytes));
    free(saved);
    frame.index++;
    SUCCEEDS(nrc_process(first, &frame, &wanted));
    SUCCEEDS(nrc_process(second, &frame, &got));
    assert_null(got.reset);
    assert_memory_equal(got.pixels, wanted.pixels, 256);
    nrc_close(first);
    nrc_close(second);
}

TEST(opening_says_what_is_wrong)
{
    nrc_session *session = NULL;
    nrc_options options = options_for("NR_MOCK_SERVER", 8, 8), wrong = options;
    wrong.model = "/etc/passwd";
    assert_int_equal(nrc_open(&wrong, &session), -ENOENT);
    wrong = options;
    wrong.format.layout = "bgr";
    assert_int_equal(nrc_open(&wrong, &session), -EINVAL);
    wrong = options;
    wrong.server.address = "unix:/nonexistent/socket";
    assert_int_equal(nrc_open(&wrong, &session), -ECONNREFUSED);
    assert_null(session);
}

static uint8_t *rendered(nrc_session *session, nrc_frame frame)
{
    nrc_result result = NRC_RESULT_INIT;
    SUCCEEDS(nrc_process(session, &frame, &result));
    size_t bytes = nrc_describe(session)->frame_bytes;
    return memcpy(scratch(bytes), result.pixels, bytes);
}

TEST(settings_in_text_do_what_the_members_do_and_override_them)
{
    nrc_options options = options_for("NR_REAL_SERVER", 8, 8);
    nrc_frame frame = NRC_FRAME_INIT;
    frame.planes[0] = random_bytes(256);
    options.passes = 2;
    frame.controls.intensity = 0.5F;
    nrc_session *session = open_with(options);
    const uint8_t *wanted = rendered(session, frame);

    options.passes = 3;
    options.settings = " passes=2\n";
    frame.controls.intensity = 0;
    SUCCEEDS(nrc_reopen(session, &options));
    frame.settings = "passes=2";
    assert_int_equal(nrc_send(session, &frame), -EINVAL);
    frame.settings = "local_tone=1 intensity=.5";
    assert_memory_equal(rendered(session, frame), wanted, 256);
    assert_true(nrc_is_control("intensity") && !nrc_is_control("passes") && !nrc_is_control("absent"));
    assert_string_equal(nrc_version(), NR_VERSION);
    nrc_close(session);
}

TEST(a_private_session_says_so_once_and_reopens_on_another_model)
{
    nrc_options options = options_for("NR_REAL_SERVER", 8, 8);
    options.server.address = "private";
    nrc_session *session = open_with(options), *second = open_with(options);
    assert_true(nrc_describe(session)->private_server && nrc_describe(session)->builtin);
    assert_non_null(strstr(nrc_notice(session), "started a private server"));
    assert_true(!nrc_notice(session) && !nrc_notice(second));
    options.model = "/nonexistent/model";
    assert_int_equal(nrc_reopen(session, &options), -ENOENT);
    assert_non_null(strstr(nrc_error(), options.model));
    options.model = "builtin";
    SUCCEEDS(nrc_reopen(session, &options));
    nrc_close(session);
    nrc_close(second);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_flow_through_poll_alone_on_every_transport),
        cmocka_unit_test(pictures_between_come_before_the_frames_own_on_every_transport),
        cmocka_unit_test(a_frame_waits_for_its_fence_and_gpu_memory_needs_a_gpu),
        cmocka_unit_test(a_bad_frame_fails_itself_alone),
        cmocka_unit_test(guides_too_large_for_shared_memory_go_through_the_socket),
        cmocka_unit_test(late_frames_are_reported_as_dropped),
        cmocka_unit_test(a_session_reopens_with_frames_in_flight_and_after_a_refusal),
        cmocka_unit_test(a_restored_state_goes_on_with_the_same_bytes),
        cmocka_unit_test(settings_in_text_do_what_the_members_do_and_override_them),
        cmocka_unit_test(a_private_session_says_so_once_and_reopens_on_another_model),
        cmocka_unit_test(opening_says_what_is_wrong),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
