/* The scalar number formats, and the shared source's elementary functions and noise. */
#include "shaders/common/prelude.h"
#include "tests/unit/support/reference.h"
#include "tests/unit/support/unit.h"

#include "shaders/common/features.h"

TEST(every_half_and_e4m3_code_survives_a_round_trip)
{
    for (uint32_t bits = 0; bits < 0x10000; bits++)
        if ((bits & 0x7fff) <= 0x7c00)
            assert_int_equal(nr_float_to_half(nr_half_to_float((uint16_t)bits)), bits);
    for (uint32_t code = 0; code < 0x100; code++)
        assert_int_equal(nr_float_to_e4m3(nr_e4m3_to_float((uint8_t)code)), (code & 0x7f) == 0x7f ? 0 : code);
}

TEST(every_half_rounds_to_the_right_e4m3)
{
    for (uint32_t bits = 0; bits < 0x10000; bits++) {
        float x = nr_half_to_float((uint16_t)bits);
        assert_int_equal(nr_float_bits(nr_e4m3_to_float(nr_float_to_e4m3(x))),
                         nr_float_bits((float)reference_e4m3(x)));
    }
}

TEST(floats_around_every_tie_round_to_the_right_half)
{
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        float below = nr_half_to_float(bits), tie = (float)(below + half_step(below) / 2);
        const float cases[] = {below, nextafterf(tie, 0), tie, nextafterf(tie, INFINITY), -tie};
        for (size_t i = 0; i < NR_COUNT(cases); i++) {
            float x = cases[i], wanted = (float)reference_half(x);
            assert_int_equal(nr_float_bits(nr_round_half(x)), nr_float_bits(wanted));
            if (fabsf(x) <= NR_HALF_MAX) {
                assert_int_equal(nr_float_bits(round_half(x)), nr_float_bits(wanted));
                assert_int_equal(half_bits_nearest(x), nr_float_to_half(wanted));
                assert_int_equal(half_bits_toward_zero(x), bits | (x < 0 ? 0x8000 : 0));
            }
        }
    }
}

static void expect_near(const char *name, double x, double got, double wanted, double tolerance)
{
    expect(fabs(got - wanted) <= tolerance, "%s(%.9g) is %.9g, not %.9g", name, x, got, wanted);
}

TEST(elementary_functions_are_accurate)
{
    assert_true(reciprocal(1) == 1 && square_root(0) == 0 && natural_log(1) == 0 && power_of_two(0) == 1);
    for (int i = 0; i < 200000; i++) {
        float x = exp2f(random_between(-24, 8)), y = random_between(-30, 30);
        uint32_t turn = random_below(1U << 24) + 1;
        expect_near("reciprocal", x, reciprocal(x), 1.0 / x, 2e-7 / x);
        expect_near("square_root", x, square_root(x), sqrt((double)x), 2e-7 * sqrt((double)x));
        expect_near("natural_log", x, natural_log(x), log((double)x), 4e-7 * fabs(log((double)x)));
        expect_near("sigmoid", y, sigmoid(y), 1 / (1 + exp((double)-y)), 3e-7);
        expect_near("sine_of_turn", turn, sine_of_turn(turn), sin(turn * 0x1p-23 * M_PI), 2e-7);
    }
}

TEST(noise_matches_the_published_examples)
{
    static const struct {
        uint32_t x, y, index, hash;
        float noise[3];
    } examples[] = {
        {0, 0, 0, 0x0a913ff8, {-0.2196044921875F, 1.0283203125F, 0.1273193359375F}},
        {1, 0, 0, 0x54e7d19f, {0.170166015625F, 1.9375F, 0.325439453125F}},
        {319, 319, 7, 0x5caf764b, {1.9755859375F, -0.69921875F, 0.826171875F}},
    };
    for (size_t i = 0; i < NR_COUNT(examples); i++) {
        assert_int_equal(pixel_hash(examples[i].x, examples[i].y, examples[i].index), examples[i].hash);
        pixel_noise noise = noise_at((int)examples[i].x, (int)examples[i].y, examples[i].index);
        assert_memory_equal(noise.value, examples[i].noise, sizeof noise.value);
    }
}

TEST(noise_is_within_a_half_step_of_the_true_value)
{
    for (int i = 0; i < 300000; i++) {
        uint32_t x = random_below(8320), y = random_below(8320), index = random_bits(),
                 m = pixel_hash(x, y, index);
        double r0 = sqrt(-2 * log(uniform_count(m * 0x2c9277b5 + 0xac564b05) * 0x1p-24));
        double r1 = sqrt(-2 * log(uniform_count(m * 0xcaa5b80d + 0x21dd796b) * 0x1p-24));
        double a0 = uniform_count(m * 0xfa6dc5f9 + 0x4712a88e) * 0x1p-23 * M_PI;
        double a1 = uniform_count(m * 0x83232c31 + 0x3463e0ac) * 0x1p-23 * M_PI;
        const double wanted[] = {r0 * cos(a0), r0 * sin(a0), r1 * cos(a1)};
        pixel_noise noise = noise_at((int)x, (int)y, index);
        for (int c = 0; c < 3; c++)
            expect_near("noise", m, noise.value[c], wanted[c], fmax(half_step(wanted[c]), 0x1p-16));
    }
}

TEST(the_padding_mirrors_the_picture)
{
    const int wanted[] = {0, 1, 2, 3, 2, 1, 0, 0, 0};
    for (int i = 0; i < (int)NR_COUNT(wanted); i++) {
        assert_int_equal(mirror(i, 4), wanted[i]);
        assert_int_equal(mirror(i, 1), 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_and_e4m3_code_survives_a_round_trip),
        cmocka_unit_test(every_half_rounds_to_the_right_e4m3),
        cmocka_unit_test(floats_around_every_tie_round_to_the_right_half),
        cmocka_unit_test(elementary_functions_are_accurate),
        cmocka_unit_test(noise_matches_the_published_examples),
        cmocka_unit_test(noise_is_within_a_half_step_of_the_true_value),
        cmocka_unit_test(the_padding_mirrors_the_picture),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
