/* The frame generation weights in the vendor's library. They lie at known offsets among its constants, so
 * nothing of either executable format is parsed. */
#include "base/util.h"
#include "engine/families/family.h"
#include "engine/families/generation/layers.h"

#define NEEDED                                                                                      \
    "the file needed is nvngx_dlssg.dll 310.8.0 or 310.9.16, libnvidia-ngx-dlssg.so.310.7.0, or a " \
    "safetensors file made from one"

enum { ANCHOR_BYTES = 256, ANCHOR_ALIGNMENT = 16, ANCHOR_LAYER = 1, HALF_EXPONENT = 0x7c00 };

static bool is_finite_half(const uint8_t *at)
{
    return (nr_load_le(at, 2) & HALF_EXPONENT) != HALF_EXPONENT;
}

static bool is_anchor(const uint8_t *at, const char *anchor)
{
    return strcmp(nr_sha256_of(at, ANCHOR_BYTES).hex, anchor) == 0;
}

static bool are_finite(const uint8_t *halves, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += 2)
        if (!is_finite_half(halves + i))
            return false;
    return true;
}

/* The digest is too slow to take at every place of a large file, so what cannot be weights is passed over:
 * halves that are not finite, and padding. */
static const uint8_t *find_anchor(const uint8_t *file, size_t bytes, const char *anchor)
{
    size_t finite = 0;
    for (size_t end = ANCHOR_ALIGNMENT; end <= bytes; end += ANCHOR_ALIGNMENT) {
        finite = are_finite(file + end - ANCHOR_ALIGNMENT, ANCHOR_ALIGNMENT) ? finite + ANCHOR_ALIGNMENT : 0;
        if (finite < ANCHOR_BYTES)
            continue;
        const uint8_t *start = file + end - ANCHOR_BYTES;
        bool is_padding = memcmp(start, start + 1, ANCHOR_BYTES - 1) == 0;
        if (!is_padding && is_anchor(start, anchor))
            return start;
    }
    return NULL;
}

/* Which half of a layer's weights in the library holds one of them. */
static size_t place_of(const nr_generation_layer *layer, size_t output, size_t input, size_t tap)
{
    if (layer->inputs % 8)
        return (output * NR_TAPS + tap) * layer->inputs + input;
    return ((output / 8 * NR_TAPS + tap) * (layer->inputs / 8) + input / 8) * 64 + output % 8 * 8 + input % 8;
}

static int read_layers(const uint8_t *base, size_t bytes, bool is_elf, const nr_model *model, nr_error *error)
{
    NR_FOR_LAYERS (layer) {
        const nr_layer_place place = is_elf ? layer->elf : layer->dll;
        const size_t count = nr_layer_weights(layer), bias_bytes = 2 * (size_t)layer->outputs;
        if (place.weights + 2 * count > bytes || place.bias + bias_bytes > bytes)
            return nr_fail(error, -EINVAL, "the library is cut short; copy or download it again");
        uint8_t *to = nr_layer_data(model, layer);
        for (size_t i = 0; i < count; i++) {
            size_t from =
                place_of(layer, i / NR_TAPS / layer->inputs, i / NR_TAPS % layer->inputs, i % NR_TAPS);
            memcpy(to + 2 * i, base + place.weights + 2 * from, 2);
        }
        memcpy(to + 2 * count, base + place.bias, bias_bytes);
    }
    if (!are_finite(model->mapping.data, model->mapping.bytes))
        return nr_fail(error, -EINVAL, "this build keeps its weights in other places; " NEEDED);
    return 0;
}

int nr_generation_read_library(const uint8_t *file, size_t bytes, const char *anchor, nr_model **result,
                               nr_error *error)
{
    const bool is_dll = bytes >= 2 && memcmp(file, "MZ", 2) == 0;
    const bool is_elf = bytes >= 4 && memcmp(file, "\177ELF", 4) == 0;
    const size_t elf_anchor = nr_generation_layers[ANCHOR_LAYER].elf.weights;
    const uint8_t *base = is_dll ? find_anchor(file, bytes, anchor) : file;
    if (!is_dll && !is_elf)
        return nr_fail(error, -ENOENT, "this holds no frame generation weights; " NEEDED);
    if (!base || (is_elf && (bytes < elf_anchor + ANCHOR_BYTES || !is_anchor(file + elf_anchor, anchor))))
        return nr_fail(error, -ENOENT,
                       "this library is cut short, an unknown build or another feature; " NEEDED);

    nr_model *model = NULL;
    int status = nr_model_allocate(&nr_generation_family, is_dll ? "DLL" : "Linux library",
                                   2 * (size_t)NR_GENERATION_VALUES, &model, error);
    if (!status)
        status = read_layers(base, bytes - (size_t)(base - file), is_elf, model, error);
    if (status)
        nr_model_close(model);
    else
        *result = model;
    return status;
}
