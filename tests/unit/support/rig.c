#include "tests/unit/support/rig.h"

#include "engine/cpu/kernels.h"
#include "engine/model/synth.h"
#include "engine/selftest/probe.h"

enum { MOST_SETS = 4 };

static nr_engine engines[MOST_SETS + 1]; /* and a GPU */

static void close_engines(void)
{
    for (size_t i = 0; i <= MOST_SETS; i++)
        nr_engine_close(&engines[i]);
}

/* Synthetic weights use every feature, and the built-in model ignores the noise. */
static nr_network *network_of(nr_engine *engine, nr_device_options device)
{
    nr_error error;
    if (!engine->networks.renderer) {
        static const nr_synth_recipe recipe = {.depths = {{1, 1, 2}}, .seed = 3, .tame = true};
        nr_model *model = NULL;
        SUCCEEDS(nr_model_synthesise(&recipe, &model, &error));
        SUCCEEDS(nr_devices_list(device.backend, &(nr_device_list){0}, &error));
        SUCCEEDS(nr_device_open_untested(&device, &engine->device, &error));
        SUCCEEDS(nr_network_load(engine->device, model, &engine->networks.renderer, &error));
        nr_model_close(model);
        atexit(close_engines);
    }
    return engine->networks.renderer;
}

static nr_network *network_on(const nr_instruction_set *set)
{
    return network_of(&engines[set - nr_instruction_sets],
                      (nr_device_options){.backend = NR_BACKEND_CPU, .device = set->name});
}

nr_network *shared_network(void)
{
    const nr_instruction_set *set = nr_instruction_sets;
    while (!set->supported())
        set++;
    return network_on(set);
}

/* Between a picture's floats and halves that lie in rows of `width`, with `stride` channels. */
static void to_halves(uint16_t *halves, size_t width, size_t stride, const float *floats, nr_size size,
                      size_t channels)
{
    for (size_t i = 0; i < nr_size_area(size); i++)
        for (size_t c = 0; c < stride; c++)
            halves[(i / size.width * width + i % size.width) * stride + c] =
                nr_float_to_half(c >= channels ? 1
                                 : floats      ? floats[i * channels + c]
                                               : 0);
}

static float *from_halves(const uint16_t *halves, size_t width, size_t stride, nr_size size, size_t channels)
{
    float *floats = scratch(nr_size_area(size) * channels * sizeof(float));
    for (size_t i = 0; i < nr_size_area(size); i++)
        for (size_t c = 0; c < channels; c++)
            floats[i * channels + c] =
                nr_half_to_float(halves[(i / size.width * width + i % size.width) * stride + c]);
    return floats;
}

static void run_passes(const nr_backend *backend, void *plan, const nr_submission *submission,
                       const nr_frame_context *wanted)
{
    nr_submission_outcome outcome = {0};
    nr_error error;
    SUCCEEDS(backend->run_submission(plan, submission, &outcome, &error));
    if (backend->await_submission) {
        SUCCEEDS(backend->await_submission(plan, submission->slot, &outcome, &error));
        backend->finish_frame(plan, submission->slot, wanted);
    }
}

static void run_on(nr_network *network, rig_run *run)
{
    const nr_backend *backend = network->backend;
    const nr_size size = run->size,
                  padded = {(uint32_t)nr_round_up(size.width, 4), (uint32_t)nr_round_up(size.height, 4)};
    const nr_format *format = &run->frame.colour.format;
    nr_error error;
    nr_probe probe;
    SUCCEEDS(nr_frame_check(&run->frame, size, &error));
    SUCCEEDS(nr_probe_open(&probe, network, size, padded, &error));
    void *plan = probe.plan->state;

    run->output = nr_picture_packed(format, size, scratch(nr_picture_packed_bytes(format, size)));
    nr_stream_settings bare = nr_bare_stream_settings();
    bare.mask_is_skin = run->mask_is_skin;
    const size_t history_bytes = nr_size_area(size) * NR_HISTORY_PIXEL_BYTES;
    nr_buffer before, after;
    SUCCEEDS(backend->make_buffer(network->device->state, nr_history_bytes(&bare, size), &before, &error));
    SUCCEEDS(backend->make_buffer(network->device->state, nr_history_bytes(&bare, size), &after, &error));
    to_halves(probe.host, size.width, 4, run->history, size, 3);
    SUCCEEDS(backend->copy_buffer(before.state, probe.host, history_bytes, NR_TO_DEVICE, &error));

    const nr_frame_context context = {run->frame,
                                      run->output,
                                      &bare,
                                      run->blend_scale,
                                      probe.plan->surfaces.address,
                                      before.address,
                                      after.address,
                                      run->history != NULL,
                                      run->history != NULL,
                                      .renderer = network};
    nr_submission whole;
    nr_submission_prepare(&whole, &context, 0, true);
    whole.uploads = true;
    uint32_t network_at = 0;
    while (whole.list.passes[network_at].kind != PASS_NETWORK)
        network_at++;

    nr_submission half = whole;
    half.list.count = network_at + 1;
    half.list.delivers = false;
    half.list.passes[network_at] =
        (pass_arguments){.kind = PASS_FEATURES, .columns = (int)padded.width, .rows = (int)padded.height};
    run_passes(backend, plan, &half, NULL);
    SUCCEEDS(nr_probe_read(&probe, probe.graph->features, &error));
    run->features = from_halves(probe.host, padded.width, NR_FEATURES, size, NR_FEATURES);

    to_halves(probe.host, padded.width, NR_OUTPUTS, run->head, size, NR_OUTPUTS);
    SUCCEEDS(nr_probe_write(&probe, probe.graph->head, probe.host, &error));
    half.list.count = whole.list.count - network_at - 1;
    half.list.delivers = true;
    memcpy(half.list.passes, whole.list.passes + network_at + 1, half.list.count * sizeof(pass_arguments));
    run_passes(backend, plan, &half, &context);
    SUCCEEDS(backend->copy_buffer(after.state, probe.host, history_bytes, NR_TO_HOST, &error));
    run->new_history = from_halves(probe.host, size.width, 4, size, 3);

    backend->drop_buffer(before.state);
    backend->drop_buffer(after.state);
    nr_probe_close(&probe);
}

static void check_same_on(nr_network *network, const rig_run *run)
{
    size_t pixels = nr_size_area(run->size);
    rig_run other = *run;
    run_on(network, &other);
    assert_memory_equal(other.features, run->features, pixels * NR_FEATURES * sizeof(float));
    assert_memory_equal(other.new_history, run->new_history, pixels * 3 * sizeof(float));
    assert_memory_equal(other.output.data[0], run->output.data[0],
                        nr_picture_packed_bytes(&run->output.format, run->size));
}

void run_rig(rig_run *run)
{
    run_on(shared_network(), run);
    for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++)
        if (set->supported() && network_on(set) != shared_network())
            check_same_on(network_on(set), run);
    for (nr_backend_kind kind = NR_BACKEND_CUDA; kind <= NR_BACKEND_VULKAN; kind++) {
        const char *wanted = getenv("NR_TEST_BACKEND");
        const nr_device_options gpu = {.backend = kind, .device = "0", .kernels = getenv("NR_TEST_KERNELS")};
        if (wanted && strcmp(wanted, nr_backend_name(kind)) == 0)
            check_same_on(network_of(&engines[MOST_SETS], gpu), run);
    }
}

nr_picture float_picture(nr_size size, const float *rgb)
{
    return nr_picture_packed(&(nr_format){.layout = NR_RGB, .type = NR_F32}, size, (uint8_t *)rgb);
}

nr_plane float_plane(nr_size size, uint32_t channels, const float *data)
{
    return (nr_plane){
        (const uint8_t *)data, NR_F32, channels, size, {0}, size.width * sizeof(float) * channels};
}

float *random_floats(size_t count, float low, float high)
{
    float *floats = scratch(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        floats[i] = random_between(low, high);
    return floats;
}

float *constant_floats(size_t count, float value)
{
    return random_floats(count, value, value);
}
