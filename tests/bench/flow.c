/* Estimates the flow of each pair of 8-bit RGB frames on stdin, on one thread, for tools/flow.py.
 * For each pair it writes the flow view as floats, and then the median seconds of the flow stage as a double.
 */
#include "base/program.h"
#include "base/statistics.h"
#include "base/util.h"
#include "engine/model/synth.h"
#include "engine/setup.h"

#include <stdlib.h>

enum { MOST_RUNS = 99 };

typedef struct pair {
    nr_size size;
    uint32_t runs;
    uint8_t *codes;
    float *frames[2], *view;
} pair;

static nr_picture picture_of(const pair *all, float *pixels)
{
    return nr_picture_packed(&(nr_format){.layout = NR_RGB, .type = NR_F32}, all->size, (uint8_t *)pixels);
}

static int measure(nr_stream *stream, const pair *all, nr_error *error)
{
    double seconds[MOST_RUNS];
    nr_picture output = picture_of(all, all->view);
    for (uint32_t i = 0; i < 2 * all->runs; i++) {
        nr_frame frame = nr_default_frame(picture_of(all, all->frames[i % 2]));
        nr_frame_report report;
        frame.index = i;
        int status = nr_stream_process(stream, &frame, &output, &report, error);
        if (status)
            return status;
        seconds[i / 2] = report.stage_seconds[NR_FLOW_STAGE];
    }
    double median = nr_quantile(seconds, all->runs, 0.5);
    fwrite(all->view, sizeof(float[3]), nr_size_area(all->size), stdout);
    fwrite(&median, sizeof median, 1, stdout);
    return 0;
}

static int measure_all(nr_stream *stream, pair *all, nr_error *error)
{
    size_t values = 3 * nr_size_area(all->size);
    float *floats = malloc(3 * values * sizeof(float));
    all->codes = malloc(2 * values);
    int status = floats && all->codes ? 0 : nr_fail_memory(error, "the frames");
    while (!status && fread(all->codes, values, 2, stdin) == 2) {
        *all = (pair){all->size, all->runs, all->codes, {floats, floats + values}, floats + 2 * values};
        for (size_t i = 0; i < 2 * values; i++)
            floats[i] = (float)all->codes[i] / 255;
        status = measure(stream, all, error);
    }
    free(floats);
    free(all->codes);
    return status;
}

int main(int argc, char **argv)
{
    static const nr_option options[] = {{"SIZE", NULL, nr_read_size, offsetof(pair, size), .help = "as WxH"},
                                        {"RUNS", NULL, nr_read_count, offsetof(pair, runs),
                                         .help = "of each pair", .low = 1, .high = MOST_RUNS},
                                        {0}};
    nr_program_start("flow");
    pair all = {0};
    nr_error error;
    int status = nr_options_parse(&(nr_command_line){"Usage: flow SIZE RUNS",
                                                     "flow 640x360 5 < pair.f32 > flow.f32",
                                                     {{"Arguments", options, &all}}},
                                  argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_stream_settings settings = nr_default_stream_settings(true);
    settings.scene_cut = 0;
    settings.view = NR_VIEW_FLOW;
    nr_engine engine = {0};
    nr_model *model = NULL;
    nr_stream *stream = NULL;
    status = nr_device_open(&(nr_device_options){NR_BACKEND_CPU, .threads = 1}, &engine.device, &error);
    if (!status)
        status = nr_model_synthesise(&(nr_synth_recipe){{{1, 1}}, .seed = 1}, &model, &error);
    if (!status)
        status = nr_network_load(engine.device, model, &engine.networks.renderer, &error);
    if (!status)
        status = nr_stream_open(engine.networks, all.size, &settings, &stream, &error);
    if (!status)
        status = measure_all(stream, &all, &error);
    nr_stream_close(stream);
    nr_model_close(model);
    nr_engine_close(&engine);
    return nr_program_end(status, &error);
}
