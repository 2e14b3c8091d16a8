/* Times whole frames as pipe mode runs them: 8-bit 4:2:0 in and out, with a history. */
#include "base/pages.h"
#include "base/statistics.h"
#include "base/util.h"
#include "engine/model/model.h"
#include "engine/network.h"
#include "engine/selftest/test_pattern.h"
#include "tools/nr-model/commands.h"
#include "tools/nr-model/sgemm.h"

#include <sys/resource.h>

enum { MOST_FRAMES = 1000, LEAST_FRAMES = 3, SECONDS_WANTED = 5 };

typedef struct arguments {
    nr_size size;
    uint32_t frames;
    bool json, interpolation;
} arguments;

typedef struct results {
    nr_device_info device;
    const nr_family *family;
    nr_depths depths;
    nr_size size, padded;
    uint32_t frames;
    double startup_seconds, frame_seconds, gflop, peak_mib;
    double device_seconds, streamed_seconds, device_mib, pinned_mib; /* of a GPU */
    double stage_seconds[NR_TIMED_STAGES], stage_gflop[NR_TIMED_STAGES];
    nr_sgemm sgemm;
    double sgemm_gflops; /* 0 when it was not measured */
} results;

static const nr_option options[] = {
    {"--size", "WxH", nr_read_size, offsetof(arguments, size), .help = "the size of the frames; required"},
    {"--frames", "N", nr_read_count, offsetof(arguments, frames),
     .help = "how many frames to time (default: at least three, for five seconds)", .low = 1,
     .high = MOST_FRAMES},
    {"--interpolation", NULL, nr_read_switch, offsetof(arguments, interpolation),
     .help = "take builtin to mean the built-in interpolation"},
    {"--json", NULL, nr_read_switch, offsetof(arguments, json), .help = "print the figures as JSON"},
    {0},
};

static void draw_test_pattern(const nr_picture *picture)
{
    for (uint32_t plane = 0; plane < 3; plane++) {
        nr_size size = nr_format_plane_size(&picture->format, picture->size, plane);
        for (uint32_t y = 0; y < size.height; y++) {
            for (uint32_t x = 0; x < size.width; x++) {
                float rgb[3];
                nr_test_pattern_colour(size, x, y, rgb);
                picture->data[plane][y * picture->stride[plane] + x] = (uint8_t)(64 + 128 * rgb[plane]);
            }
        }
    }
}

typedef struct subject {
    nr_stream *stream;
    uint32_t in_flight;
    nr_frame frame;
    nr_picture outputs[NR_MAX_IN_FLIGHT];
} subject;

static int next_frame(subject *run, nr_frame_report *report, nr_error *error)
{
    run->frame.index++;
    const nr_picture *output = &run->outputs[run->frame.index % run->in_flight];
    return nr_stream_process(run->stream, &run->frame, output, report, error);
}

static bool wants_more(const arguments *given, uint32_t frames, double seconds)
{
    if (given->frames)
        return frames < given->frames;
    return frames < LEAST_FRAMES || (frames < MOST_FRAMES && seconds < SECONDS_WANTED);
}

/* Frames and the yardstick take turns, so that a busy spell on the machine slows both. */
static int time_frames(subject *run, const arguments *given, const nr_sgemm *sgemm, results *out,
                       nr_error *error)
{
    static double stages[NR_TIMED_STAGES][MOST_FRAMES], frames[MOST_FRAMES], on_device[MOST_FRAMES],
        rates[MOST_FRAMES];
    for (double start = nr_now(); wants_more(given, out->frames, nr_now() - start); out->frames++) {
        nr_frame_report report;
        int status = next_frame(run, &report, error);
        if (status)
            return status;
        for (int stage = 0; stage < NR_TIMED_STAGES; stage++)
            stages[stage][out->frames] = report.stage_seconds[stage];
        out->pinned_mib = (double)report.pinned_bytes / (1 << 20);
        frames[out->frames] = report.seconds;
        on_device[out->frames] = report.device_seconds;
        rates[out->frames] = sgemm ? nr_sgemm_rate(sgemm) : 0;
    }
    for (int stage = 0; stage < NR_TIMED_STAGES; stage++)
        out->stage_seconds[stage] = nr_quantile(stages[stage], out->frames, 0.5);
    out->frame_seconds = nr_quantile(frames, out->frames, 0.5);
    out->device_seconds = nr_quantile(on_device, out->frames, 0.5);
    out->sgemm_gflops = nr_quantile(rates, out->frames, 0.5);
    return 0;
}

static int time_cpu(subject *run, const arguments *given, results *out, nr_error *error)
{
    nr_error why;
    bool compared = nr_sgemm_open(&out->sgemm, out->device.name, out->device.threads, &why) == 0;
    if (compared)
        nr_sgemm_rate(&out->sgemm);
    else
        nr_say("there is no sgemm rate to compare with: %s", why.message);
    int status = time_frames(run, given, compared ? &out->sgemm : NULL, out, error);
    nr_sgemm_close(&out->sgemm);
    return status;
}

static int time_streaming(subject *run, results *out, nr_error *error)
{
    double start = nr_now();
    int status = 0;
    for (uint32_t submitted = 0, collected = 0; !status && collected < out->frames;) {
        bool room = submitted < out->frames && submitted - collected < out->device.in_flight;
        run->frame.index += room;
        status = room ? nr_stream_submit(run->stream, &run->frame,
                                         &run->outputs[submitted % NR_MAX_IN_FLIGHT], error)
                      : nr_stream_collect(run->stream, NULL, error);
        ++*(room ? &submitted : &collected);
    }
    out->streamed_seconds = (nr_now() - start) / out->frames;
    return status;
}

/* Timing the stages slows a GPU, so they have frames of their own. */
static int time_gpu(subject *run, const arguments *given, results *out, nr_error *error)
{
    enum { STAGED_FRAMES = 20 };
    results staged = {0};
    int status = time_frames(run, given, NULL, out, error);
    if (!status)
        status = time_streaming(run, out, error);
    nr_stream_time_stages(run->stream);
    if (!status)
        status = time_frames(run, &(arguments){.frames = NR_MIN(out->frames, STAGED_FRAMES)}, NULL, &staged,
                             error);
    memcpy(out->stage_seconds, staged.stage_seconds, sizeof staged.stage_seconds);
    return status;
}

static bool is_gpu(const results *r)
{
    return r->device.backend != NR_BACKEND_CPU;
}

static const nr_format format = {.layout = NR_YUV, .bits = 8, .chroma_shift_x = 1, .chroma_shift_y = 1};

static size_t memory_for(nr_size size)
{
    return (2 + NR_MAX_IN_FLIGHT) * nr_picture_packed_bytes(&format, size);
}

static bool interpolates(const results *r)
{
    return r->family->purpose == NR_INTERPOLATION;
}

/* The rate of an interpolation leaves out what any frame costs, such as looking for a cut. */
static double gflops_of(const results *r)
{
    return r->gflop / (interpolates(r) ? r->stage_seconds[NR_INTERPOLATION_STAGE] : r->frame_seconds);
}

static int run_stream(nr_stream *stream, uint8_t *pixels, const arguments *given, results *out,
                      nr_error *error)
{
    size_t bytes = nr_picture_packed_bytes(&format, given->size);
    subject run = {stream, out->device.in_flight,
                   nr_default_frame(nr_picture_packed(&format, given->size, pixels))};
    for (size_t i = 0; i < NR_MAX_IN_FLIGHT; i++)
        run.outputs[i] = nr_picture_packed(&format, given->size, pixels + (1 + i) * bytes);
    run.frame.between = nr_evenly_between(interpolates(out) ? 2 : 1);
    run.frame.between.pictures = pixels + (1 + NR_MAX_IN_FLIGHT) * bytes;
    nr_stream_register_memory(stream, pixels, memory_for(given->size));
    draw_test_pattern(&run.frame.colour);

    /* Two frames touch all the memory that any will, both histories included. */
    int status = 0;
    for (int i = 0; i < 2 && !status; i++)
        status = next_frame(&run, NULL, error);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    out->peak_mib = (double)usage.ru_maxrss / 1024;
    return status ? status : (is_gpu(out) ? time_gpu : time_cpu)(&run, given, out, error);
}

static void count_work(const nr_graph *graph, nr_size size, results *out)
{
    if (out->family->multiply_adds)
        out->gflop = out->stage_gflop[NR_INTERPOLATION_STAGE] = 2 * out->family->multiply_adds(size) / 1e9;
    out->size = size;
    out->padded = graph->padded;
    for (const nr_step *step = graph->steps; step < graph->steps + graph->step_count; step++) {
        double gflop = 2 * nr_step_multiply_adds(step) / 1e9;
        out->stage_gflop[nr_step_stage(step)] += gflop;
        out->gflop += gflop;
    }
}

/* An interpolation is timed with frames that are not rendered. */
static int open_engine(nr_engine *engine, nr_engine_options setup, const arguments *given, nr_error *error)
{
    if (!given->interpolation) {
        nr_model *model = NULL;
        *engine = (nr_engine){0};
        int status = nr_open_model(&setup, &model, error);
        bool renders = status || nr_model_purpose(model) == NR_RENDERING;
        if (!status && renders && !(status = nr_device_open(&setup.device, &engine->device, error))) {
            if (*nr_device_describe(engine->device)->warning.message)
                nr_say("warning: %s", nr_device_describe(engine->device)->warning.message);
            status = nr_network_load(engine->device, model, &engine->networks.renderer, error);
        }
        nr_model_close(model);
        if (renders)
            return status;
    }
    setup.interpolation_model = setup.model;
    setup.model = NULL;
    return nr_open_engine(engine, &setup, error);
}

static int measure(const nr_engine_options *setup, const arguments *given, results *out, nr_error *error)
{
    double start = nr_now();
    nr_stream_settings settings = nr_default_stream_settings(true);
    nr_engine engine;
    nr_stream *stream = NULL;
    uint8_t *pixels = NULL;
    int status = open_engine(&engine, *setup, given, error);
    settings.no_render = engine.networks.interpolator;
    settings.interpolate = settings.no_render ? 2 : 1;
    const nr_network *timed = settings.no_render ? engine.networks.interpolator : engine.networks.renderer;
    if (!status)
        status = nr_stream_open(engine.networks, given->size, &settings, &stream, error);
    if (!status && !(pixels = nr_pages_allocate(memory_for(given->size))))
        status = nr_fail_memory(error, "the frames");
    if (!status) {
        out->startup_seconds = nr_now() - start;
        out->device = *nr_device_describe(engine.device);
        out->family = timed->family;
        out->depths = timed->depths;
        nr_footprint held = nr_stream_footprint(engine.networks, given->size, &settings);
        out->device_mib = (double)(nr_network_bytes(timed) + held.shared + held.stream) / (1 << 20);
        count_work(&engine.networks.renderer->plans->graph, given->size, out);
        status = run_stream(stream, pixels, given, out, error);
    }
    nr_stream_close(stream);
    nr_pages_free(pixels);
    nr_engine_close(&engine);
    return status;
}

static bool is_shown(const results *r, int stage)
{
    if (stage == NR_INTERPOLATION_STAGE)
        return interpolates(r);
    return r->family->build_graph || stage == NR_FRAME_STAGE || stage == NR_FLOW_STAGE;
}

static void print_text(const results *r)
{
    double rate = gflops_of(r);
    printf("Device       %s\n", nr_device_format(&r->device).text);
    if (r->family->build_graph) {
        printf("Network      %s, depths %s\n", nr_depths_name(&r->depths), nr_depths_format(&r->depths).text);
        printf("Size         %ux%u on a %ux%u field, %.1f GFLOP\n", r->size.width, r->size.height,
               r->padded.width, r->padded.height, r->gflop);
    } else {
        printf("Network      %s\nSize         %ux%u, %.1f GFLOP\n", r->family->name, r->size.width,
               r->size.height, r->gflop);
    }
    printf("Start-up     %.3f s\n", r->startup_seconds);
    if (interpolates(r))
        printf("Made frame   %.2f ms (median of %u), %.1f GFLOP/s\nWhole pair   %.2f ms, with the search for "
               "a cut\n",
               1e3 * r->stage_seconds[NR_INTERPOLATION_STAGE], r->frames, rate, 1e3 * r->frame_seconds);
    else
        printf("Frame        %.2f ms (median of %u), %.1f GFLOP/s\n", 1e3 * r->frame_seconds, r->frames,
               rate);
    if (is_gpu(r))
        printf("On the GPU   %.2f ms without the copies, in %.0f MiB\nStreaming    %.2f ms a frame, with %u "
               "in flight\n",
               1e3 * r->device_seconds, r->device_mib, 1e3 * r->streamed_seconds, r->device.in_flight);
    if (is_gpu(r))
        printf("Copies       %s\n",
               r->pinned_mib > 0 ? "in place, from pinned memory" : "staged on the host");
    if (r->sgemm_gflops > 0 && r->gflop > 0)
        printf("sgemm        %.1f GFLOP/s (OpenBLAS, %s); the frame runs at %.2f of that\n", r->sgemm_gflops,
               r->sgemm.core, rate / r->sgemm_gflops);
    printf("Peak memory  %.0f MiB\n\n%-13s %9s %9s\n", r->peak_mib, "Stage", "ms", "GFLOP/s");
    for (int stage = 0; stage < NR_TIMED_STAGES; stage++) {
        if (!is_shown(r, stage))
            continue;
        printf("%-13s %9.2f", nr_stage_name(stage), 1e3 * r->stage_seconds[stage]);
        if (r->stage_gflop[stage] > 0)
            printf(" %9.1f", r->stage_gflop[stage] / r->stage_seconds[stage]);
        printf("\n");
    }
}

static cJSON *to_json(const results *r)
{
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "backend", nr_backend_name(r->device.backend));
    cJSON_AddStringToObject(root, "device", r->device.name);
    cJSON_AddNumberToObject(root, "threads", r->device.threads);
    cJSON_AddStringToObject(root, "precision", nr_precision_name(r->device.precision));
    cJSON_AddStringToObject(root, "family", r->family->name);
    if (r->family->build_graph)
        cJSON_AddStringToObject(root, "depths", nr_depths_format(&r->depths).text);
    cJSON_AddNumberToObject(root, "width", r->size.width);
    cJSON_AddNumberToObject(root, "height", r->size.height);
    cJSON_AddNumberToObject(root, "frames", r->frames);
    cJSON_AddNumberToObject(root, "startup_seconds", r->startup_seconds);
    cJSON_AddNumberToObject(root, "frame_seconds", r->frame_seconds);
    cJSON_AddNumberToObject(root, "frame_gflop", r->gflop);
    cJSON_AddNumberToObject(root, "gflops", gflops_of(r));
    cJSON_AddNumberToObject(root, "peak_memory_mib", r->peak_mib);
    if (is_gpu(r)) {
        cJSON_AddStringToObject(root, "kernels", r->device.kernels);
        cJSON_AddNumberToObject(root, "device_seconds", r->device_seconds);
        cJSON_AddNumberToObject(root, "streamed_seconds", r->streamed_seconds);
        cJSON_AddNumberToObject(root, "device_memory_mib", r->device_mib);
        cJSON_AddNumberToObject(root, "pinned_memory_mib", r->pinned_mib);
    }
    if (r->sgemm_gflops > 0) {
        cJSON_AddNumberToObject(root, "sgemm_gflops", r->sgemm_gflops);
        cJSON_AddStringToObject(root, "sgemm_core", r->sgemm.core);
        cJSON_AddNumberToObject(root, "share_of_sgemm", gflops_of(r) / r->sgemm_gflops);
    }
    cJSON *stages = cJSON_AddArrayToObject(root, "stages");
    for (int stage = 0; stages && stage < NR_TIMED_STAGES; stage++) {
        if (!is_shown(r, stage))
            continue;
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "name", nr_stage_name(stage));
        cJSON_AddNumberToObject(entry, "seconds", r->stage_seconds[stage]);
        cJSON_AddNumberToObject(entry, "gflop", r->stage_gflop[stage]);
        cJSON_AddItemToArray(stages, entry);
    }
    return root;
}

int nr_command_bench(int argc, char **argv)
{
    nr_engine_options setup = {0};
    arguments given = {0};
    nr_command_line line = {"Usage: nr-model bench MODEL --size WxH [OPTIONS]\n"
                            "Times whole frames, and on the CPU compares their rate with OpenBLAS's sgemm.",
                            "nr-model bench builtin --size 1920x1080\n"
                            "nr-model bench nvngx_dlssnr.dll --size 1280x720 --backend vulkan --json\n"
                            "nr-model bench nvngx_dlssg.dll --size 1920x1080",
                            {{"Model", nr_model_arguments, &setup},
                             {"Options", options, &given},
                             {"Device", nr_device_option_table, &setup}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status && !given.size.width)
        status = nr_fail(&error, -EINVAL, "bench needs the frames' size: --size WxH");
    if (status)
        return nr_program_end_usage(status, &error);

    results measured = {0};
    status = measure(&setup, &given, &measured, &error);
    if (!status && given.json)
        status = nr_print_json(to_json(&measured), &error);
    else if (!status)
        print_text(&measured);
    return nr_program_end(status, &error);
}
