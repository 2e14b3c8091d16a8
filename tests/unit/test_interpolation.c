/* Pictures between frames, through engine.h. NR_TEST_BACKEND names a GPU's backend to try, and
 * NR_TEST_KERNELS its kernels or "exact". Those whose names begin with "the_cpu" are then left out. */
#include "base/file.h"
#include "engine/cpu/device.h"
#include "engine/families/generation/layers.h"
#include "engine/model/synth.h"
#include "engine/network.h"
#include "tests/unit/support/rig.h"

#include <math.h>

#define EXACT_LIMIT 2e-5
#define FAST_LIMIT (1 / 255.0)

/* A device with the built-in renderer, and synthetic weights for frame generation. */
typedef struct bench {
    nr_engine engine;
    nr_network *plain, *hot;
} bench;

static bench subject;

static nr_network *load_synthetic(nr_device *device, bool hot)
{
    nr_error error;
    nr_model *model = NULL;
    nr_network *network = NULL;
    SUCCEEDS(nr_generation_synthesise(1, hot, &model, &error));
    SUCCEEDS(nr_network_load(device, model, &network, &error));
    nr_model_close(model);
    return network;
}

/* A GPU is spared its self-test, which takes a stand-in longer than all of these. */
static bench open_bench(nr_device_options options)
{
    nr_error error;
    bench made = {0};
    nr_model *renderer = NULL;
    SUCCEEDS(nr_devices_list(options.backend, &(nr_device_list){0}, &error));
    SUCCEEDS(nr_device_open_untested(&options, &made.engine.device, &error));
    SUCCEEDS(nr_model_builtin(&renderer, &error));
    SUCCEEDS(nr_network_load(made.engine.device, renderer, &made.engine.networks.renderer, &error));
    nr_model_close(renderer);
    made.plain = load_synthetic(made.engine.device, false);
    made.hot = load_synthetic(made.engine.device, true);
    return made;
}

static void close_bench(bench *each)
{
    nr_network_close(each->plain);
    nr_network_close(each->hot);
    nr_engine_close(&each->engine);
}

static nr_device_options subject_options(const char *kernels)
{
    const char *backend = getenv("NR_TEST_BACKEND");
    nr_device_options options = {NR_BACKEND_CPU};
    if (backend) {
        expect(kernels, "NR_TEST_KERNELS is not set");
        options = (nr_device_options){strcmp(backend, "cuda") == 0 ? NR_BACKEND_CUDA : NR_BACKEND_VULKAN, "0",
                                      .kernels = kernels};
    }
    options.precision = kernels && strcmp(kernels, "exact") == 0 ? NR_EXACT : NR_FAST;
    return options;
}

static const bench *the_subject(void)
{
    if (!subject.engine.device)
        subject = open_bench(subject_options(getenv("NR_TEST_KERNELS")));
    return &subject;
}

static nr_stream *open_stream(const bench *on, nr_network *interpolator, nr_size size,
                              nr_stream_settings settings)
{
    nr_error error;
    nr_stream *stream = NULL;
    SUCCEEDS(nr_stream_open((nr_networks){on->engine.networks.renderer, interpolator}, size, &settings,
                            &stream, &error));
    return stream;
}

static nr_stream_settings unrendered(uint32_t factor)
{
    nr_stream_settings settings = nr_bare_stream_settings();
    settings.interpolate = factor;
    settings.no_render = true;
    return settings;
}

static size_t bytes_of(const nr_picture *picture)
{
    return nr_picture_packed_bytes(&picture->format, picture->size);
}

/* Gives the frame room for the pictures between, and returns a place for its own, which follows them. */
static nr_picture make_room(nr_frame *frame)
{
    size_t bytes = bytes_of(&frame->colour);
    frame->between.pictures = scratch((frame->between.count + 1) * bytes);
    return nr_picture_packed(&frame->colour.format, frame->colour.size,
                             frame->between.pictures + frame->between.count * bytes);
}

static nr_frame frame_of(nr_picture colour, uint32_t index, nr_between between)
{
    nr_frame frame = nr_default_frame(colour);
    frame.index = index;
    frame.between = between;
    return frame;
}

static uint8_t *process(nr_stream *stream, nr_frame frame, nr_reset wanted)
{
    nr_error error;
    nr_frame_report report;
    nr_picture output = make_room(&frame);
    SUCCEEDS(nr_stream_process(stream, &frame, &output, &report, &error));
    assert_int_equal(report.reset, wanted);
    return frame.between.pictures;
}

static uint8_t *interpolate(const bench *on, nr_network *interpolator, nr_picture a, nr_picture b,
                            nr_between between)
{
    nr_stream *stream = open_stream(on, interpolator, a.size, unrendered(NR_MAX_INTERPOLATION));
    process(stream, frame_of(a, 0, (nr_between){0}), NR_RESET_FIRST_FRAME);
    uint8_t *pictures = process(stream, frame_of(b, 1, between), NR_RESET_NONE);
    nr_stream_close(stream);
    return pictures;
}

/* The same after a frame that moves at another speed. */
static uint8_t *interpolate_last(const bench *on, nr_network *interpolator, const nr_picture three[3],
                                 nr_between between)
{
    nr_stream *stream = open_stream(on, interpolator, three->size, unrendered(NR_MAX_INTERPOLATION));
    process(stream, frame_of(three[0], 0, (nr_between){0}), NR_RESET_FIRST_FRAME);
    process(stream, frame_of(three[1], 1, (nr_between){0}), NR_RESET_NONE);
    uint8_t *pictures = process(stream, frame_of(three[2], 2, between), NR_RESET_NONE);
    nr_stream_close(stream);
    return pictures;
}

/* The vectors */

static const struct vector {
    const char *folder;
    nr_size size;
    bool hot;
    nr_between between;
} vectors[] = {
    {"64x48", {64, 48}, false, {2, {0.5F, 0.25F}}},
    {"70x50", {70, 50}, false, {2, {0.5F, 0.25F}}},
    {"65x33-hot", {65, 33}, true, {1, {0.75F}}},
};

static const float *read_vector(const struct vector *vector, const char *name, float phase)
{
    char path[128];
    snprintf(path, sizeof path, "tests/data/vectors/interpolation/%s/%s", vector->folder, name);
    nr_append(path, sizeof path, phase > 0 ? "-%g.f32" : ".f32", phase);
    nr_error error;
    nr_mapping file;
    SUCCEEDS(nr_read_file(path, &file, &error));
    assert_int_equal(file.bytes, nr_size_area(vector->size) * 3 * sizeof(float));
    void *data = memcpy(scratch(file.bytes), file.data, file.bytes);
    free(file.data);
    return data;
}

static const float *run_vector(const bench *on, const struct vector *vector)
{
    return (const float *)interpolate(
        on, vector->hot ? on->hot : on->plain, float_picture(vector->size, read_vector(vector, "a", 0)),
        float_picture(vector->size, read_vector(vector, "b", 0)), vector->between);
}

static void meet_vectors(const bench *on)
{
    const double limit =
        nr_device_describe(on->engine.device)->precision == NR_FAST ? FAST_LIMIT : EXACT_LIMIT;
    for (const struct vector *vector = vectors; vector < vectors + NR_COUNT(vectors); vector++) {
        const float *made = run_vector(on, vector);
        const size_t values = 3 * nr_size_area(vector->size);
        for (uint32_t i = 0; i < vector->between.count; i++) {
            const float *wanted = read_vector(vector, "out", vector->between.phases[i]);
            for (size_t at = 0; at < values; at++, made++)
                expect(fabsf(*made - wanted[at]) <= limit, "%s, phase %g, value %zu: %g is not %g",
                       vector->folder, vector->between.phases[i], at, *made, wanted[at]);
        }
        assert_memory_equal(made, read_vector(vector, "b", 0), values * sizeof(float));
    }
}

TEST(frame_generation_meets_its_vectors)
{
    const bench *on = the_subject();
    meet_vectors(on);
    if (nr_device_describe(on->engine.device)->precision != NR_EXACT)
        return;
    const struct vector *hot = &vectors[NR_COUNT(vectors) - 1];
    bench cpu = open_bench((nr_device_options){NR_BACKEND_CPU, .precision = NR_EXACT});
    expect(memcmp(run_vector(on, hot), run_vector(&cpu, hot), nr_size_area(hot->size) * 3 * sizeof(float)) ==
               0,
           "exact precision does not give the CPU's bytes");
    close_bench(&cpu);
}

TEST(the_cpu_meets_the_vectors_in_exact_precision)
{
    bench on = open_bench((nr_device_options){NR_BACKEND_CPU, .precision = NR_EXACT});
    meet_vectors(&on);
    close_bench(&on);
}

/* Formats */

static const nr_format formats[] = {
    {NR_YUV, NR_U8, 8, .chroma_shift_x = 1, .chroma_shift_y = 1, NR_SITING_LEFT},
    {NR_YUV, NR_U16, 10, .chroma_shift_x = 1, .chroma_shift_y = 1, .transfer = NR_PQ},
    {NR_YUVA, NR_U8, 8, .chroma_shift_x = 2},
    {NR_YUV, NR_U16, 12},
    {NR_GREY, NR_U8, 8},
    {NR_RGB, NR_U8, 8},
    {NR_RGBA, NR_U16, 16},
    {NR_RGBA, NR_F16, .premultiplied = true, .transfer = NR_LINEAR},
    {NR_RGB, NR_F32},
};

/* Smooth waves, moved `shift` pixels to the left. Each seed is another scene. */
static nr_picture waves(const nr_format *format, nr_size size, float shift, float seed)
{
    nr_picture picture = nr_picture_packed(format, size, scratch(nr_picture_packed_bytes(format, size)));
    const size_t sample = nr_sample_bytes(format->type);
    for (uint32_t plane = 0; plane < nr_format_planes(format); plane++) {
        const nr_size each = nr_format_plane_size(format, size, plane);
        const size_t channels = picture.stride[plane] / sample / each.width;
        for (size_t i = 0; i < nr_size_area(each) * channels; i++) {
            const size_t pixel = i / channels, column = pixel % each.width, row = pixel / each.width;
            float x = (float)column * (float)size.width / (float)each.width + shift, y = (float)row;
            float turn = (float)(plane + i % channels) + 2 * seed;
            float value = 0.5F + 0.25F * sinf((0.3F + 0.2F * seed) * x + turn) * cosf(0.2F * y + turn) +
                          0.15F * sinf(0.11F * x + (0.4F - 0.3F * seed) * y);
            nr_store_le(picture.data[plane] + i * sample,
                        format->type == NR_F32   ? nr_float_bits(value)
                        : format->type == NR_F16 ? nr_float_to_half(8 * value)
                                                 : (uint32_t)(value * (float)((1U << format->bits) - 1)),
                        sample);
        }
    }
    return picture;
}

static const nr_picture *quickening(const nr_format *format, nr_size size)
{
    nr_picture *three = scratch(3 * sizeof *three);
    for (int i = 0; i < 3; i++)
        three[i] = waves(format, size, (float)(i * i), 0);
    return three;
}

TEST(the_cpu_gives_the_same_bytes_with_every_instruction_set_and_thread_count)
{
    const nr_size size = {275, 37};
    const uint8_t *first[NR_COUNT(formats)][2] = {0};
    for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++) {
        if (!set->supported())
            continue;
        bench on = open_bench(
            (nr_device_options){NR_BACKEND_CPU, set->name, 1 + (uint32_t)(set - nr_instruction_sets)});
        for (size_t i = 0; i < 2 * NR_COUNT(formats); i++) {
            const nr_picture *three = quickening(&formats[i / 2], size);
            const uint8_t *made = interpolate_last(&on, i % 2 ? on.hot : NULL, three, nr_evenly_between(2));
            const uint8_t **kept = &first[i / 2][i % 2];
            *kept = *kept ? *kept : made;
            expect(memcmp(made, *kept, 2 * bytes_of(three)) == 0, "%s differs in case %zu", set->name, i);
        }
        close_bench(&on);
    }
}

/* Large frames are tracked at a half or a quarter. The portable convolutions would take long over them, so
 * only the passes are swapped. */
TEST(the_cpu_gives_the_shared_sources_bytes_for_large_frames_and_any_subsampling)
{
    const struct {
        nr_size size;
        nr_format format;
    } cases[] = {
        {{1001, 603}, formats[1]},
        {{1603, 1501}, formats[0]},
        {{141, 23}, {NR_YUV, NR_U8, 8, .chroma_shift_x = 1}},
        {{141, 23}, {NR_YUV, NR_U8, 8, .chroma_shift_y = 1}},
        {{141, 23}, {NR_YUV, NR_U8, 8, .chroma_shift_x = 2}},
        {{141, 23}, {NR_RGBA, NR_U8, 8, .premultiplied = true}},
        {{9, 5}, formats[0]},
        {{1, 1}, formats[0]},
    };
    bench rows = open_bench((nr_device_options){NR_BACKEND_CPU}),
          shared = open_bench((nr_device_options){NR_BACKEND_CPU});
    for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++)
        ((nr_cpu *)shared.engine.device->state)->pixels = set->pixels;
    for (size_t i = 0; i < NR_COUNT(cases); i++) {
        const nr_picture *three = quickening(&cases[i].format, cases[i].size);
        expect(memcmp(interpolate_last(&rows, NULL, three, nr_evenly_between(2)),
                      interpolate_last(&shared, NULL, three, nr_evenly_between(2)), 2 * bytes_of(three)) == 0,
               "case %zu differs", i);
    }
    close_bench(&rows);
    close_bench(&shared);
}

TEST(the_builtin_interpolation_gives_the_cpus_bytes_in_exact_precision)
{
    bench on = open_bench(subject_options("exact")),
          cpu = open_bench((nr_device_options){NR_BACKEND_CPU, .threads = 1, .precision = NR_EXACT});
    for (size_t i = 0; i < NR_COUNT(formats); i++) {
        const nr_picture *three = quickening(&formats[i], i == 0 ? (nr_size){131, 67} : (nr_size){37, 21});
        const nr_between between = nr_evenly_between(i == 0 ? 2 : 3);
        expect(memcmp(interpolate_last(&on, NULL, three, between),
                      interpolate_last(&cpu, NULL, three, between),
                      (between.count + 1) * bytes_of(three)) == 0,
               "format %zu differs", i);
    }
    close_bench(&on);
    close_bench(&cpu);
}

TEST(the_builtin_interpolation_is_within_a_code_in_fast_precision)
{
    bench cpu = open_bench((nr_device_options){NR_BACKEND_CPU, .precision = NR_EXACT});
    const nr_picture *three = quickening(&(nr_format){NR_RGB, NR_F32}, (nr_size){67, 35});
    const float *made = (const float *)interpolate_last(the_subject(), NULL, three, nr_evenly_between(2)),
                *wanted = (const float *)interpolate_last(&cpu, NULL, three, nr_evenly_between(2));
    for (size_t i = 0; i < 3 * nr_size_area(three->size); i++)
        expect(fabsf(made[i] - wanted[i]) <= FAST_LIMIT, "value %zu: %g is not %g", i, made[i], wanted[i]);
    close_bench(&cpu);
}

TEST(frames_pass_unchanged_and_a_still_picture_stays_the_same)
{
    static const nr_size sizes[] = {{1, 1}, {2, 3}, {37, 21}};
    for (size_t i = 0; i < NR_COUNT(formats) * NR_COUNT(sizes); i++) {
        const nr_picture still = waves(&formats[i / NR_COUNT(sizes)], sizes[i % NR_COUNT(sizes)], 0, 0);
        const uint8_t *made = interpolate(the_subject(), NULL, still, still, nr_evenly_between(2));
        expect(memcmp(made, still.data[0], bytes_of(&still)) == 0, "case %zu is not still", i);
        assert_memory_equal(made + bytes_of(&still), still.data[0], bytes_of(&still));
    }
}

TEST(the_network_takes_the_smallest_frames)
{
    const nr_picture dot = waves(&formats[0], (nr_size){1, 1}, 0, 0);
    assert_memory_equal(interpolate(the_subject(), the_subject()->hot, dot, dot, nr_evenly_between(2)),
                        dot.data[0], bytes_of(&dot));
}

/* Streams */

static const nr_size small = {48, 32};

static nr_stream_settings rendered(uint32_t factor)
{
    nr_stream_settings settings = nr_default_stream_settings(false);
    settings.interpolate = factor;
    settings.warmup = 1;
    return settings;
}

static void expect_pictures(const uint8_t *pictures, size_t bytes, size_t count, const uint8_t *const *wanted)
{
    for (size_t i = 0; i < count; i++)
        expect(memcmp(pictures + i * bytes, wanted[i], bytes) == 0, "picture %zu is not the one repeated", i);
}

TEST(nothing_is_blended_across_a_cut_a_reset_or_a_change_of_format)
{
    const nr_between quarters = nr_evenly_between(4);
    const nr_picture first = waves(&formats[4], small, 0, 0), dark = waves(&formats[4], small, 0, 1);
    const size_t bytes = bytes_of(&first);
    for (size_t i = 0; i < bytes; i++)
        dark.data[0][i] /= 8;
    nr_stream *stream = open_stream(the_subject(), the_subject()->plain, small, rendered(4));
    const uint8_t *made = process(stream, frame_of(first, 0, quarters), NR_RESET_FIRST_FRAME),
                  *a = made + 3 * bytes;
    expect_pictures(made, bytes, 3, (const uint8_t *[]){a, a, a});

    made = process(stream, frame_of(dark, 1, quarters), NR_RESET_CUT);
    const uint8_t *b = made + 3 * bytes;
    expect_pictures(made, bytes, 3, (const uint8_t *[]){a, b, b});

    nr_frame again = frame_of(waves(&formats[4], small, 2, 1), 2, quarters);
    again.reset = true;
    made = process(stream, again, NR_RESET_REQUESTED);
    expect_pictures(made, bytes, 3, (const uint8_t *[]){b, made + 3 * bytes, made + 3 * bytes});

    nr_picture wider = waves(&formats[4], small, 3, 1);
    wider.format.range = NR_RANGE_FULL;
    made = process(stream, frame_of(wider, 3, quarters), NR_RESET_NONE);
    expect_pictures(made, bytes, 3,
                    (const uint8_t *[]){made + 3 * bytes, made + 3 * bytes, made + 3 * bytes});
    nr_stream_close(stream);
}

static nr_frame moving_frame(uint32_t index)
{
    return frame_of(waves(&formats[0], small, (float)(index * index + index), 0), index,
                    nr_evenly_between(3));
}

TEST(rendering_and_interpolating_together_equals_one_after_the_other)
{
    const bench *on = the_subject();
    nr_stream *both = open_stream(on, on->plain, small, rendered(3)),
              *alone = open_stream(on, NULL, small, rendered(1));
    nr_picture outputs[2];
    const uint8_t *made = NULL;
    for (uint32_t i = 0; i < 2; i++) {
        const nr_reset reset = i ? NR_RESET_NONE : NR_RESET_FIRST_FRAME;
        nr_frame frame = moving_frame(i);
        made = process(both, frame, reset);
        frame.between.count = 0;
        outputs[i] = nr_picture_packed(&formats[0], small, process(alone, frame, reset));
    }
    assert_memory_equal(made, interpolate(on, on->plain, outputs[0], outputs[1], nr_evenly_between(3)),
                        3 * bytes_of(outputs));
    nr_stream_close(both);
    nr_stream_close(alone);
}

TEST(frames_in_flight_across_a_cut_give_the_pictures_of_one_at_a_time)
{
    enum { FRAMES = 4, CUT = 2 };
    const bench *on = the_subject();
    const nr_size tiny = {24, 16};
    nr_stream *singly = open_stream(on, on->plain, tiny, rendered(2)),
              *stream = open_stream(on, on->plain, tiny, rendered(2));
    nr_frame frames[FRAMES];
    const uint8_t *wanted[FRAMES];
    static const nr_reset resets[FRAMES] = {[0] = NR_RESET_FIRST_FRAME, [CUT] = NR_RESET_CUT};
    for (uint32_t i = 0; i < FRAMES; i++) {
        frames[i] = frame_of(waves(&formats[4], tiny, (float)i, (float)(i >= CUT)), i, nr_evenly_between(2));
        for (size_t at = 0; i >= CUT && at < nr_size_area(tiny); at++)
            frames[i].colour.data[0][at] /= 8;
        wanted[i] = process(singly, frames[i], resets[i]);
    }
    nr_error error;
    for (uint32_t submitted = 0, collected = 0; collected < FRAMES;) {
        if (submitted < FRAMES && submitted - collected < nr_device_describe(on->engine.device)->in_flight) {
            nr_picture output = make_room(&frames[submitted]);
            SUCCEEDS(nr_stream_submit(stream, &frames[submitted++], &output, &error));
            continue;
        }
        nr_frame_report report;
        SUCCEEDS(nr_stream_collect(stream, &report, &error));
        assert_int_equal(report.reset, resets[collected]);
        assert_memory_equal(frames[collected].between.pictures, wanted[collected], 2 * nr_size_area(tiny));
        collected++;
    }
    nr_stream_close(singly);
    nr_stream_close(stream);
}

/* Another stream takes a turn after each submission, and so overwrites the memory that they share. */
static const uint8_t *process_with_interruptions(nr_stream *stream, nr_stream *other, nr_frame frame)
{
    nr_error error;
    nr_picture output = make_room(&frame);
    int status = nr_stream_start(stream, &frame, &output, &error);
    for (uint32_t turn = 0; status == NR_PAUSED; turn++) {
        process(other, frame_of(waves(&formats[0], small, (float)turn, 1), turn, nr_evenly_between(2)),
                turn ? NR_RESET_NONE : NR_RESET_FIRST_FRAME);
        status = nr_stream_resume(stream, &error);
    }
    SUCCEEDS(status);
    SUCCEEDS(nr_stream_collect(stream, NULL, &error));
    return frame.between.pictures;
}

TEST(a_restored_or_interrupted_stream_gives_the_same_pictures)
{
    const bench *on = the_subject();
    const nr_stream_settings settings = unrendered(3);
    for (int builtin = 0; builtin < 2; builtin++) {
        nr_stream *streams[3];
        for (size_t i = 0; i < NR_COUNT(streams); i++)
            streams[i] = open_stream(on, builtin ? NULL : on->plain, small, settings);
        nr_error error;
        nr_history history = {.bytes = scratch(nr_history_room(&settings, small))};
        const nr_frame next = moving_frame(2);
        process(streams[0], moving_frame(0), NR_RESET_FIRST_FRAME);
        process(streams[0], moving_frame(1), NR_RESET_NONE);
        SUCCEEDS(nr_stream_save(streams[0], &history, &error));
        SUCCEEDS(nr_stream_restore(streams[1], &history, &error));
        assert_memory_equal(process(streams[0], next, NR_RESET_NONE),
                            process_with_interruptions(streams[1], streams[2], next),
                            3 * bytes_of(&next.colour));
        for (size_t i = 0; i < NR_COUNT(streams); i++)
            nr_stream_close(streams[i]);
    }
}

TEST(a_made_picture_depends_on_three_frames_of_its_shot_and_on_nothing_else)
{
    const bench *on = the_subject();
    const nr_picture *three = quickening(&formats[0], small);
    const nr_between halfway = nr_evenly_between(2);
    const uint8_t *from_two = interpolate(on, NULL, three[1], three[2], halfway),
                  *from_three = interpolate_last(on, NULL, three, halfway);
    expect(memcmp(from_two, from_three, bytes_of(three)) != 0, "the frame before the pair is ignored");

    nr_stream *stream = open_stream(on, NULL, small, unrendered(2));
    process(stream, frame_of(three[2], 0, halfway), NR_RESET_FIRST_FRAME);
    process(stream, frame_of(three[0], 1, halfway), NR_RESET_NONE);
    process(stream, frame_of(three[1], 2, halfway), NR_RESET_NONE);
    assert_memory_equal(process(stream, frame_of(three[2], 3, halfway), NR_RESET_NONE), from_three,
                        bytes_of(three));
    process(stream, frame_of(three[1], 9, (nr_between){0}), NR_RESET_INDEX);
    assert_memory_equal(process(stream, frame_of(three[2], 10, halfway), NR_RESET_NONE), from_two,
                        bytes_of(three));
    nr_stream_close(stream);
}

TEST(any_bytes_can_be_restored_as_tracks)
{
    const nr_stream_settings settings = unrendered(2);
    const nr_picture *three = quickening(&(nr_format){NR_RGB, NR_F32}, small);
    nr_stream *stream = open_stream(the_subject(), NULL, small, settings);
    nr_error error;
    nr_history history = {.bytes = scratch(nr_history_room(&settings, small))};
    process(stream, frame_of(three[1], 0, (nr_between){0}), NR_RESET_FIRST_FRAME);
    SUCCEEDS(nr_stream_save(stream, &history, &error));
    uint32_t random = nr_xorshift_start(1);
    for (size_t i = 0; i < nr_kept_track_bytes(small); i++)
        history.bytes[nr_history_bytes(&settings, small) + i] = (uint8_t)nr_xorshift(&random);
    SUCCEEDS(nr_stream_restore(stream, &history, &error));
    const float *made =
        (const float *)process(stream, frame_of(three[2], 1, nr_evenly_between(2)), NR_RESET_NONE);
    for (size_t i = 0; i < 3 * nr_size_area(small); i++)
        expect(made[i] > -1 && made[i] < 2, "value %zu is %g", i, made[i]);
    nr_stream_close(stream);
}

TEST(phases_that_are_too_many_or_outside_the_pair_are_refused)
{
    nr_stream *stream = open_stream(the_subject(), NULL, small, unrendered(2));
    const nr_between refused[] = {{2, {0.25F, 0.5F}}, {1, {0}}, {1, {1}}, {1, {NAN}}};
    for (size_t i = 0; i < NR_COUNT(refused); i++) {
        nr_frame frame = frame_of(waves(&formats[0], small, 0, 0), 0, refused[i]);
        nr_picture output = make_room(&frame);
        assert_int_equal(nr_stream_process(stream, &frame, &output, NULL, NULL), -EINVAL);
    }
    nr_stream_close(stream);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_generation_meets_its_vectors),
        cmocka_unit_test(the_cpu_meets_the_vectors_in_exact_precision),
        cmocka_unit_test(the_cpu_gives_the_same_bytes_with_every_instruction_set_and_thread_count),
        cmocka_unit_test(the_cpu_gives_the_shared_sources_bytes_for_large_frames_and_any_subsampling),
        cmocka_unit_test(the_builtin_interpolation_gives_the_cpus_bytes_in_exact_precision),
        cmocka_unit_test(the_builtin_interpolation_is_within_a_code_in_fast_precision),
        cmocka_unit_test(a_made_picture_depends_on_three_frames_of_its_shot_and_on_nothing_else),
        cmocka_unit_test(any_bytes_can_be_restored_as_tracks),
        cmocka_unit_test(frames_pass_unchanged_and_a_still_picture_stays_the_same),
        cmocka_unit_test(the_network_takes_the_smallest_frames),
        cmocka_unit_test(nothing_is_blended_across_a_cut_a_reset_or_a_change_of_format),
        cmocka_unit_test(rendering_and_interpolating_together_equals_one_after_the_other),
        cmocka_unit_test(frames_in_flight_across_a_cut_give_the_pictures_of_one_at_a_time),
        cmocka_unit_test(a_restored_or_interrupted_stream_gives_the_same_pictures),
        cmocka_unit_test(phases_that_are_too_many_or_outside_the_pair_are_refused),
    };
    if (getenv("NR_TEST_BACKEND"))
        cmocka_set_skip_filter("the_cpu*");
    int status = run_unit_tests(tests, NR_COUNT(tests), argc, argv);
    close_bench(&subject);
    return status;
}
