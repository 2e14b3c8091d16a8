/* The passes that the CPU runs a row at a time give the bytes of the shared source, which the portable set
 * runs, on random streams. */
#include "engine/cpu/kernels.h"
#include "engine/model/synth.h"
#include "tests/unit/support/rig.h"

#include <math.h>

enum { STREAMS = 24, FRAMES = 2 };

typedef struct clip {
    nr_size size;
    nr_stream_settings settings;
    nr_frame frames[FRAMES];
} clip;

static nr_format random_format(uint32_t round)
{
    static const nr_layout layouts[] = {NR_YUV, NR_RGBA, NR_YUV,  NR_YUVA, NR_YUV,
                                        NR_RGB, NR_YUV,  NR_GREY, NR_BGRA};
    nr_format format = {layouts[round % NR_COUNT(layouts)], random_below(2), .range = random_below(2)};
    format.bits = format.type == NR_U8 ? 8 : 9 + random_below(8);
    format.transfer = random_below(6) ? NR_SDR : NR_PQ;
    format.premultiplied = format.layout == NR_RGBA && random_below(2);
    if (format.layout == NR_YUV || format.layout == NR_YUVA) {
        format.chroma_shift_x = random_below(4) ? 1 : 2 * random_below(2);
        format.chroma_shift_y = random_below(2);
        format.siting = random_below(3);
    }
    return format;
}

/* Waves that move to the right, with noise, and black for `bar` pixels from the top and the left. */
static nr_picture draw(const nr_format *format, nr_size size, uint32_t time, uint32_t bar)
{
    nr_picture picture = nr_picture_packed(format, size, scratch(nr_picture_packed_bytes(format, size)));
    const size_t bytes = nr_sample_bytes(format->type);
    for (uint32_t plane = 0; plane < nr_format_planes(format); plane++) {
        for (size_t y = bar; y < nr_format_plane_size(format, size, plane).height; y++) {
            for (size_t x = bar; x < nr_format_row_bytes(format, size, plane) / bytes; x++) {
                float wave = sinf(((float)x - 1.3F * (float)time) / 4 + (float)plane) * cosf((float)y / 3);
                float level = 0.5F + 0.45F * wave + random_between(-0.03F, 0.03F);
                nr_store_le(picture.data[plane] + y * picture.stride[plane] + x * bytes,
                            (uint32_t)(level * (float)(1U << format->bits)), bytes);
            }
        }
    }
    return picture;
}

static nr_plane random_motion(void)
{
    const nr_size size = {5, 3};
    float *vectors = scratch(2 * nr_size_area(size) * sizeof(float));
    for (size_t i = 0; i < 2 * nr_size_area(size); i++)
        vectors[i] = i == 7 ? NAN : random_between(-9, 9);
    return (nr_plane){(uint8_t *)vectors, NR_F32, 2, size, .stride = 2 * size.width * sizeof(float)};
}

/* Half are wider than a piece, and a third are part of a larger picture. */
static clip random_clip(uint32_t round)
{
    clip made = {{1 + random_below(20) + (random_below(2) ? 124 : 0), 1 + random_below(15)},
                 nr_default_stream_settings(true)};
    made.settings.warmup = 0;
    made.settings.scene_cut = random_below(2) ? 1 : 0;
    made.settings.passes = round % 7 ? 1 : 2;
    made.settings.detail_strength = random_below(4) ? 1 : 2;
    const nr_format format = random_format(round);
    const uint32_t margin = random_below(3) ? 0 : 1 + random_below(4), bar = random_below(3) ? 0 : 3;
    const nr_size whole = {made.size.width + 2 * margin, made.size.height + margin};
    for (uint32_t i = 0; i < FRAMES; i++) {
        nr_frame *frame = &made.frames[i];
        *frame = nr_default_frame(draw(&format, whole, i, bar));
        frame->index = i;
        frame->colour.rect = (nr_rect){margin, margin, made.size.width, made.size.height};
        frame->controls.intensity = random_between(0.5F, 1);
        frame->controls.structure = random_between(0.5F, 1.5F);
        if (round % 5 == 4)
            frame->guides[NR_MOTION] = random_motion();
    }
    return made;
}

/* Returns the pictures, and then the history. */
static uint8_t *play(nr_network *network, const clip *given, size_t *bytes)
{
    const nr_format *format = &given->frames[0].colour.format;
    const size_t each = nr_picture_packed_bytes(format, given->size);
    uint8_t *all = scratch(*bytes = FRAMES * each + nr_history_bytes(&given->settings, given->size));
    nr_error error;
    nr_stream *stream = NULL;
    SUCCEEDS(nr_stream_open((nr_networks){network}, given->size, &given->settings, &stream, &error));
    for (size_t i = 0; i < FRAMES; i++) {
        nr_picture output = nr_picture_packed(format, given->size, all + i * each);
        SUCCEEDS(nr_stream_process(stream, &given->frames[i], &output, NULL, &error));
    }
    SUCCEEDS(nr_stream_save(stream, &(nr_history){.bytes = all + FRAMES * each}, &error));
    nr_stream_close(stream);
    return all;
}

static nr_engine engine_on(const char *set, bool conditioned)
{
    nr_error error;
    nr_engine engine = {0};
    const nr_device_options device = {NR_BACKEND_CPU, .device = set, .threads = 1};
    if (conditioned) {
        SUCCEEDS(nr_engine_open(&engine, &(nr_engine_options){.device = device}, &error));
        return engine;
    }
    nr_model *model = NULL;
    SUCCEEDS(
        nr_model_synthesise(&(nr_synth_recipe){.depths = {{1, 1}}, .seed = 3, .tame = true}, &model, &error));
    SUCCEEDS(nr_device_open(&device, &engine.device, &error));
    SUCCEEDS(nr_network_load(engine.device, model, &engine.networks.renderer, &error));
    nr_model_close(model);
    return engine;
}

TEST(every_instruction_set_gives_the_shared_sources_pictures_and_history)
{
    for (uint32_t round = 0; round < STREAMS; round++) {
        const clip given = random_clip(round);
        const uint8_t *first = NULL;
        for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++) {
            if (!set->supported())
                continue;
            nr_engine engine = engine_on(set->name, round % 6 == 2);
            size_t bytes;
            const uint8_t *got = play(engine.networks.renderer, &given, &bytes);
            nr_engine_close(&engine);
            expect(!first || memcmp(got, first, bytes) == 0, "%s differs in stream %u", set->name, round);
            first = first ? first : got;
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_gives_the_shared_sources_pictures_and_history),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
