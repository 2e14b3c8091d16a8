/* Motion, confidence, depth and transforms, against docs/frame.md written out in double precision. */
#include "tests/unit/support/reference.h"
#include "tests/unit/support/rig.h"

#include <math.h>

enum { WIDTH = 23, HEIGHT = 14, PIXELS = WIDTH * HEIGHT };
static const nr_size size = {WIDTH, HEIGHT};
static const int sides[] = {WIDTH, HEIGHT};

static double clamp(double x, double low, double high)
{
    return fmin(fmax(x, low), high);
}

static double texel(const nr_plane *plane, int x, int y, int channel)
{
    nr_rect rect = nr_rect_resolve(plane->rect, plane->size);
    size_t column = (size_t)(rect.x + (x + 0.5) * rect.width / WIDTH),
           row = (size_t)(rect.y + (y + 0.5) * rect.height / HEIGHT);
    return ((const float *)(plane->data + row * plane->stride))[column * plane->channels + (size_t)channel];
}

static double bilinear(const rig_run *run, double x, double y, int channel)
{
    nr_rect rect = nr_rect_resolve(run->frame.reprojection.history_rect, size);
    x = rect.x + clamp(x, 0.5, WIDTH - 0.5) * rect.width / WIDTH - 0.5;
    y = rect.y + clamp(y, 0.5, HEIGHT - 0.5) * rect.height / HEIGHT - 0.5;
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        double column = floor(x) + (corner & 1), row = floor(y) + (corner >> 1);
        int index = (int)clamp(row, 0, HEIGHT - 1) * WIDTH + (int)clamp(column, 0, WIDTH - 1);
        sum +=
            (1 - fabs(x - column)) * (1 - fabs(y - row)) * reference_half(run->history[index * 3 + channel]);
    }
    return sum;
}

static double catmull_rom(const rig_run *run, const double p[2], int channel)
{
    double at[2][3], weight[2][3], sum = 0, total = 0;
    for (int axis = 0; axis < 2; axis++) {
        double b = floor(p[axis] - 0.5) + 0.5, t = p[axis] - b;
        double w0 = t * t - (t + t * t * t) / 2, w1 = 1.5 * t * t * t - 2.5 * t * t + 1,
               w3 = (t * t * t - t * t) / 2;
        double wm = 1 - w0 - w3;
        memcpy(at[axis], (double[]){b - 1, b + (wm - w1) / wm, b + 2}, sizeof at[axis]);
        memcpy(weight[axis], (double[]){w0, wm, w3}, sizeof weight[axis]);
    }
    for (int i = 0; i < 9; i++) {
        double w = i % 3 == 1 || i / 3 == 1 ? weight[0][i % 3] * weight[1][i / 3] : 0;
        sum += w * bilinear(run, at[0][i % 3], at[1][i / 3], channel);
        total += w;
    }
    return sum / total;
}

static void find_closest(const nr_frame *frame, int *x, int *y)
{
    const int from_x = *x, from_y = *y, offsets[4][2] = {{-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    for (int i = 0; i < 4 && frame->reprojection.depth_mode == NR_DEPTH_CLOSEST; i++) {
        int other_x = (int)clamp(from_x + offsets[i][0], 0, WIDTH - 1),
            other_y = (int)clamp(from_y + offsets[i][1], 0, HEIGHT - 1);
        double best = texel(&frame->guides[NR_DEPTH], *x, *y, 0),
               other = texel(&frame->guides[NR_DEPTH], other_x, other_y, 0);
        if (frame->reprojection.depth_inverted ? other > best : other < best) {
            *x = other_x;
            *y = other_y;
        }
    }
}

/* With a head that changes no colour and trusts the history fully. */
static double expected_output(const rig_run *run, int x, int y, int channel)
{
    const nr_frame *frame = &run->frame;
    const nr_reprojection *how = &frame->reprojection;
    const nr_plane *motion = &frame->guides[NR_MOTION];
    nr_plane colour_plane = float_plane(frame->colour.size, 3, (const float *)frame->colour.data[0]);
    colour_plane.rect = frame->colour.rect;
    double colour = texel(&colour_plane, x, y, channel), p[2] = {x + 0.5, y + 0.5};
    double q =
        frame->guides[NR_CONFIDENCE].data ? clamp(texel(&frame->guides[NR_CONFIDENCE], x, y, 0), 0, 1) : 1;
    double strength = frame->guides[NR_MASK].data ? texel(&frame->guides[NR_MASK], x, y, 0) : 1;

    find_closest(frame, &x, &y);
    nr_rect rect = nr_rect_resolve(motion->rect, motion->size);
    for (int axis = 0; axis < 2; axis++) {
        double uv = texel(motion, x, y, axis);
        if (how->units == NR_MOTION_PIXEL)
            uv = (uv * how->scale[axis] + how->jitter[axis]) / (axis ? rect.height : rect.width);
        if (!isfinite(uv))
            return colour;
        p[axis] += uv * sides[axis];
    }
    return clamp(colour + strength * q * q * (catmull_rom(run, p, channel) - colour), 0, 1);
}

static rig_run trusting_run(void)
{
    float *head = constant_floats(PIXELS * 4, 0);
    for (int i = 0; i < PIXELS; i++)
        head[4 * i + 3] = 100;
    return (rig_run){.frame = nr_default_frame(float_picture(size, random_floats(PIXELS * 3, 0, 1))),
                     .size = size,
                     .blend_scale = 1,
                     .history = random_floats(PIXELS * 3, 0, 1),
                     .head = head};
}

/* Of any size, and half the time a rectangle in it. */
static nr_plane random_plane(uint32_t channels, float low, float high)
{
    nr_size resource = {4 + random_below(50), 4 + random_below(30)};
    nr_plane plane =
        float_plane(resource, channels, random_floats(nr_size_area(resource) * channels, low, high));
    if (random_below(2))
        plane.rect = (nr_rect){random_below(3), random_below(3), 1 + random_below(resource.width - 2),
                               1 + random_below(resource.height - 2)};
    return plane;
}

static void randomise(rig_run *run)
{
    nr_frame *frame = &run->frame;
    nr_reprojection *how = &frame->reprojection;
    *how = (nr_reprojection){
        .units = random_below(2), .depth_mode = random_below(2), .depth_inverted = random_below(2)};
    for (int axis = 0; axis < 2; axis++) {
        how->scale[axis] = random_between(-2, 2);
        how->jitter[axis] = random_between(-1, 1);
    }
    if (random_below(3) == 0)
        how->history_rect = (nr_rect){2, 1, 12 + random_below(9), 5 + random_below(8)};

    float reach = how->units == NR_MOTION_UV ? 0.3F : 4;
    frame->guides[NR_MOTION] = random_plane(2, -reach, reach);
    ((float *)frame->guides[NR_MOTION].data)[random_below(32)] = random_below(2) ? NAN : INFINITY;
    frame->guides[NR_DEPTH] = random_plane(1, 1, 9);
    if (random_below(2))
        frame->guides[NR_CONFIDENCE] = random_plane(1, -0.2F, 1.2F);
    if (random_below(2))
        frame->guides[NR_MASK] = random_plane(3, 0, 1);
    if (random_below(2)) {
        nr_plane colour = random_plane(3, 0, 1);
        frame->colour = float_picture(colour.size, (const float *)colour.data);
        frame->colour.rect = colour.rect;
    }
}

TEST(any_mix_of_guides_and_transforms_follows_the_formulas)
{
    for (int round = 0; round < 100; round++) {
        rig_run run = trusting_run();
        randomise(&run);
        run_rig(&run);
        for (int i = 0; i < PIXELS * 3; i++) {
            double got = ((float *)run.output.data[0])[i],
                   wanted = expected_output(&run, i / 3 % WIDTH, i / 3 / WIDTH, i % 3);
            expect(fabs(got - wanted) < 5e-5, "round %d, value %d is %g, not %g", round, i, got, wanted);
        }
    }
}

TEST(content_that_moved_right_has_negative_motion)
{
    rig_run run = trusting_run();
    run.frame.guides[NR_MOTION] = float_plane((nr_size){1, 1}, 2, (float[]){-4.0F / WIDTH, 0});
    run.frame.reprojection.units = NR_MOTION_UV;
    run_rig(&run);
    for (int x = 4; x < WIDTH; x++)
        assert_true(fabs(((float *)run.output.data[0])[3 * x] - reference_half(run.history[3 * (x - 4)])) <
                    1e-5);
}

TEST(with_no_motion_the_history_reaches_the_features_unfiltered)
{
    rig_run run = trusting_run();
    run_rig(&run);
    for (int i = 0; i < PIXELS * 3; i++)
        assert_true(run.features[i / 3 * 16 + 7 + i % 3] ==
                    reference_half(reference_half(reference_half(run.history[i]) - 0.5) / 8));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_guides_and_transforms_follows_the_formulas),
        cmocka_unit_test(content_that_moved_right_has_negative_motion),
        cmocka_unit_test(with_no_motion_the_history_reaches_the_features_unfiltered),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
