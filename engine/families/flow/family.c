/* The built-in interpolation, which follows the motion that it finds, and needs no file. */
#include "base/util.h"
#include "engine/families/flow/refinement.h"
#include "engine/model/model.h"

#include <string.h>

/* Its digest is that of this text and the weights. The text changes whenever the code changes its pictures.
 */
#define IDENTITY "flow interpolation 5"

enum { COARSE_ROUNDS = 3, FINEST_ROUNDS = 2 };

static int builtin(nr_model **model, nr_error *error)
{
    const nr_mapping weights = nr_refinement_weights();
    int status =
        nr_model_allocate(&nr_flow_family, "built-in method", strlen(IDENTITY) + weights.bytes, model, error);
    if (!status)
        memcpy(mempcpy((*model)->mapping.data, IDENTITY, strlen(IDENTITY)), weights.data, weights.bytes);
    return status;
}

static int load(nr_network *network, const nr_model *model, nr_error *error)
{
    (void)model;
    (void)error;
    network->bytes = nr_layers_bytes(network, &nr_refinement_layers);
    return 0;
}

static int prepare(nr_network *network, nr_error *error)
{
    return network->buffer.state ? 0 : nr_layers_upload(network, &nr_refinement_layers, error);
}

static size_t interpolation_bytes(nr_size size)
{
    return nr_flow_workspace_at(0, size).bytes;
}

static void add_pyramid(nr_pass_list *list, const nr_flow_workspace *all)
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

static int search_mode(const nr_flow_workspace *all, int level, int round)
{
    if (round == 0)
        return level == all->level_count - 1 ? SEARCH_AFRESH : SEARCH_FROM_COARSER;
    return round == 1 && level > 0 ? SEARCH_WIDELY : SEARCH_AGAIN;
}

static void add_rating(nr_pass_list *list, const nr_flow_workspace *all, int level, memory shifts)
{
    const nr_size patches = EACH_SIDE(patch_count, all->sizes[level]);
    nr_pass_set_source(
        nr_pass_add(list, PASS_RATE_TRACKS, both_planes(patches), all->levels[level], all->tracks[level]),
        all->sizes[level], SEARCH_AGAIN, shifts);
    nr_pass_set_source(nr_pass_add(list, PASS_BOUND_TRACKS, both_planes(EACH_SIDE(group_count, patches)),
                                   all->tracks[level], all->bounds[level]),
                       patches, 0, NULL);
    nr_pass_set_source(nr_pass_add(list, PASS_KEEP_TRACKS, EACH_SIDE(four_by_four, all->sizes[level]),
                                   all->tracks[level], NULL),
                       all->sizes[0], level, NULL);
}

static void add_tracks(nr_pass_list *list, const nr_flow_workspace *all)
{
    int latest = 0;
    for (int level = all->level_count - 1; level >= 0; level--) {
        const nr_size threads = both_planes(EACH_SIDE(patch_count, all->sizes[level]));
        for (int round = 0; round < (level ? COARSE_ROUNDS : FINEST_ROUNDS); round++, latest = 1 - latest)
            nr_pass_set_source(
                nr_pass_add(list, PASS_SEEK, threads, all->levels[level], all->shifts[1 - latest]),
                all->sizes[level], search_mode(all, level, round), all->shifts[latest]);
        if (level < GRIDS)
            add_rating(list, all, level, all->shifts[latest]);
    }
}

static void add_guesses(nr_pass_list *list, const nr_flow_workspace *all, int level)
{
    const nr_size size = all->sizes[level], nodes = EACH_SIDE(node_count, size);
    nr_pass_set_source(nr_pass_add(list, PASS_GATHER_GUESSES, nodes, all->tracks[level], all->guesses[level]),
                       size, level, all->bounds[level]);
    nr_pass_set_source(nr_pass_add(list, PASS_WEIGH_GUESSES, (nr_size){nodes.width * GUESSES, nodes.height},
                                   all->levels[level], all->guesses[level]),
                       size, level, all->tracks[level]);
}

static void add_copy(nr_pass_list *list, const nr_flow_workspace *all, nr_size size, int c, memory target)
{
    const nr_size copy = EACH_SIDE(apron_side, size);
    nr_pass_add(list, PASS_COPY_COMPONENT, (nr_size){copy.width / 4, copy.height}, all->levels[0], target)
        ->mode = c + PER_HALVING * all->halvings;
}

static void add_overlap(nr_pass_list *list, const nr_flow_workspace *all, nr_size size, int c, memory target)
{
    nr_pass_set_source(nr_pass_add(list, PASS_OVERLAP, EACH_SIDE(four_by_four, size),
                                   c == FINEST_LEVEL ? all->level_copy : all->components[c], target),
                       EACH_SIDE(four_by_four, all->sizes[0]), c + PER_HALVING * all->halvings, all->layers);
}

static void add_correction(nr_pass_list *list, const nr_flow_workspace *all, nr_size size, int c)
{
    const nr_size threads = {(uint32_t)four_by_four((int)size.width), size.height};
    const nr_size with_margin = {threads.width + 2 * SOFTENED_MARGIN / 4,
                                 threads.height + 2 * SOFTENED_MARGIN};
    const int mode = c + PER_HALVING * all->halvings;
    nr_pass_set_source(nr_pass_add(list, PASS_SOFTEN, with_margin, all->components[c], all->planes[0]),
                       all->places, mode, all->corrections);
    nr_pass_set_source(nr_pass_add(list, PASS_DISPLACE, threads, NULL, all->planes[0]), all->places, mode,
                       all->corrections);
}

static void add_tracking(nr_pass_list *list, const nr_interpolation *where)
{
    const nr_flow_workspace all = nr_flow_workspace_at(where->memory, where->size);
    add_pyramid(list, &all);
    add_tracks(list, &all);
}

static void add_interpolation(const nr_network *network, nr_pass_list *list, const nr_interpolation *where)
{
    const nr_flow_workspace all = nr_flow_workspace_at(where->memory, where->size);
    const nr_size size = where->size, level = all.sizes[0];
    if (where->begins) {
        add_tracking(list, where);
        add_copy(list, &all, level, FINEST_LEVEL, all.level_copy);
        for (int c = 0; c < COMPONENTS; c++)
            add_copy(list, &all, size, c, all.components[c]);
    }
    for (int grid = 0; grid < GRIDS; grid++)
        add_guesses(list, &all, grid);
    nr_pass_set_source(
        nr_pass_add(list, PASS_MERGE_LAYERS, EACH_SIDE(four_by_four, level), all.guesses[0], all.layers),
        level, 0, NULL);
    add_overlap(list, &all, level, FINEST_LEVEL, all.made_level);
    nr_refinement_add(network, list, &all);

    /* The colour's corrections need to know what is transparent. */
    add_overlap(list, &all, size, 3, all.planes[PLANE_OVERLAPPED_ALPHA]);
    for (int c = 0; c < COMPONENTS; c++) {
        if (c < 3)
            add_overlap(list, &all, size, c, all.planes[PLANE_OVERLAPPED]);
        add_correction(list, &all, size, c);
    }
}

const nr_family nr_flow_family = {
    .name = "flow interpolation",
    .purpose = NR_INTERPOLATION,
    .builtin = builtin,
    .load = load,
    .prepare = prepare,
    .interpolation_bytes = interpolation_bytes,
    .add_interpolation = add_interpolation,
    .add_tracking = add_tracking,
};
