/* The output's times and phases, and the rates that users type. */
#include "media/cadence.h"
#include "tests/unit/support/unit.h"

#include <math.h>

static const nr_clock milliseconds = {{30, 1}, {1, 1000}, true};

static nr_cadence opened(nr_cadence_options options, nr_clock clock)
{
    nr_cadence cadence;
    nr_error error;
    expect(nr_cadence_open(&cadence, &options, clock, &error) == 0, "%s", error.message);
    return cadence;
}

TEST(a_factor_divides_each_interval)
{
    for (uint32_t factor = 1; factor <= NR_MAX_INTERPOLATION; factor++) {
        nr_cadence cadence = opened((nr_cadence_options){factor}, (nr_clock){{30000, 1001}});
        assert_int_equal(cadence.rate.numerator * 1001, 30000 * factor * cadence.rate.denominator);
        assert_int_equal(cadence.interpolate, factor);
        assert_int_equal(nr_cadence_count(&cadence, 9), 9 * factor + 1);
        nr_step first = nr_cadence_step(&cadence, -1, 0), later = nr_cadence_step(&cadence, 6, 7);
        assert_true(first.count == 1 && first.made == 0 && first.between.count == 0);
        assert_true(later.first == 6 * factor + 1 && later.count == factor && later.made == factor - 1);
        nr_between even = nr_evenly_between(factor);
        assert_int_equal(later.between.count, even.count);
        assert_memory_equal(later.between.phases, even.phases, sizeof even.phases);
    }
    assert_int_equal(opened((nr_cadence_options){8, .slow_motion = true}, milliseconds).rate.numerator, 30);
}

/* Each output frame comes once, at its true time, within the room that the cadence asks for. */
TEST(frames_lie_at_their_true_times)
{
    static const nr_ratio rates[] = {{24000, 1001}, {24, 1},       {25, 1}, {30000, 1001}, {30, 1},
                                     {50, 1},       {60000, 1001}, {60, 1}, {144, 1}};
    for (size_t pair = 0; pair < NR_COUNT(rates) * NR_COUNT(rates); pair++) {
        const nr_ratio in = rates[pair / NR_COUNT(rates)], out = rates[pair % NR_COUNT(rates)];
        const uint32_t slower = 1 + pair % 2;
        nr_cadence cadence = opened((nr_cadence_options){slower, out, slower > 1}, (nr_clock){in});
        uint64_t next = 0;
        uint32_t most = 0;
        for (int64_t frame = 0; frame < 7000; frame++) {
            nr_step step = nr_cadence_step(&cadence, frame - 1, frame);
            assert_int_equal(step.first, next);
            most = NR_MAX(most, step.between.count);
            for (uint64_t i = 0; i < step.count; i++, next++) {
                int made = nr_step_picture(&step, i);
                double shown = (double)frame - (made == NR_OWN_PICTURE ? 0 : 1.0 - step.between.phases[made]);
                double wanted = (double)next * nr_ratio_value(in) / nr_ratio_value(out) / slower;
                expect(fabs(shown - wanted) < 1e-7, "frame %f is shown for %f", shown, wanted);
            }
        }
        assert_int_equal(cadence.interpolate, most + 1);
    }
}

TEST(a_rounded_clock_still_passes_its_frames)
{
    nr_cadence cadence = opened((nr_cadence_options){1, {60, 1}}, milliseconds);
    nr_step step = nr_cadence_step(&cadence, 33, 67);
    assert_true(step.first == 3 && step.count == 2 && step.made == 1 && step.between.phases[0] == 0.5F);
    step = nr_cadence_step(&cadence, 67, 167);
    assert_true(step.first == 5 && step.count == 6 && step.between.count == 5);
    step = nr_cadence_step(&cadence, 67, 102);
    assert_true(step.count == 2 && step.made == 2);
    assert_int_equal(nr_cadence_step(&cadence, 33, 34).count, 0);
    assert_int_equal(nr_cadence_step(&cadence, 67, 33).count, 0);
}

TEST(a_pause_is_held_until_its_last_interval)
{
    nr_cadence cadence = opened((nr_cadence_options){1, {60, 1}}, milliseconds);
    nr_step step = nr_cadence_step(&cadence, 100, 5100);
    assert_true(step.first == 305 && step.count == 2 && step.between.count == 1);
    assert_int_equal(nr_step_picture(&step, 0), 0);
    assert_int_equal(nr_step_picture(&step, 1), NR_OWN_PICTURE);
}

TEST(a_slow_input_shares_its_pictures_out)
{
    nr_cadence cadence = opened((nr_cadence_options){1, {60, 1}}, (nr_clock){{1, 1}});
    nr_step step = nr_cadence_step(&cadence, 0, 1);
    assert_true(step.count == 60 && step.between.count == NR_MAX_INTERPOLATION - 1);
    for (uint64_t i = 0; i < 59; i++)
        assert_true(fabs(step.between.phases[nr_step_picture(&step, i)] - (double)(i + 1) / 60) < 1.0 / 16);
}

TEST(the_largest_numbers_give_valid_phases)
{
    const nr_stream_settings settings = {.interpolate = NR_MAX_INTERPOLATION};
    for (int round = 0; round < 20000; round++) {
        uint32_t terms[6];
        for (size_t i = 0; i < NR_COUNT(terms); i++)
            terms[i] = 1 + (random_below(i < 2 ? 100000000 : INT32_MAX) >> random_below(31));
        nr_cadence cadence = opened((nr_cadence_options){16, {terms[0], terms[1]}, true},
                                    (nr_clock){{terms[2], terms[3]}, {terms[4], terms[5]}, round % 2});
        int64_t earlier = (int64_t)random_bits() << random_below(30);
        nr_step step = nr_cadence_step(&cadence, earlier, earlier + (random_bits() >> random_below(32)));
        assert_int_equal(nr_between_check(&step.between, &settings, NULL), 0);
        assert_true(!step.count || nr_step_picture(&step, step.count - 1) < (int)step.between.count);
    }
}

TEST(rates_are_read_as_people_write_them)
{
    static const struct {
        const char *text;
        nr_ratio rate;
    } cases[] = {{"60", {60, 1}},
                 {"60.0", {60, 1}},
                 {"59.94", {60000, 1001}},
                 {"23.98", {24000, 1001}},
                 {"119.88", {120000, 1001}},
                 {"60000/1001", {60000, 1001}},
                 {"25:2", {25, 2}},
                 {".5", {1, 2}},
                 {"ntsc", {30000, 1001}},
                 {""},
                 {"0"},
                 {"-60"},
                 {"59,94"},
                 {"60/0"},
                 {"60/"},
                 {"60fps"},
                 {"99999999999999999999999"}};
    for (size_t i = 0; i < NR_COUNT(cases); i++) {
        nr_ratio rate;
        bool is_read = nr_read_rate(NULL, cases[i].text, &rate, NULL);
        expect(is_read ? !memcmp(&rate, &cases[i].rate, sizeof rate) : !cases[i].rate.numerator,
               "'%s' is misread", cases[i].text);
    }
}

TEST(any_text_is_a_sound_rate_or_none)
{
    static const char letters[] = "00112599./:-e ";
    for (int round = 0; round < 100000; round++) {
        char text[32] = "";
        for (uint32_t i = random_below(sizeof text); i-- > 0;)
            text[i] = letters[random_below(random_below(8) ? 8 : sizeof letters - 1)];
        nr_ratio rate;
        expect(!nr_read_rate(NULL, text, &rate, NULL) ||
                   (nr_ratio_is_known(rate) && rate.numerator <= 100000000),
               "'%s' is misread", text);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_factor_divides_each_interval),
        cmocka_unit_test(frames_lie_at_their_true_times),
        cmocka_unit_test(a_rounded_clock_still_passes_its_frames),
        cmocka_unit_test(a_pause_is_held_until_its_last_interval),
        cmocka_unit_test(a_slow_input_shares_its_pictures_out),
        cmocka_unit_test(the_largest_numbers_give_valid_phases),
        cmocka_unit_test(rates_are_read_as_people_write_them),
        cmocka_unit_test(any_text_is_a_sound_rate_or_none),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
