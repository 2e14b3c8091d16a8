/* Streams through engine.h: when the history is kept, and what is refused. */
#include "tests/unit/support/rig.h"

#include <math.h>

static const nr_size size = {20, 12};
enum { VALUES = 20 * 12 * 3, BYTES = VALUES * sizeof(float) };

static nr_stream_settings settings;

static nr_stream *open_stream(void)
{
    nr_stream *stream = NULL;
    assert_int_equal(nr_stream_open((nr_networks){shared_network()}, size, &settings, &stream, NULL), 0);
    return stream;
}

static nr_frame frame_at(uint32_t index, const float *colour)
{
    nr_frame frame = nr_default_frame(float_picture(size, colour));
    frame.index = index;
    return frame;
}

static const uint8_t *render_at(nr_stream *stream, nr_frame frame, nr_size output_size, nr_reset wanted)
{
    nr_picture output = float_picture(output_size, scratch(BYTES));
    nr_frame_report report;
    nr_error error;
    expect(nr_stream_process(stream, &frame, &output, &report, &error) == 0, "%s", error.message);
    assert_int_equal(report.reset, wanted);
    return output.data[0];
}

static const uint8_t *render(nr_stream *stream, nr_frame frame, nr_reset wanted)
{
    return render_at(stream, frame, size, wanted);
}

TEST(the_history_is_dropped_for_each_reason_and_no_other)
{
    const float *colour = random_floats(VALUES, 0, 1);
    nr_stream *stream = open_stream();
    const uint8_t *fresh = render(stream, frame_at(0, colour), NR_RESET_FIRST_FRAME);
    assert_memory_equal(render(stream, frame_at(0, colour), NR_RESET_INDEX), fresh, BYTES);

    const uint8_t *other_noise = render(stream, frame_at(UINT32_MAX, colour), NR_RESET_INDEX);
    assert_memory_not_equal(other_noise, fresh, BYTES);
    assert_memory_not_equal(render(stream, frame_at(0, colour), NR_RESET_NONE), fresh, BYTES);

    render_at(stream, frame_at(UINT32_MAX, colour), (nr_size){10, 12}, NR_RESET_SIZE);
    assert_memory_equal(render(stream, frame_at(0, colour), NR_RESET_SIZE), fresh, BYTES);

    render(stream, frame_at(UINT32_MAX, colour), NR_RESET_INDEX);
    nr_frame asking = frame_at(0, colour);
    asking.reset = true;
    assert_memory_equal(render(stream, asking, NR_RESET_REQUESTED), fresh, BYTES);
    nr_stream_close(stream);
}

static void expect_refusal(nr_stream *stream, nr_frame frame, const char *words)
{
    nr_picture output = float_picture(size, scratch(BYTES));
    nr_error error;
    assert_int_equal(nr_stream_process(stream, &frame, &output, NULL, &error), -EINVAL);
    expect(strstr(error.message, words), "'%s' lacks '%s'", error.message, words);
}

#define REFUSED(change, words)                               \
    do {                                                     \
        nr_frame bad = frame_at(1, second);                  \
        bad.guides[NR_MOTION] = float_plane(size, 2, first); \
        bad.change;                                          \
        expect_refusal(disturbed, bad, words);               \
    } while (0)

TEST(refused_frames_and_other_streams_leave_a_history_alone)
{
    const float *first = random_floats(VALUES, 0, 1), *second = random_floats(VALUES, 0, 1);
    nr_stream *alone = open_stream(), *disturbed = open_stream();
    render(alone, frame_at(0, first), NR_RESET_FIRST_FRAME);
    const uint8_t *wanted = render(alone, frame_at(1, second), NR_RESET_NONE);

    render(disturbed, frame_at(0, first), NR_RESET_FIRST_FRAME);
    render(alone, frame_at(2, second), NR_RESET_NONE);
    nr_stream_close(alone);
    REFUSED(controls.tone = NAN, "local tone");
    REFUSED(controls.style = 256, "style index");
    REFUSED(reprojection.jitter[1] = INFINITY, "jitter");
    REFUSED(reprojection.history_rect = ((nr_rect){1, 0, 20, 12}), "history");
    REFUSED(colour.size.width = NR_MAX_SIDE + 1, "8192x8192");
    REFUSED(colour.stride[0] = 8, "stride");
    REFUSED(colour.stride[0] = (size_t)1 << 31, "stride");
    REFUSED(colour.format.type = NR_F16, "format differs");
    REFUSED(colour.data[0] = NULL, "missing");
    REFUSED(guides[NR_MOTION].rect = ((nr_rect){UINT32_MAX, 0, 2, 2}), "not inside");
    REFUSED(guides[NR_MOTION].channels = 1, "channels");
    assert_memory_equal(render(disturbed, frame_at(1, second), NR_RESET_NONE), wanted, BYTES);
    nr_stream_close(disturbed);
}

/* The other stream overwrites the surfaces that they share, after each run or after some. */
TEST(other_streams_may_run_between_the_runs_of_a_frame)
{
    for (int round = 0; round < 4; round++) {
        nr_stream_settings busy = nr_default_stream_settings(false);
        busy.warmup = 2;
        busy.passes = 1 + round % 2;
        busy.scale = round < 2 ? 1 : 0.7F;
        busy.view = round == 3 ? NR_VIEW_FLOW : NR_VIEW_RESULT;
        nr_stream *streams[3], **alone = &streams[0], **paused = &streams[1], **other = &streams[2];
        for (size_t i = 0; i < NR_COUNT(streams); i++)
            assert_int_equal(nr_stream_open((nr_networks){shared_network()}, size, &busy, &streams[i], NULL),
                             0);
        const nr_reset resets[] = {NR_RESET_FIRST_FRAME, NR_RESET_NONE, NR_RESET_CUT, NR_RESET_NONE};
        for (uint32_t index = 0, others = 0; index < NR_COUNT(resets); index++) {
            nr_frame frame =
                frame_at(index, random_floats(VALUES, index < 2 ? 0.1F : 0.8F, index < 2 ? 0.12F : 0.82F));
            const uint8_t *wanted = render(*alone, frame, resets[index]);
            nr_picture output = float_picture(size, scratch(BYTES)),
                       unwanted = float_picture(size, scratch(BYTES));
            int status = nr_stream_start(*paused, &frame, &output, NULL);
            while (status == NR_PAUSED ||
                   (!status && (status = nr_stream_finish(*paused, NULL, NULL)) == NR_PAUSED)) {
                nr_frame between = frame_at(others, random_floats(VALUES, 0.4F, 0.5F));
                if (others++ % 3 < 2)
                    assert_int_equal(nr_stream_process(*other, &between, &unwanted, NULL, NULL), 0);
                status = nr_stream_resume(*paused, NULL);
            }
            assert_int_equal(status, 0);
            assert_memory_equal(output.data[0], wanted, BYTES);
            assert_true(others >= 2);
        }
        for (size_t i = 0; i < NR_COUNT(streams); i++)
            nr_stream_close(streams[i]);
    }
}

TEST(oversized_streams_are_refused)
{
    nr_stream *stream = NULL;
    assert_int_equal(nr_stream_open((nr_networks){shared_network()}, (nr_size){1, NR_MAX_SIDE + 1}, &settings,
                                    &stream, NULL),
                     -EINVAL);
    assert_int_equal(
        nr_stream_open((nr_networks){shared_network()}, (nr_size){0, 1}, &settings, &stream, NULL), -EINVAL);
    assert_null(stream);
}

TEST(a_cancelled_device_fails_its_frames)
{
    nr_engine engine;
    nr_stream *stream = NULL;
    assert_int_equal(nr_engine_open(&engine, &(nr_engine_options){0}, NULL), 0);
    assert_int_equal(nr_stream_open(engine.networks, size, &settings, &stream, NULL), 0);
    nr_device_cancel(engine.device);
    nr_frame frame = frame_at(0, random_floats(VALUES, 0, 1));
    nr_picture output = float_picture(size, scratch(BYTES));
    assert_int_equal(nr_stream_process(stream, &frame, &output, NULL, NULL), -ECANCELED);
    nr_stream_close(stream);
    nr_engine_close(&engine);
}

int main(int argc, char **argv)
{
    settings = nr_bare_stream_settings();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_history_is_dropped_for_each_reason_and_no_other),
        cmocka_unit_test(refused_frames_and_other_streams_leave_a_history_alone),
        cmocka_unit_test(other_streams_may_run_between_the_runs_of_a_frame),
        cmocka_unit_test(oversized_streams_are_refused),
        cmocka_unit_test(a_cancelled_device_fails_its_frames),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
