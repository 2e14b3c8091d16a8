/* Frames in registered memory, on the backend that NR_TEST_BACKEND names, against the CPU's in ordinary
 * memory. NR_TEST_MISTAKE breaks a rule, for a GPU's stand-in to catch. */
#include "base/numbers.h"
#include "engine/model/synth.h"
#include "engine/network.h"
#include "engine/setup.h"
#include "tests/unit/support/unit.h"

#include <sys/mman.h>

enum { CHUNK = 4 << 20, MEMORY_BYTES = 3 * CHUNK + 5000, WIDTH = 30, HEIGHT = 10, FRAMES = 4, CUT = 2 };
enum { PLACE_BYTES = 8192, MOTION_AT = 2048, OUTPUT_AT = 6144 };

static const nr_size size = {WIDTH, HEIGHT};
static const nr_format format = {.layout = NR_YUV, .bits = 8, .chroma_shift_x = 1, .chroma_shift_y = 1};
static nr_engine cpu, tested;

/* Where a clip lies. Each frame has a place with its colour, its motion and its output. */
typedef struct arrangement {
    size_t first_place;
    size_t input_alignment, output_alignment; /* of rows */
    bool in_place;
} arrangement;

static bool is_set(const char *variable, const char *value)
{
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

static nr_picture picture_at(uint8_t *data, size_t row_alignment)
{
    nr_picture picture = {format, size};
    for (uint32_t i = 0; i < nr_format_planes(&format); i++) {
        picture.data[i] = data;
        picture.stride[i] = nr_round_up(nr_format_row_bytes(&format, size, i), row_alignment);
        data += picture.stride[i] * nr_format_plane_size(&format, size, i).height;
    }
    return picture;
}

static nr_frame frame_at(uint8_t *place, uint32_t index, const arrangement *how)
{
    nr_frame frame = nr_default_frame(picture_at(place, how->input_alignment));
    frame.index = index;
    frame.guides[NR_MOTION] = (nr_plane){place + MOTION_AT, NR_F16, 2, size,
                                         .stride = nr_round_up((size_t)4 * WIDTH, how->input_alignment)};
    return frame;
}

static void draw_clip(uint8_t *block, const arrangement *how)
{
    for (size_t index = 0; index < FRAMES; index++) {
        uint8_t *place = block + how->first_place + index * PLACE_BYTES;
        for (size_t i = 0; i < MOTION_AT; i++)
            place[i] = (uint8_t)((index < CUT ? 40 : 180) + random_below(20));
        for (size_t i = MOTION_AT; i < PLACE_BYTES; i += 2)
            nr_store_le(place + i, nr_float_to_half(random_between(-2, 2)), 2);
    }
}

/* With as many frames in flight as the device takes. Returns the bytes that were pinned. */
static uint64_t play(const nr_engine *engine, uint8_t *block, const arrangement *how)
{
    static const nr_reset resets[FRAMES] = {NR_RESET_FIRST_FRAME, [CUT] = NR_RESET_CUT};
    nr_stream_settings settings = nr_default_stream_settings(false);
    settings.warmup = 1;
    settings.scene_cut = 0.1F;
    nr_stream *stream = NULL;
    assert_int_equal(nr_stream_open(engine->networks, size, &settings, &stream, NULL), 0);
    if (engine == &tested)
        nr_stream_register_memory(stream, block + 1, MEMORY_BYTES - 1);
    nr_frame_report report = {0};
    for (uint32_t submitted = 0, collected = 0; collected < FRAMES;) {
        if (submitted == FRAMES || submitted - collected == engine->device->info.in_flight) {
            assert_int_equal(nr_stream_collect(stream, &report, NULL), 0);
            assert_int_equal(report.reset, resets[collected++]);
            continue;
        }
        uint8_t *place = block + how->first_place + (size_t)submitted * PLACE_BYTES;
        nr_frame frame = frame_at(place, submitted++, how);
        nr_picture output =
            how->in_place ? frame.colour : picture_at(place + OUTPUT_AT, how->output_alignment);
        assert_int_equal(nr_stream_submit(stream, &frame, &output, NULL), 0);
        if (engine == &tested && submitted > 1 && is_set("NR_TEST_MISTAKE", "reuse"))
            memset(place, 0, WIDTH);
        if (engine == &tested && is_set("NR_TEST_MISTAKE", "unmap"))
            munmap(block + 3 * (size_t)CHUNK - PLACE_BYTES, PLACE_BYTES);
    }
    nr_stream_close(stream);
    return report.pinned_bytes;
}

/* All of the memory is compared, so that a stray write shows too. */
static void check(arrangement how, size_t pinnable_bytes, size_t pinned_on_a_gpu)
{
    uint8_t *wanted = scratch(MEMORY_BYTES);
    uint8_t *block = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect(block != MAP_FAILED, "no memory");
    draw_clip(wanted, &how);
    memcpy(block, wanted, MEMORY_BYTES);
    play(&cpu, wanted, &how);
    tested.device->pinnable_bytes = pinnable_bytes;
    assert_int_equal(play(&tested, block, &how), tested.device->backend->pin ? pinned_on_a_gpu : 0);
    assert_int_equal(tested.device->pinnable_bytes, pinnable_bytes);
    assert_true(memcmp(block, wanted, MEMORY_BYTES) == 0);
    munmap(block, MEMORY_BYTES);
}

TEST(only_the_chunks_that_frames_use_are_pinned)
{
    check((arrangement){2 * CHUNK + 3, 1, 1}, MEMORY_BYTES, CHUNK);
}

TEST(padded_rows_may_cross_from_chunk_to_chunk)
{
    check((arrangement){CHUNK - PLACE_BYTES - 101, 16, 1}, MEMORY_BYTES, 2 * (size_t)CHUNK);
}

TEST(an_output_may_cross_into_a_chunk_that_is_refused)
{
    check((arrangement){CHUNK - PLACE_BYTES - OUTPUT_AT - 77, 1, 1}, CHUNK, CHUNK);
}

TEST(odd_strides_are_staged_and_an_outputs_padding_is_kept)
{
    check((arrangement){64, 7, 16}, MEMORY_BYTES, 0);
}

TEST(a_cut_that_is_rendered_in_place_still_has_its_colour)
{
    check((arrangement){64, 1, 1, .in_place = true}, MEMORY_BYTES, CHUNK);
}

/* The self-test would take longer than all of these. */
static int open_engine(nr_engine *engine, nr_backend_kind backend)
{
    static const nr_synth_recipe recipe = {.depths = {{1, 1}}, .seed = 3, .tame = true};
    const nr_device_options gpu = {backend, "0", .precision = NR_EXACT, .kernels = "exact"};
    const nr_device_options options =
        backend == NR_BACKEND_CPU ? (nr_device_options){backend, .precision = NR_EXACT} : gpu;
    nr_device_list list;
    nr_model *model = NULL;
    bool failed = nr_devices_list(backend, &list, NULL) || nr_model_synthesise(&recipe, &model, NULL) ||
                  nr_device_open_untested(&options, &engine->device, NULL) ||
                  nr_network_load(engine->device, model, &engine->networks.renderer, NULL);
    nr_model_close(model);
    return failed;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_chunks_that_frames_use_are_pinned),
        cmocka_unit_test(padded_rows_may_cross_from_chunk_to_chunk),
        cmocka_unit_test(an_output_may_cross_into_a_chunk_that_is_refused),
        cmocka_unit_test(odd_strides_are_staged_and_an_outputs_padding_is_kept),
        cmocka_unit_test(a_cut_that_is_rendered_in_place_still_has_its_colour),
    };
    nr_backend_kind backend = NR_BACKEND_VULKAN;
    while (backend > NR_BACKEND_CPU && !is_set("NR_TEST_BACKEND", nr_backend_name(backend)))
        backend--;
    int status = open_engine(&cpu, NR_BACKEND_CPU) || open_engine(&tested, backend) ||
                 run_unit_tests(tests, NR_COUNT(tests), argc, argv);
    nr_engine_close(&tested);
    nr_engine_close(&cpu);
    return status;
}
