#include "engine/vulkan/weights.h"

#include "base/numbers.h"
#include "base/util.h"

#include <stdlib.h>

enum { SIDE = GROUP_CHANNELS, PANEL_HALVES = SIDE * SIDE };

static bool is_matrix(const nr_part *part)
{
    return part->type == NR_E4M3_MATRIX || part->type == NR_HALF_MATRIX;
}

/* The adapter and the head are filled out to whole panels with zeros. */
static size_t device_bytes(const void *region, const nr_block *block, nr_part_id id)
{
    (void)region;
    const nr_part *part = &block->layout.parts[id];
    return is_matrix(part) ? part->count * nr_round_up(part->rows, SIDE) * nr_round_up(part->columns, SIDE) *
                                 sizeof(uint16_t)
                           : part->bytes;
}

/* As fetch_panel reads it, in shaders/vulkan/matrices.glsl or plain.glsl. */
static size_t place_in_panel(nr_vulkan_path path, size_t k, size_t n)
{
    return path == NR_PATH_MATRIX ? k / 16 * 512 + n * 16 + k % 16
                                  : k / 4 * 128 + n / 2 * 8 + k % 4 * 2 + n % 2;
}

/* Stored codes are in panels too, in the same order. */
static void write_codes(nr_vulkan_path path, const uint8_t *from, size_t count, uint16_t *to)
{
    uint16_t halves[256], places[PANEL_HALVES];
    nr_e4m3_halves(halves);
    for (size_t i = 0; i < PANEL_HALVES; i++)
        places[nr_e4m3_index(SIDE, i / SIDE, i % SIDE)] = (uint16_t)place_in_panel(path, i / SIDE, i % SIDE);
    for (size_t first = 0; first < count; first += PANEL_HALVES)
        for (size_t i = 0; i < PANEL_HALVES; i++)
            to[first + places[i]] = halves[from[first + i]];
}

static uint16_t half_at(const uint8_t *data, size_t index)
{
    return (uint16_t)nr_load_le(data + index * sizeof(uint16_t), sizeof(uint16_t));
}

/* Each of these fits one panel. */
static void write_halves(nr_vulkan_path path, const nr_part *part, const uint8_t *from, uint16_t *to)
{
    memset(to, 0, PANEL_HALVES * sizeof *to);
    for (size_t k = 0; k < part->rows; k++)
        for (size_t n = 0; n < part->columns; n++)
            to[place_in_panel(path, k, n)] = half_at(from, nr_half_index(part->columns, k, n));
}

/* As [head][tile of queries][32 keys] arrays of 16 rows. */
static void write_bias(const uint8_t *from, size_t count, uint16_t *to)
{
    for (size_t i = 0; i < count; i++) {
        size_t array = i / (TILE_TOKENS * SIDE), tile = array / 2;
        size_t query = tile % WINDOW_TILES * TILE_TOKENS + i / SIDE % TILE_TOKENS;
        to[i] = half_at(from, nr_bias_index(tile / WINDOW_TILES, query, array % 2 * SIDE + i % SIDE));
    }
}

static void prepare(const void *region, const nr_block *block, nr_part_id id, void *to)
{
    nr_vulkan_path path = ((const nr_vulkan_region *)region)->device->path;
    const nr_part *part = &block->layout.parts[id];
    const uint8_t *from = nr_part_data(block, id);
    if (part->type == NR_E4M3_MATRIX)
        write_codes(path, from, part->bytes, to);
    else if (part->type == NR_HALF_MATRIX)
        write_halves(path, part, from, to);
    else if (id == NR_BIAS)
        write_bias(from, part->columns, to);
    else
        memcpy(to, from, part->bytes);
}

const nr_weight_form nr_vulkan_weight_form = {device_bytes, prepare};

int nr_vulkan_load(void *device, const nr_model *model, void **result, nr_error *error)
{
    nr_vulkan_weights *weights = *result = calloc(1, sizeof *weights);
    if (!weights)
        return nr_fail_memory(error, "the weights");
    weights->region.device = device;
    nr_gpu_copier copier = nr_vulkan_copier(&weights->region);
    nr_gpu_weights_lay_out(&weights->parts, model, &nr_vulkan_weight_form, &copier);

    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    if (nr_vulkan_allocate(&calls, device, NR_ON_DEVICE, weights->parts.bytes, &weights->region.buffer))
        return calls.status;
    weights->parts.address = weights->region.buffer.address;
    return nr_gpu_weights_upload(&weights->parts, model, &nr_vulkan_weight_form, &copier, error);
}

void nr_vulkan_unload(void *state)
{
    nr_vulkan_weights *weights = state;
    if (weights)
        nr_vulkan_release_region(&weights->region);
    free(weights);
}
