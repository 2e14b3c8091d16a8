/* The Neural Rendering network. engine/model/ reads it and engine/graph/ lays it out, and each backend has
 * kernels for its blocks. */
#include "base/util.h"
#include "engine/model/package/import.h"
#include "engine/network.h"
#include "shaders/common/noise_levels.h"
#include "shaders/common/wiener.h"

static int load(nr_network *network, const nr_model *model, nr_error *error)
{
    network->depths = model->depths;
    network->blend_scale = nr_model_blend_scale(model);
    network->is_conditioned = nr_model_is_conditioned(model);
    int status = network->backend->load(network->device->state, model, &network->weights, error);
    network->bytes = status ? 0 : network->backend->weight_bytes(network->weights);
    return status;
}

static void build_graph(const nr_network *network, nr_size size, nr_padding padding, nr_graph *graph)
{
    const nr_size least = {(uint32_t)nr_round_up(size.width, NR_TILE_SIDE),
                           (uint32_t)nr_round_up(size.height, NR_TILE_SIDE)};
    nr_graph_build(graph, &network->depths, size,
                   padding == NR_PADDING_LEAST ? least : nr_padded_size(&network->depths, size), false);
}

static void add_noise_levels(nr_pass_list *list, const nr_surfaces *all)
{
    const uint32_t across = (uint32_t)clamp_int((int)all->size.width / LEVEL_SPACING, 1, LEVEL_GRID);
    const uint32_t down = (uint32_t)clamp_int((int)all->size.height / LEVEL_SPACING, 1, LEVEL_GRID);
    nr_pass_add(list, PASS_SAMPLE_LEVELS, (nr_size){COLOUR_AXES * across, down}, NULL, all->noise_levels);
    nr_pass_add(list, PASS_RANK_LEVELS, (nr_size){across * down, RANKED_ROWS}, NULL, all->noise_levels);
    nr_pass_add(list, PASS_FIND_SPECTRUM, (nr_size){RINGS, COLOUR_AXES + 1}, all->noise_levels, NULL)->width =
        (int)(across * down);
}

static void add_wiener_filter(nr_pass_list *list, nr_size size)
{
    for (int grid = 0; grid < WIENER_GRIDS; grid++) {
        const nr_size threads = {COLOUR_AXES *
                                     (uint32_t)nr_divide_up(size.width + (uint32_t)grid_left(grid), DCT_SIDE),
                                 (uint32_t)nr_divide_up(size.height + (uint32_t)grid_top(grid), DCT_SIDE)};
        nr_pass_add(list, PASS_WIENER, threads, NULL, NULL)->mode = grid;
    }
}

static void add_passes(const nr_network *network, nr_pass_list *list, const nr_surfaces *surfaces)
{
    nr_pass_add(list, PASS_REPROJECT, surfaces->size, NULL, NULL);
    if (network->is_conditioned) {
        add_noise_levels(list, surfaces);
        add_wiener_filter(list, surfaces->size);
    }
    nr_pass_add(list, PASS_NETWORK, surfaces->size, NULL, NULL);
    nr_pass_add(list, PASS_COMPOSE, surfaces->size, NULL, NULL);
}

const nr_family nr_transformer_family = {
    .name = "Neural Rendering",
    .purpose = NR_RENDERING,
    .architecture = "neural-rendering-transformer.v1",
    .parse = nr_model_parse,
    .import = nr_model_import,
    .builtin = nr_model_builtin,
    .load = load,
    .reads_history = true,
    .build_graph = build_graph,
    .add_passes = add_passes,
};
