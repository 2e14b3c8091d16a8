/* Features and composition: the stage vectors, the controls, the grade, and numbers that are not numbers. */
#include "tests/unit/support/reference.h"
#include "tests/unit/support/rig.h"

#include <math.h>

static const nr_size size = {56, 40};
enum { PIXELS = 56 * 40 };

static float *read_vector(const char *name, long frame, size_t channels)
{
    char path[128];
    snprintf(path, sizeof path, "tests/data/vectors/frames/%s.f32", name);
    size_t bytes = PIXELS * channels * sizeof(float);
    float *data = scratch(bytes);
    FILE *file = fopen(path, "rb");
    expect(file && fseek(file, frame * (long)bytes, SEEK_SET) == 0 && fread(data, bytes, 1, file) == 1,
           "cannot read %s", path);
    fclose(file);
    return data;
}

static rig_run plain_run(const float *colour)
{
    return (rig_run){
        .frame = nr_default_frame(float_picture(size, colour)), .size = size, .blend_scale = 0.75F};
}

TEST(both_halves_of_the_frame_meet_the_stage_vectors)
{
    rig_run run = plain_run(read_vector("colour", 1, 3));
    run.frame.index = 1;
    run.frame.controls.intensity = 0.8F;
    run.frame.guides[NR_MOTION] = float_plane(size, 2, read_vector("motion", 1, 2));
    run.frame.guides[NR_MASK] = float_plane(size, 3, read_vector("mask", 1, 3));
    run.history = read_vector("stages/history-in", 0, 3);
    run.head = read_vector("stages/head", 0, 4);
    run_rig(&run);

    const float *features = read_vector("stages/features", 0, 16);
    for (int i = 0; i < PIXELS * 16; i++)
        expect(fabsf(run.features[i] - features[i]) <= fmax(half_step(features[i]), 0x1p-13),
               "feature %d is %g, not %g", i % 16, run.features[i], features[i]);

    const float *output = read_vector("expected-masked", 1, 3),
                *history = read_vector("stages/history-out", 0, 3);
    int equal = 0;
    for (int i = 0; i < PIXELS * 3; i++) {
        assert_true(fabsf(((float *)run.output.data[0])[i] - output[i]) <= 1e-4F);
        assert_true(fabsf(run.new_history[i] - history[i]) <= half_step(history[i]));
        equal += run.new_history[i] == history[i];
    }
    expect(equal >= 0.97 * PIXELS * 3, "only %d values of the history are equal", equal);
}

static void expect_control_features(rig_run run, const float wanted[6])
{
    run_rig(&run);
    assert_memory_equal(run.features + 10, wanted, 6 * sizeof(float));
    assert_memory_equal(run.features + 4, run.features + 7, 3 * sizeof(float));
    assert_true(run.features[3] == 1);
}

TEST(profiles_controls_and_masks_become_features)
{
    rig_run run = plain_run(random_floats(PIXELS * 3, 0, 1));
    const float by_profile[][6] = {
        {0, 1, 1, -1, -1}, {1.0F / 128, 1, 1, -1, -1}, {2.0F / 128, 1, 1, -1, -1}, {0, 0, 0, -1, -1}};
    for (nr_profile profile = 0; profile <= NR_PROFILE_NEUTRAL; profile++) {
        run.frame.controls = nr_profile_controls(profile);
        expect_control_features(run, by_profile[profile]);
    }
    run.frame.controls =
        (nr_controls){.style = 64, .tone = 0.75F, .structure = 0.25F, .skin = 0.5F, .auto_mask = true};
    expect_control_features(run, (float[6]){0.5F, 0.75F, 1, 0.5F, 0.25F});
    run.frame.controls.skin = -1;
    expect_control_features(run, (float[6]){0.5F, 0.75F, 1, 0.25F, 0.25F});
    run.frame.guides[NR_MASK] = float_plane((nr_size){1, 1}, 3, (float[]){0, 0.5F, 2});
    expect_control_features(run, (float[6]){0.5F, 0.375F, 0.5F, -1, -1});
    run.frame.guides[NR_MASK] = (nr_plane){(uint8_t[]){9, 255, 0, 9}, NR_U8, 4, {1, 1}, {0}, 4};
    expect_control_features(run, (float[6]){0.5F, 0.75F, 0, -1, -1});
    run.mask_is_skin = true;
    run.frame.controls.skin = 1.5F;
    run.frame.guides[NR_MASK] = float_plane((nr_size){1, 1}, 3, (float[]){1, 1, 0.5F});
    expect_control_features(run, (float[6]){0.5F, 0.75F, 1, 0.75F, 0.125F});
    run.frame.controls.auto_mask = false;
    expect_control_features(run, (float[6]){0.5F, 0.75F, 0.125F, -1, -1});
}

static void reference_grade(const float *t, uint32_t style, double w, double *x)
{
    double ev = style == 1 ? -0.1 * w : 0, k = style == 1 ? -0.25 * w : 0;
    double s = style == 1 ? -0.1 * w : style == 2 ? -0.15 * w : 0;
    for (int c = 0; c < 3; c++) {
        x[c] = t[c] * exp2(ev);
        x[c] += k * (x[c] * x[c] * (3 - 2 * x[c]) - x[c]);
    }
    double lightness = (fmax(fmax(x[0], x[1]), x[2]) + fmin(fmin(x[0], x[1]), x[2])) / 2;
    for (int c = 0; c < 3; c++)
        x[c] = lightness + (1 + s) * (x[c] - lightness);
}

TEST(grade_and_intensity_reach_the_output_but_not_the_history)
{
    const float *colour = random_floats(PIXELS * 3, 0, 1);
    for (uint32_t round = 0; round < 8; round++) {
        rig_run run = plain_run(colour);
        run.frame.controls = (nr_controls){
            .style = round % 4, .tone = round < 4 ? 0.6F : 2, .intensity = round < 4 ? 0.5F : 3};
        run_rig(&run);
        for (int i = 0; i < PIXELS * 3; i++) {
            double graded[3];
            reference_grade(colour + i / 3 * 3, round % 4, round < 4 ? 0.6 : 1, graded);
            double wanted = colour[i] + (round < 4 ? 0.5 : 1) * (graded[i % 3] - colour[i]);
            assert_true(fabs(((float *)run.output.data[0])[i] - wanted) < 1e-6);
            assert_true(run.new_history[i] <= colour[i] &&
                        run.new_history[i] > colour[i] - half_step(colour[i]));
        }
    }
}

static float *wild_floats(size_t count)
{
    const float wild[] = {NAN,    -NAN,          INFINITY,    -INFINITY, 3e38F,
                          -3e38F, 2147483648.0F, -8388607.5F, 1e-42F,    -0.0F};
    float *floats = random_floats(count, -2, 2);
    for (size_t i = 0; i < count; i++)
        if (random_below(3) == 0)
            floats[i] = wild[random_below(NR_COUNT(wild))];
    return floats;
}

TEST(wild_numbers_poison_neither_the_output_nor_the_history)
{
    const float *history = random_floats(PIXELS * 3, 0, 1);
    for (int round = 0; round < 12; round++) {
        rig_run run = plain_run(wild_floats(PIXELS * 3));
        for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++)
            run.frame.guides[guide] = float_plane(size, nr_guide_channels(guide), wild_floats(PIXELS * 3));
        run.frame.reprojection.depth_mode = NR_DEPTH_CLOSEST;
        run.frame.reprojection.scale[0] = round % 2 ? 1e38F : 1;
        run.frame.controls.style = (uint32_t)round % 3;
        run.blend_scale = round % 4 ? 2 : NAN;
        run.head = wild_floats(PIXELS * 4);
        run.history = history;
        run_rig(&run);
        for (int i = 0; i < PIXELS * 16; i++)
            assert_true(isfinite(run.features[i]));
        for (int i = 0; i < PIXELS * 3; i++) {
            float output = ((float *)run.output.data[0])[i];
            assert_true(output >= 0 && output <= 1 && fabsf(run.new_history[i]) <= 16);
        }
        history = run.new_history;
    }
}

TEST(nan_colour_counts_as_black)
{
    rig_run run = plain_run(constant_floats(PIXELS * 3, NAN));
    run_rig(&run);
    assert_true(run.features[4] == -0.0625F && ((float *)run.output.data[0])[0] == 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_halves_of_the_frame_meet_the_stage_vectors),
        cmocka_unit_test(profiles_controls_and_masks_become_features),
        cmocka_unit_test(grade_and_intensity_reach_the_output_but_not_the_history),
        cmocka_unit_test(wild_numbers_poison_neither_the_output_nor_the_history),
        cmocka_unit_test(nan_colour_counts_as_black),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
