/* Reading the frame generation weights from stand-ins for the vendor's libraries. */
#include "engine/families/generation/layers.h"
#include "tests/unit/support/rig.h"

/* From the specification, so that the table of layers is not its own witness. */
enum { ELF_ANCHOR = 2174944, ELF_BYTES = ELF_ANCHOR + 18432, DLL_BYTES = 1098512, ANCHOR_BYTES = 256 };
#define PLAIN_DIGEST "d80815e46e8dfba1b069eaf693f215bac855d6b337367552b7ae9356c3ecbe5e"
#define HOT_DIGEST "accf389fac402584a3d61d815c39a47fb0c52ccc3d7f0d02f994001f189f805e"

typedef struct library {
    uint8_t *data;
    size_t bytes;
    nr_sha256 anchor;
} library;

/* The library's order: tiles of eight outputs and eight inputs, tap by tap; or one tile of them all. */
static void pack_weights(uint8_t *to, const nr_generation_layer *layer, const uint8_t *weights)
{
    const size_t inputs = layer->inputs % 8 ? layer->inputs : 8, outputs = layer->inputs % 8 ? 1 : 8;
    for (size_t first_output = 0; first_output < layer->outputs; first_output += outputs)
        for (size_t tap = 0; tap < NR_TAPS; tap++)
            for (size_t first_input = 0; first_input < layer->inputs; first_input += inputs)
                for (size_t i = 0; i < outputs * inputs; i++, to += 2)
                    memcpy(to,
                           weights +
                               2 * (((first_output + i / inputs) * layer->inputs + first_input + i % inputs) *
                                        NR_TAPS +
                                    tap),
                           2);
}

/* A DLL's weights begin at `base`, which is 0 for the Linux library. */
static library stand_in(size_t base)
{
    nr_model *model = NULL;
    assert_int_equal(nr_generation_synthesise(1, false, &model, NULL), 0);
    library made = {.bytes = base ? base + DLL_BYTES : ELF_BYTES};
    made.data = scratch(made.bytes);
    for (size_t i = 0; i < made.bytes; i++)
        made.data[i] = (uint8_t)random_bits();
    memcpy(made.data, base ? "MZ\0\0" : "\177ELF", 4);
    NR_FOR_LAYERS (layer) {
        const nr_layer_place place = base ? layer->dll : layer->elf;
        const uint8_t *halves = nr_layer_data(model, layer);
        pack_weights(made.data + base + place.weights, layer, halves);
        memcpy(made.data + base + place.bias, halves + 2 * nr_layer_weights(layer),
               2 * (size_t)layer->outputs);
    }
    made.anchor = nr_sha256_of(made.data + (base ? base : ELF_ANCHOR), ANCHOR_BYTES);
    nr_model_close(model);
    return made;
}

static void expect_refusal(library file, int status, const char *words)
{
    nr_error error;
    nr_model *model = NULL;
    assert_int_equal(nr_generation_read_library(file.data, file.bytes, file.anchor.hex, &model, &error),
                     status);
    expect(strstr(error.message, words), "%s", error.message);
    assert_null(model);
}

TEST(synthetic_weights_have_the_published_digests)
{
    for (int hot = 0; hot < 2; hot++) {
        nr_model *model = NULL;
        assert_int_equal(nr_generation_synthesise(1, hot, &model, NULL), 0);
        assert_string_equal(nr_model_digest(model).hex, hot ? HOT_DIGEST : PLAIN_DIGEST);
        nr_model_close(model);
    }
}

TEST(each_build_of_the_library_gives_the_same_weights)
{
    static const size_t bases[] = {0, 16, 70000, 70000 + 9328};
    for (size_t i = 0; i < NR_COUNT(bases); i++) {
        nr_error error;
        nr_model *model = NULL;
        const library file = stand_in(bases[i]);
        SUCCEEDS(nr_generation_read_library(file.data, file.bytes, file.anchor.hex, &model, &error));
        assert_string_equal(nr_model_digest(model).hex, PLAIN_DIGEST);
        nr_model_close(model);
    }
}

TEST(an_anchor_with_a_row_of_zero_weights_is_found)
{
    enum { BASE = 4096, ROW_BYTES = 16 };
    nr_error error;
    nr_model *model = NULL;
    const library file = stand_in(BASE);
    memset(file.data + BASE + ROW_BYTES, 0, ROW_BYTES);
    const nr_sha256 anchor = nr_sha256_of(file.data + BASE, ANCHOR_BYTES);
    SUCCEEDS(nr_generation_read_library(file.data, file.bytes, anchor.hex, &model, &error));
    nr_model_close(model);
}

TEST(other_builds_and_damaged_ones_are_refused)
{
    for (size_t base = 0; base <= 4096; base += 4096) {
        library file = stand_in(base), cut = file;
        cut.bytes--;
        expect_refusal(cut, -EINVAL, "cut short");

        nr_store_le(file.data + base +
                        (base ? nr_generation_layers[4].dll : nr_generation_layers[4].elf).bias,
                    0x7e00, 2);
        expect_refusal(file, -EINVAL, "the file needed is nvngx_dlssg.dll");

        file.data[(base ? base : ELF_ANCHOR) + ANCHOR_BYTES - 1] ^= 1;
        expect_refusal(file, -ENOENT, "an unknown build");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(synthetic_weights_have_the_published_digests),
        cmocka_unit_test(each_build_of_the_library_gives_the_same_weights),
        cmocka_unit_test(an_anchor_with_a_row_of_zero_weights_is_found),
        cmocka_unit_test(other_builds_and_damaged_ones_are_refused),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
