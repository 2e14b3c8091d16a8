/* The tests of nr-model check for the pictures between frames. */
#include "base/embed.h"
#include "engine/families/generation/layers.h"
#include "tools/nr-model/checks.h"

#include <math.h>
#include <stdlib.h>

NR_EMBED(nr_earlier_frame, "tests/data/vectors/interpolation/65x33-hot/a.f32");
NR_EMBED(nr_later_frame, "tests/data/vectors/interpolation/65x33-hot/b.f32");
NR_EMBED(nr_frame_between, "tests/data/vectors/interpolation/65x33-hot/out-0.75.f32");

enum { WIDTH = 65, HEIGHT = 33, VALUES = WIDTH * HEIGHT * 3 };

#define EXACT_LIMIT 2e-5
#define FAST_LIMIT (1 / 255.0)

typedef struct pictures {
    float output[VALUES], made[VALUES], wanted[VALUES];
} pictures;

static nr_picture picture_of(const void *values)
{
    return nr_picture_packed(&(nr_format){NR_RGB, NR_F32}, (nr_size){WIDTH, HEIGHT}, (uint8_t *)values);
}

/* The pair follows a frame, so that the built-in interpolation has an acceleration to allow for. */
static int run_pair(nr_networks networks, pictures *all, nr_error *error)
{
    nr_stream_settings settings = nr_bare_stream_settings();
    settings.interpolate = 2;
    settings.no_render = true;
    const nr_picture output = picture_of(all->output);
    nr_stream *stream = NULL;
    int status = nr_stream_open(networks, output.size, &settings, &stream, error);
    for (uint32_t index = 0; !status && index < 3; index++) {
        nr_frame frame = nr_default_frame(picture_of(index == 1 ? nr_earlier_frame : nr_later_frame));
        frame.index = index;
        frame.between = (nr_between){index == 2, {0.75F}, (uint8_t *)all->made};
        status = nr_stream_process(stream, &frame, &output, NULL, error);
    }
    nr_stream_close(stream);
    return status;
}

/* With no model, it uses the built-in interpolation. */
static int interpolate(nr_device *device, const nr_model *model, pictures *all, nr_error *error)
{
    nr_networks networks = {0};
    nr_model *renderer = NULL;
    int status = nr_model_builtin(&renderer, error);
    if (!status)
        status = nr_network_load(device, renderer, &networks.renderer, error);
    if (!status && model)
        status = nr_network_load(device, model, &networks.interpolator, error);
    if (!status)
        status = run_pair(networks, all, error);
    nr_network_close(networks.interpolator);
    nr_network_close(networks.renderer);
    nr_model_close(renderer);
    return status;
}

static double largest_error(const pictures *all)
{
    double largest = 0;
    for (size_t i = 0; i < VALUES; i++)
        largest = isnan(all->made[i]) ? INFINITY : fmax(largest, fabsf(all->made[i] - all->wanted[i]));
    return largest;
}

int nr_check_generation(nr_device *device, nr_error *finding)
{
    pictures *all = malloc(sizeof *all);
    nr_model *model = NULL;
    int status =
        all ? nr_generation_synthesise(1, true, &model, finding) : nr_fail_memory(finding, "the frames");
    if (!status)
        status = interpolate(device, model, all, finding);
    if (!status) {
        memcpy(all->wanted, nr_frame_between, sizeof all->wanted);
        double limit = nr_device_describe(device)->precision == NR_FAST ? FAST_LIMIT : EXACT_LIMIT;
        status = nr_fail(finding, largest_error(all) <= limit ? 0 : -EDOM,
                         "off the vector by %.2g, with a limit of %.2g", largest_error(all), limit);
    }
    nr_model_close(model);
    free(all);
    return status;
}

int nr_check_flow_interpolation(nr_device *device, nr_device *cpu, nr_error *finding)
{
    pictures *all = malloc(sizeof *all);
    int status = all ? interpolate(cpu, NULL, all, finding) : nr_fail_memory(finding, "the frames");
    if (!status) {
        memcpy(all->wanted, all->made, sizeof all->wanted);
        status = interpolate(device, NULL, all, finding);
    }
    if (!status) {
        double off = largest_error(all);
        status = nr_fail(
            finding, off <= (nr_device_describe(device)->precision == NR_FAST ? FAST_LIMIT : 0) ? 0 : -EDOM,
            off == 0 ? "equal to the CPU's" : "off the CPU's by %.2g", off);
    }
    free(all);
    return status;
}
