#include "engine/network.h"

#include "engine/model/model.h"

#include <stdlib.h>

int nr_network_load(nr_device *device, const nr_model *model, nr_network **result, nr_error *error)
{
    nr_network *network = calloc(1, sizeof *network);
    if (!network)
        return nr_fail_memory(error, "the network");
    network->device = device;
    network->backend = device->backend;
    network->depths = model->depths;
    network->blend_scale = nr_model_blend_scale(model);
    network->is_conditioned = nr_model_is_conditioned(model);
    int status = network->backend->load(device->state, model, &network->weights, error);
    if (status) {
        nr_network_close(network);
        return status;
    }
    *result = network;
    return 0;
}

void nr_network_close(nr_network *network)
{
    if (network)
        network->backend->unload(network->weights);
    free(network);
}

nr_footprint nr_network_footprint(const nr_network *network, nr_size size, const nr_stream_settings *settings)
{
    nr_footprint footprint = {.weights = network->backend->weight_bytes(network->weights)};
    if (settings && nr_stream_settings_check(settings, size, NULL) == 0) {
        nr_surfaces surfaces = nr_surfaces_at(0, size, settings);
        nr_graph graph;
        nr_graph_build(&graph, &network->depths, surfaces.size,
                       nr_padded_size(&network->depths, surfaces.size), false);
        footprint.shared = network->backend->plan_bytes(&graph) + surfaces.bytes;
        footprint.stream = 2 * nr_history_bytes(settings, size) + nr_feed_bytes(settings, size);
    }
    return footprint;
}

static int make_plan(nr_network *network, const nr_surfaces *surfaces, nr_size padded, bool probing,
                     nr_plan **result, nr_error *error)
{
    nr_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return nr_fail_memory(error, "the plan");
    plan->network = network;
    plan->users = 1;
    plan->surface_bytes = surfaces->bytes;
    nr_graph_build(&plan->graph, &network->depths, surfaces->size, padded, probing);
    int status = network->backend->make_plan(network->weights, &plan->graph, &plan->state, error);
    if (!status)
        status = network->backend->make_buffer(plan->state, surfaces->bytes, &plan->surfaces, error);
    if (status) {
        nr_plan_release(plan);
        return status;
    }
    *result = plan;
    return 0;
}

int nr_plan_acquire(nr_network *network, nr_size size, const nr_stream_settings *settings, nr_plan **result,
                    nr_error *error)
{
    const nr_surfaces surfaces = nr_surfaces_at(0, size, settings);
    for (nr_plan *plan = network->plans; plan; plan = plan->next) {
        if (nr_size_equal(plan->graph.picture, surfaces.size) && plan->surface_bytes == surfaces.bytes) {
            plan->users++;
            *result = plan;
            return 0;
        }
    }
    int status =
        make_plan(network, &surfaces, nr_padded_size(&network->depths, surfaces.size), false, result, error);
    if (status)
        return status;
    (*result)->next = network->plans;
    network->plans = *result;
    return 0;
}

int nr_plan_for_probe(nr_network *network, nr_size size, nr_size padded, nr_plan **plan, nr_error *error)
{
    if (nr_size_check(size, "picture", error))
        return -EINVAL;
    const nr_stream_settings bare = nr_bare_stream_settings();
    const nr_surfaces surfaces = nr_surfaces_at(0, size, &bare);
    if (!padded.width && !padded.height)
        return make_plan(network, &surfaces, nr_padded_size(&network->depths, size), true, plan, error);

    if (nr_size_check(padded, "field", error))
        return -EINVAL;
    if (padded.width % NR_TILE_SIDE || padded.height % NR_TILE_SIDE || padded.width < size.width ||
        padded.height < size.height)
        return nr_fail(error, -EINVAL,
                       "a field must cover the %ux%u picture, with sides that are multiples of %d",
                       size.width, size.height, NR_TILE_SIDE);
    return make_plan(network, &surfaces, padded, true, plan, error);
}

void nr_plan_release(nr_plan *plan)
{
    if (!plan || --plan->users > 0)
        return;
    nr_plan **link = &plan->network->plans;
    while (*link && *link != plan)
        link = &(*link)->next;
    if (*link)
        *link = plan->next;
    plan->network->backend->drop_buffer(plan->surfaces.state);
    plan->network->backend->drop_plan(plan->state);
    free(plan);
}
