#include "engine/graph/geometry.h"

#include "base/util.h"

enum { LEVELS = 6, LEAST_SIDE = 33, LEAST_PADDED_SIDE = 320 };

static uint32_t halve(uint32_t side)
{
    return (uint32_t)nr_round_up(nr_divide_up(side, 2), NR_TILE_SIDE);
}

static uint32_t alignment_of(uint32_t side)
{
    side = NR_MAX(side, (uint32_t)LEAST_SIDE);
    uint32_t alignment = halve(side) % NR_WINDOW_SIDE ? 2 : 1;
    for (int level = 0; level < LEVELS; level++, side = halve(side))
        if (halve(side) < side)
            alignment *= 2;
    return alignment;
}

nr_size nr_padded_size(const nr_depths *depths, nr_size picture)
{
    if (nr_stage_count(depths) < NR_STAGES) {
        size_t step = (size_t)NR_TILE_SIDE << nr_stage_count(depths);
        return (nr_size){(uint32_t)nr_round_up(picture.width, step),
                         (uint32_t)nr_round_up(picture.height, step)};
    }
    uint32_t across = alignment_of(picture.width), down = alignment_of(picture.height);
    nr_size padded = {NR_MAX((uint32_t)nr_round_up(picture.width, across), (uint32_t)LEAST_PADDED_SIDE),
                      NR_MAX((uint32_t)nr_round_up(picture.height, down), (uint32_t)LEAST_PADDED_SIDE)};
    if (padded.width % (4 * across) == 0 && padded.height % (4 * down) == 0)
        padded.width += across;
    return padded;
}

nr_size nr_halve(nr_size size)
{
    return (nr_size){halve(size.width), halve(size.height)};
}

nr_size nr_window_shift(uint32_t phase)
{
    return (nr_size){phase == 1 || phase == 2 ? NR_TILE_SIDE : 0,
                     phase == 1 || phase == 3 ? NR_TILE_SIDE : 0};
}
