/* Integer, YUV and premultiplied pictures on their way in and out. */
#include "base/numbers.h"
#include "tests/unit/support/rig.h"

static const nr_size size = {9, 7};
enum { PIXELS = 9 * 7 };

static nr_format yuv(uint32_t bits, nr_matrix matrix, nr_range range)
{
    return (nr_format){NR_YUV,
                       bits > 8 ? NR_U16 : NR_U8,
                       bits,
                       .chroma_shift_x = 1,
                       .chroma_shift_y = 1,
                       .matrix = matrix,
                       .range = range};
}

static uint8_t *sample_at(const nr_picture *picture, uint32_t plane, size_t x, size_t y)
{
    return picture->data[plane] + y * picture->stride[plane] + x * nr_sample_bytes(picture->format.type);
}

static int sample(const nr_picture *picture, uint32_t plane, size_t x, size_t y)
{
    return (int)nr_load_le(sample_at(picture, plane, x, y), nr_sample_bytes(picture->format.type));
}

static rig_run blank_run(nr_format format)
{
    uint8_t *data = scratch(nr_picture_packed_bytes(&format, size));
    return (rig_run){.frame = nr_default_frame(nr_picture_packed(&format, size, data)), .size = size};
}

static rig_run flat_run(nr_format format, const uint32_t samples[3])
{
    rig_run run = blank_run(format);
    for (uint32_t plane = 0; plane < 3 && run.frame.colour.data[plane]; plane++) {
        size_t count = nr_size_area(nr_format_plane_size(&format, size, plane));
        for (size_t i = 0; i < count; i++)
            nr_store_le(sample_at(&run.frame.colour, plane, i, 0), samples[plane],
                        nr_sample_bytes(format.type));
    }
    return run;
}

static float seen(const rig_run *run, size_t pixel, size_t channel)
{
    return run->features[pixel * 16 + 4 + channel] * 8 + 0.5F;
}

static float *flat_head(float r, float g, float b)
{
    float *head = constant_floats(PIXELS * 4, 0);
    for (int i = 0; i < PIXELS; i++)
        memcpy(head + 4 * i, (float[]){4 * r, 4 * g, 4 * b}, 3 * sizeof(float));
    return head;
}

TEST(known_colours_reach_the_network)
{
    const struct {
        nr_format format;
        uint32_t samples[3];
        float rgb[3];
    } known[] = {
        {yuv(8, NR_BT709, NR_RANGE_LIMITED), {63, 102, 240}, {1, 0, 0}},
        {yuv(8, NR_BT601, NR_RANGE_LIMITED), {81, 90, 240}, {1, 0, 0}},
        {yuv(10, NR_BT2020, NR_RANGE_LIMITED), {294, 387, 960}, {1, 0, 0}},
        {yuv(8, NR_BT601, NR_RANGE_FULL), {29, 255, 107}, {0, 0, 1}},
        {yuv(8, NR_BT601, NR_RANGE_LIMITED), {145, 54, 34}, {0, 1, 0}},
        {yuv(8, NR_BT709, NR_RANGE_LIMITED), {16, 128, 128}, {0, 0, 0}},
        {yuv(8, NR_BT709, NR_RANGE_FULL), {16, 128, 128}, {0.0627F, 0.0627F, 0.0627F}},
        {yuv(16, NR_BT709, NR_RANGE_LIMITED), {235 * 256, 32768, 32768}, {1, 1, 1}},
        {{NR_GREY, NR_U16, 12, .range = NR_RANGE_FULL}, {1024}, {0.25F, 0.25F, 0.25F}},
    };
    for (size_t i = 0; i < NR_COUNT(known); i++) {
        rig_run run = flat_run(known[i].format, known[i].samples);
        run_rig(&run);
        for (size_t c = 0; c < PIXELS * 3; c++)
            expect(fabsf(seen(&run, c / 3, c % 3) - known[i].rgb[c % 3]) < 0.006F, "colour %zu has %g", i,
                   seen(&run, c / 3, c % 3));
    }
}

TEST(a_change_comes_back_as_the_samples_of_the_new_colour)
{
    for (uint32_t round = 0; round < 18; round++) {
        nr_format format = yuv(10, NR_BT709, NR_RANGE_LIMITED);
        format.chroma_shift_x = round % 3;
        format.chroma_shift_y = round / 3 % 2;
        format.siting = round / 6;
        rig_run run = flat_run(format, (uint32_t[]){502, 512, 512});
        run.head = flat_head(0.5F, -0.5F, -0.5F);
        run_rig(&run);
        const int red[] = {250, 409, 960};
        for (uint32_t plane = 0; plane < 3; plane++)
            for (size_t i = 0; i < nr_size_area(nr_format_plane_size(&format, size, plane)); i++)
                assert_int_equal(sample(&run.output, plane, i, 0), red[plane]);
    }
}

TEST(ten_bits_are_kept_in_both_directions)
{
    rig_run darker = flat_run(yuv(10, NR_BT709, NR_RANGE_LIMITED), (uint32_t[]){500, 512, 512});
    rig_run lighter = flat_run(yuv(10, NR_BT709, NR_RANGE_LIMITED), (uint32_t[]){501, 512, 512});
    lighter.head = flat_head(1.0F / 876, 1.0F / 876, 1.0F / 876);
    run_rig(&darker);
    run_rig(&lighter);
    assert_true(seen(&darker, 0, 1) < seen(&lighter, 0, 1));
    assert_int_equal(sample(&lighter.output, 0, 0, 0), 502);
}

TEST(chroma_is_interpolated_from_where_it_is_sited)
{
    /* The share of chroma sample (1, 1) in pixels (1, 2), (2, 2) and (2, 1). */
    const float shares[][3] = {[NR_SITING_CENTRE] = {0.1875F, 0.5625F, 0.1875F},
                               [NR_SITING_LEFT] = {0.375F, 0.75F, 0.25F},
                               [NR_SITING_TOP_LEFT] = {0.5F, 1, 0.5F}};
    const size_t pixels[] = {2 * 9 + 1, 2 * 9 + 2, 1 * 9 + 2};
    for (nr_siting siting = 0; siting <= NR_SITING_TOP_LEFT; siting++) {
        nr_format format = yuv(8, NR_BT601, NR_RANGE_FULL);
        format.siting = siting;
        rig_run run = flat_run(format, (uint32_t[]){0, 128, 128});
        *sample_at(&run.frame.colour, 2, 1, 1) = 228;
        run_rig(&run);
        for (int i = 0; i < 3; i++)
            assert_true(fabsf(seen(&run, pixels[i], 0) - shares[siting][i] * 1.402F * 100 / 255) < 0.001F);
    }
}

TEST(at_intensity_zero_any_integer_picture_returns_its_bytes)
{
    for (int round = 0; round < 150; round++) {
        nr_format format = {.layout = random_below(5),
                            .bits = 8 + random_below(9),
                            .siting = random_below(3),
                            .matrix = random_below(3),
                            .range = random_below(2)};
        format.type = format.bits > 8 ? NR_U16 : NR_U8;
        format.premultiplied = (format.layout == NR_RGBA || format.layout == NR_YUVA) && random_below(2);
        if (nr_format_planes(&format) > 1) {
            format.chroma_shift_x = random_below(3);
            format.chroma_shift_y = random_below(2);
        }
        rig_run run = blank_run(format);
        size_t bytes = nr_picture_packed_bytes(&format, size);
        for (size_t i = 0; i < bytes; i++)
            run.frame.colour.data[0][i] = (uint8_t)random_bits();
        run.head = random_floats(PIXELS * 4, -4, 4);
        run.frame.controls.intensity = 0;
        run_rig(&run);
        assert_memory_equal(run.output.data[0], run.frame.colour.data[0], bytes);
    }
}

TEST(samples_outside_the_range_keep_their_excess)
{
    rig_run run = flat_run(yuv(8, NR_BT709, NR_RANGE_LIMITED), (uint32_t[]){250, 128, 128});
    run.head = flat_head(-10.0F / 219, -10.0F / 219, -10.0F / 219);
    run_rig(&run);
    assert_int_equal(sample(&run.output, 0, 3, 3), 240);
}

TEST(premultiplied_colour_is_divided_and_its_change_multiplied)
{
    rig_run run = blank_run((nr_format){NR_RGBA, NR_U8, 8, .premultiplied = true});
    memcpy(run.frame.colour.data[0], (uint8_t[]){50, 50, 50, 100, 7, 8, 9, 0}, 8);
    run.head = flat_head(0.25F, 0, -0.25F);
    run_rig(&run);
    assert_true(seen(&run, 0, 0) == 0.5F);
    assert_memory_equal(run.output.data[0], ((uint8_t[]){75, 50, 25, 100, 7, 8, 9, 0}), 8);

    run = blank_run((nr_format){NR_RGBA, NR_F16, .premultiplied = true});
    const float in[] = {0.25F, 0.25F, 0.25F, 0.5F, 3, 0, 0, 0},
                wanted[] = {0.375F, 0.25F, 0.125F, 0.5F, 3, 0, 0, 0};
    for (int i = 0; i < 8; i++)
        ((uint16_t *)run.frame.colour.data[0])[i] = nr_float_to_half(in[i]);
    run.head = flat_head(0.25F, 0, -0.25F);
    run_rig(&run);
    for (int i = 0; i < 8; i++)
        assert_true(nr_half_to_float(((uint16_t *)run.output.data[0])[i]) == wanted[i]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_colours_reach_the_network),
        cmocka_unit_test(a_change_comes_back_as_the_samples_of_the_new_colour),
        cmocka_unit_test(ten_bits_are_kept_in_both_directions),
        cmocka_unit_test(chroma_is_interpolated_from_where_it_is_sited),
        cmocka_unit_test(at_intensity_zero_any_integer_picture_returns_its_bytes),
        cmocka_unit_test(samples_outside_the_range_keep_their_excess),
        cmocka_unit_test(premultiplied_colour_is_divided_and_its_change_multiplied),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
