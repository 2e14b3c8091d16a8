#include "engine/cpu/unit.h"

#include "base/util.h"

static nr_size shift_of(const nr_step *step)
{
    return nr_window_shift(step->kind == NR_STEP_BLOCK ? step->shape.phase : 0);
}

static nr_size windows_of(const nr_step *step)
{
    nr_size shift = shift_of(step);
    return (nr_size){(uint32_t)nr_divide_up(step->size.width + shift.width, NR_WINDOW_SIDE),
                     (uint32_t)nr_divide_up(step->size.height + shift.height, NR_WINDOW_SIDE)};
}

/* Global attention needs row order. The projections beside it take it too, for their units are then full. */
static bool in_row_order(const nr_step *step)
{
    return step->shape.kind == NR_GLOBAL || step->kind == NR_STEP_DOWN;
}

size_t nr_unit_count(const nr_step *step)
{
    return in_row_order(step) ? nr_divide_up(nr_size_area(step->size), NR_UNIT)
                              : nr_size_area(windows_of(step));
}

nr_unit nr_unit_of(const nr_step *step, size_t index)
{
    nr_unit unit = {.in_row_order = in_row_order(step), .quarter = {0, 1, 2, 3}};
    if (unit.in_row_order) {
        unit.first_token = (uint32_t)index * NR_UNIT;
        unit.tiles = (int)NR_MIN((nr_size_area(step->size) - unit.first_token) / NR_TILE, NR_UNIT_TILES);
    } else {
        nr_size shift = shift_of(step), windows = windows_of(step);
        uint32_t left = (uint32_t)index % windows.width * NR_WINDOW_SIDE - shift.width;
        uint32_t top = (uint32_t)index / windows.width * NR_WINDOW_SIDE - shift.height;
        for (uint32_t quarter = 0; quarter < NR_UNIT_TILES; quarter++) {
            /* A tile left of or above the level wraps round to a huge position. */
            uint32_t x = left + quarter % 2 * NR_TILE_SIDE, y = top + quarter / 2 * NR_TILE_SIDE;
            if (x < step->size.width && y < step->size.height) {
                unit.x[unit.tiles] = x;
                unit.y[unit.tiles] = y;
                unit.quarter[unit.tiles++] = (int)quarter;
            }
        }
    }
    unit.tokens = unit.tiles * NR_TILE;
    return unit;
}

uint8_t *nr_tensor_at(const nr_cpu_tensor *tensor, uint32_t x, uint32_t y, uint32_t channel)
{
    size_t tile = (size_t)(y / NR_TILE_SIDE) * (tensor->size.width / NR_TILE_SIDE) + x / NR_TILE_SIDE;
    size_t index =
        (tile * tensor->channels + channel) * NR_TILE + y % NR_TILE_SIDE * NR_TILE_SIDE + x % NR_TILE_SIDE;
    return tensor->data + index * (tensor->element == NR_HALF ? 2 : 1);
}

/* Where the four tokens from `token` of a row-order unit begin. They lie side by side in one tile. */
static uint8_t *row_piece(const nr_unit *unit, const nr_cpu_tensor *tensor, int token, uint32_t group)
{
    uint32_t index = unit->first_token + (uint32_t)token;
    return nr_tensor_at(tensor, index % tensor->size.width, index / tensor->size.width, group * NR_GROUP);
}

static void copy_pieces(uint8_t *to, const uint8_t *from)
{
    for (size_t c = 0; c < NR_GROUP; c++)
        memcpy(to + c * NR_TILE, from + c * NR_TILE, NR_TILE_SIDE);
}

static void load_tile(const nr_kernels *kernels, nr_values *out, int tile, const nr_cpu_tensor *tensor,
                      const uint8_t *from)
{
    if (tensor->element == NR_E4M3)
        kernels->load_e4m3(out, tile, from);
    else
        kernels->load_half(out, tile, (const uint16_t *)from,
                           (int)NR_MIN(tensor->channels, (uint32_t)NR_GROUP));
}

void nr_unit_load(const nr_kernels *kernels, const nr_unit *unit, nr_values *out, const nr_cpu_tensor *tensor,
                  uint32_t group)
{
    for (int tile = 0; tile < unit->tiles; tile++) {
        if (unit->in_row_order) {
            uint8_t codes[NR_GROUP * NR_TILE];
            for (int t = 0; t < NR_TILE; t += NR_TILE_SIDE)
                copy_pieces(codes + t, row_piece(unit, tensor, tile * NR_TILE + t, group));
            kernels->load_e4m3(out, tile, codes);
        } else {
            load_tile(kernels, out, tile, tensor,
                      nr_tensor_at(tensor, unit->x[tile], unit->y[tile], group * NR_GROUP));
        }
    }
}

void nr_unit_store(const nr_kernels *kernels, const nr_unit *unit, const nr_cpu_tensor *tensor,
                   uint32_t group, const nr_values *in)
{
    for (int tile = 0; tile < unit->tiles; tile++) {
        uint8_t *to = nr_tensor_at(tensor, unit->x[tile], unit->y[tile], group * NR_GROUP);
        if (unit->in_row_order) {
            uint8_t codes[NR_GROUP * NR_TILE];
            kernels->store_e4m3(codes, in, tile);
            for (int t = 0; t < NR_TILE; t += NR_TILE_SIDE)
                copy_pieces(row_piece(unit, tensor, tile * NR_TILE + t, group), codes + t);
        } else if (tensor->element == NR_E4M3) {
            kernels->store_e4m3(to, in, tile);
        } else {
            kernels->store_half((uint16_t *)to, in, tile, (int)NR_MIN(tensor->channels, (uint32_t)NR_GROUP));
        }
    }
}

void nr_unit_load_upsampled(const nr_kernels *kernels, const nr_unit *unit, nr_values *out, nr_values *spare,
                            const nr_cpu_tensor *tensor, uint32_t group)
{
    for (int tile = 0; tile < unit->tiles; tile++) {
        uint32_t x = unit->x[tile] / 2, y = unit->y[tile] / 2, dx = x % NR_TILE_SIDE, dy = y % NR_TILE_SIDE;
        load_tile(kernels, spare, tile, tensor, nr_tensor_at(tensor, x - dx, y - dy, group * NR_GROUP));
        kernels->upsample(out, spare, tile, (int)(dy + dx / 2));
    }
}

void nr_unit_store_pooled(const nr_kernels *kernels, const nr_unit *unit, const nr_cpu_tensor *tensor,
                          uint32_t group, const nr_values *in)
{
    uint8_t codes[NR_GROUP][NR_TILE];
    kernels->pool(codes, in);
    for (int tile = 0; tile < unit->tiles; tile++) {
        uint8_t *to = nr_tensor_at(tensor, unit->x[tile] / 2, unit->y[tile] / 2, group * NR_GROUP);
        for (int c = 0; c < NR_GROUP; c++, to += NR_TILE) {
            memcpy(to, &codes[c][4 * tile], 2);
            memcpy(to + NR_TILE_SIDE, &codes[c][4 * tile + 2], 2);
        }
    }
}

void nr_unit_spread(const nr_unit *unit, nr_values *values)
{
    int tile = unit->tiles - 1;
    for (int quarter = NR_UNIT_TILES - 1; quarter > tile; quarter--) {
        bool present = tile >= 0 && unit->quarter[tile] == quarter;
        for (int c = 0; c < NR_GROUP; c++) {
            if (present)
                memcpy(&values->at[c][quarter * NR_TILE], &values->at[c][tile * NR_TILE],
                       NR_TILE * sizeof(float));
            else
                memset(&values->at[c][quarter * NR_TILE], 0, NR_TILE * sizeof(float));
        }
        tile -= present;
    }
}

void nr_unit_select(const nr_unit *unit, nr_values *out, const nr_values *in)
{
    for (int c = 0; c < NR_GROUP; c++)
        for (int tile = 0; tile < unit->tiles; tile++)
            memcpy(&out->at[c][tile * NR_TILE], &in->at[c][unit->quarter[tile] * NR_TILE],
                   NR_TILE * sizeof(float));
}
