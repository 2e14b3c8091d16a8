#include "engine/families/flow/workspace.h"

#include "base/frame.h"
#include "base/util.h"

_Static_assert(NR_MOST_TRACKED_TEXELS < (PATCH_SIDE - 1) * (PATCH_SIDE - 1) << 2 * MOST_LEVELS,
               "the pyramid fits");
_Static_assert(NR_KEPT_GRIDS == GRIDS && NR_KEPT_TRACK_BYTES == KEPT_TRACK_BYTES, "the kept tracks fit");

/* A GPU's convolutions read whole lines of its cache. */
enum { ALIGNMENT = 256 };

/* The network halves them twice, and a convolution takes rows in pairs. */
static int place_count(int side)
{
    return (side + 15) / 16 * 8;
}

static memory reserve(nr_flow_workspace *all, uint64_t base, nr_size size, size_t floats)
{
    memory start = nr_device_memory(base + all->bytes);
    all->bytes += nr_round_up(nr_size_area(size) * floats * sizeof(float), ALIGNMENT);
    return start;
}

/* Planes that one pass finds by their distance from the first. */
static memory plane_after(memory first, nr_size size, size_t floats)
{
    return nr_device_memory((uintptr_t)first + nr_size_area(size) * floats * sizeof(float));
}

static void reserve_tracking(nr_flow_workspace *all, uint64_t base, nr_size level)
{
    const nr_size patches = EACH_SIDE(patch_count, level);
    all->fade = reserve(all, base, (nr_size){FADE_BLOCKS + 1, 1}, 4);
    all->layers = reserve(all, base, EACH_SIDE(four_by_four, level), 12 * (size_t)LAYERS);
    nr_size grid = level;
    size_t guess_floats = 0;
    for (int i = 0; i < GRIDS; i++, grid = EACH_SIDE(halved, grid)) {
        const nr_size tracks = EACH_SIDE(patch_count, grid);
        all->tracks[i] = reserve(all, base, both_planes(tracks), 8);
        all->bounds[i] = reserve(all, base, both_planes(EACH_SIDE(group_count, tracks)), 4);
    }
    /* merge_layers() counts on the grids following each other. */
    grid = level;
    for (int i = 0; i < GRIDS; i++, grid = EACH_SIDE(halved, grid)) {
        all->guesses[i] = nr_device_memory(base + all->bytes + guess_floats * sizeof(float));
        guess_floats += nr_size_area(EACH_SIDE(node_count, grid)) * 8 * GUESSES;
    }
    reserve(all, base, (nr_size){1, 1}, guess_floats);
    for (int i = 0; i < 2; i++)
        all->shifts[i] = reserve(all, base, both_planes(patches), 2);
    do {
        all->sizes[all->level_count] = level;
        all->levels[all->level_count++] = reserve(all, base, both_planes(bordered(level)), 1);
        level = EACH_SIDE(halved, level);
    } while (all->level_count < GRIDS || NR_MIN(level.width, level.height) >= PATCH_SIDE);
}

static void reserve_refinement(nr_flow_workspace *all, uint64_t base, nr_size size)
{
    static const size_t floats_per_place[] = {REFINEMENT_INPUTS, 32, 32 / 4, 32 / 4, 64 / 16, 64 / 16,
                                              REFINEMENT_OUTPUTS};
    const nr_size level_copy = EACH_SIDE(apron_side, all->sizes[0]), copy = EACH_SIDE(apron_side, size);
    all->places = EACH_SIDE(place_count, all->sizes[0]);
    all->level_copy = reserve(all, base, level_copy, 3);
    all->made_level = plane_after(all->level_copy, level_copy, 2);
    all->notes = reserve(all, base, all->places, 4 * (size_t)NOTE_PIXELS);
    all->corrections = reserve(all, base, all->places, CORRECTIONS);
    for (size_t i = 0; i < NR_COUNT(floats_per_place); i++)
        all->tensors[i] = reserve(all, base, all->places, floats_per_place[i]);
    for (size_t i = 0; i < CORRECTED_PLANES; i++)
        all->planes[i] = plane_after(all->tensors[TENSOR_HALF], copy, i);
    all->bytes = NR_MAX(all->bytes, (uintptr_t)plane_after(all->planes[0], copy, CORRECTED_PLANES) - base);
}

nr_flow_workspace nr_flow_workspace_at(uint64_t base, nr_size size)
{
    nr_flow_workspace all = {.halvings = nr_tracking_halvings(size)};
    reserve_tracking(&all, base, nr_size_halved(size, all.halvings));
    for (int c = 0; c < COMPONENTS; c++)
        all.components[c] = reserve(&all, base, EACH_SIDE(apron_side, size), 2);
    reserve_refinement(&all, base, size);
    return all;
}
