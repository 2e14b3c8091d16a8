/* The built-in interpolation, which has no weights and follows the motion that it finds. */
#include "base/util.h"
#include "engine/model/model.h"
#include "engine/network.h"
#include "shaders/common/fades.h"
#include "shaders/common/overlap.h"

#include <string.h>

/* Its digest is that of this text, which changes whenever its pictures do. */
#define IDENTITY "flow interpolation 3"

static int builtin(nr_model **model, nr_error *error)
{
    int status = nr_model_allocate(&nr_flow_family, "built-in method", strlen(IDENTITY), model, error);
    if (!status)
        memcpy((*model)->mapping.data, IDENTITY, strlen(IDENTITY));
    return status;
}

enum { COMPONENTS = 4, COARSE_ROUNDS = 3, FINEST_ROUNDS = 2 };

/* The finest level has at most this many texels, so the search costs about the same for any large frame. */
enum { MOST_TEXELS = 600000, MOST_LEVELS = 8 };
_Static_assert(MOST_TEXELS < (PATCH_SIDE - 1) * (PATCH_SIDE - 1) << 2 * MOST_LEVELS, "the pyramid fits");

typedef struct workspace {
    int halvings, level_count;
    nr_size sizes[MOST_LEVELS]; /* the finest first */
    memory levels[MOST_LEVELS], shifts[2], tracks[GRIDS], bounds[GRIDS], guesses[GRIDS], layers, fade,
        components[COMPONENTS];
    size_t bytes;
} workspace;

static nr_size each_side(int (*count)(int), nr_size size)
{
    return (nr_size){(uint32_t)count((int)size.width), (uint32_t)count((int)size.height)};
}

static int four_by_four(int side)
{
    return (side + 3) / 4;
}

static nr_size both_planes(nr_size size)
{
    return (nr_size){size.width, 2 * size.height};
}

static nr_size bordered(nr_size size)
{
    return (nr_size){(uint32_t)level_stride((int)size.width), (uint32_t)level_rows((int)size.height)};
}

static memory reserve(workspace *all, uint64_t base, nr_size size, size_t floats)
{
    memory start = nr_device_memory(base + all->bytes);
    all->bytes += nr_round_up(nr_size_area(size) * floats * sizeof(float), sizeof(vec4));
    return start;
}

static workspace workspace_at(uint64_t base, nr_size size)
{
    workspace all = {0};
    nr_size level = size;
    for (; nr_size_area(level) > MOST_TEXELS; all.halvings++)
        level = each_side(halved, level);
    const nr_size patches = each_side(patch_count, level);
    all.fade = reserve(&all, base, (nr_size){FADE_BLOCKS + 1, 1}, 4);
    all.layers = reserve(&all, base, each_side(four_by_four, level), 12 * (size_t)LAYERS);
    /* merge_layers() counts on the grids following each other. */
    nr_size grid = level;
    for (int i = 0; i < GRIDS; i++, grid = each_side(halved, grid))
        all.guesses[i] = reserve(&all, base, each_side(node_count, grid), 8 * (size_t)GUESSES);
    grid = level;
    for (int i = 0; i < GRIDS; i++, grid = each_side(halved, grid)) {
        const nr_size tracks = each_side(patch_count, grid);
        all.tracks[i] = reserve(&all, base, both_planes(tracks), 8);
        all.bounds[i] = reserve(&all, base, both_planes(each_side(group_count, tracks)), 4);
    }
    for (int i = 0; i < 2; i++)
        all.shifts[i] = reserve(&all, base, both_planes(patches), 2);
    do {
        all.sizes[all.level_count] = level;
        all.levels[all.level_count++] = reserve(&all, base, both_planes(bordered(level)), 1);
        level = each_side(halved, level);
    } while (all.level_count < GRIDS || NR_MIN(level.width, level.height) >= PATCH_SIDE);
    for (int c = 0; c < COMPONENTS; c++)
        all.components[c] = reserve(&all, base, both_planes(each_side(apron_side, size)), 1);
    return all;
}

static size_t interpolation_bytes(nr_size size)
{
    return workspace_at(0, size).bytes;
}

static void add_pyramid(nr_pass_list *list, const workspace *all)
{
    nr_pass_set_source(nr_pass_add(list, PASS_FILL_LEVEL, bordered(all->sizes[0]), NULL, all->levels[0]),
                       all->sizes[0], all->halvings, NULL);
    const nr_size threads[] = {
        [FADE_MEASURE] = {FADE_BLOCKS, 1}, [FADE_JUDGE] = {1, 1}, [FADE_APPLY] = bordered(all->sizes[0])};
    for (int mode = FADE_MEASURE; mode <= FADE_APPLY; mode++)
        nr_pass_set_source(nr_pass_add(list, PASS_UNDO_FADE, threads[mode], all->levels[0], all->fade),
                           all->sizes[0], mode, NULL);
    for (int level = 1; level < all->level_count; level++)
        nr_pass_set_source(nr_pass_add(list, PASS_HALVE, both_planes(bordered(all->sizes[level])),
                                       all->levels[level - 1], all->levels[level]),
                           all->sizes[level - 1], HALVE_LEVEL, NULL);
}

static int search_mode(const workspace *all, int level, int round)
{
    if (round == 0)
        return level == all->level_count - 1 ? SEARCH_AFRESH : SEARCH_FROM_COARSER;
    return round == 1 && level > 0 ? SEARCH_WIDELY : SEARCH_AGAIN;
}

static void add_rating(nr_pass_list *list, const workspace *all, int level, memory shifts)
{
    const nr_size patches = each_side(patch_count, all->sizes[level]);
    nr_pass_set_source(
        nr_pass_add(list, PASS_RATE_TRACKS, both_planes(patches), all->levels[level], all->tracks[level]),
        all->sizes[level], SEARCH_AGAIN, shifts);
    nr_pass_set_source(nr_pass_add(list, PASS_BOUND_TRACKS, both_planes(each_side(group_count, patches)),
                                   all->tracks[level], all->bounds[level]),
                       patches, 0, NULL);
}

static void add_tracks(nr_pass_list *list, const workspace *all)
{
    int latest = 0;
    for (int level = all->level_count - 1; level >= 0; level--) {
        const nr_size threads = both_planes(each_side(patch_count, all->sizes[level]));
        for (int round = 0; round < (level ? COARSE_ROUNDS : FINEST_ROUNDS); round++, latest = 1 - latest)
            nr_pass_set_source(
                nr_pass_add(list, PASS_SEEK, threads, all->levels[level], all->shifts[1 - latest]),
                all->sizes[level], search_mode(all, level, round), all->shifts[latest]);
        if (level < GRIDS)
            add_rating(list, all, level, all->shifts[latest]);
    }
}

static void add_guesses(nr_pass_list *list, const workspace *all, int level)
{
    const nr_size size = all->sizes[level], nodes = each_side(node_count, size);
    nr_pass_set_source(nr_pass_add(list, PASS_GATHER_GUESSES, nodes, all->tracks[level], all->guesses[level]),
                       size, level, all->bounds[level]);
    nr_pass_set_source(nr_pass_add(list, PASS_WEIGH_GUESSES, (nr_size){nodes.width * GUESSES, nodes.height},
                                   all->levels[level], all->guesses[level]),
                       size, level, all->tracks[level]);
}

static void add_interpolation(const nr_network *network, nr_pass_list *list, const nr_interpolation *where)
{
    (void)network;
    const workspace all = workspace_at(where->memory, where->size);
    const nr_size copy = each_side(apron_side, where->size);
    if (where->begins) {
        add_pyramid(list, &all);
        add_tracks(list, &all);
        for (int c = 0; c < COMPONENTS; c++)
            nr_pass_add(list, PASS_COPY_COMPONENT, (nr_size){copy.width / 4, copy.height}, NULL,
                        all.components[c])
                ->mode = c;
    }
    for (int level = 0; level < GRIDS; level++)
        add_guesses(list, &all, level);
    const nr_size cells = each_side(four_by_four, all.sizes[0]), tiles = each_side(four_by_four, where->size);
    nr_pass_set_source(nr_pass_add(list, PASS_MERGE_LAYERS, cells, all.guesses[0], all.layers), all.sizes[0],
                       0, NULL);
    for (int c = 0; c < COMPONENTS; c++)
        nr_pass_set_source(nr_pass_add(list, PASS_OVERLAP, tiles, all.components[c], NULL), cells,
                           c + PER_HALVING * all.halvings, all.layers);
}

const nr_family nr_flow_family = {
    .name = "flow interpolation",
    .purpose = NR_INTERPOLATION,
    .builtin = builtin,
    .interpolation_bytes = interpolation_bytes,
    .add_interpolation = add_interpolation,
};
