#include "engine/network.h"

#include "base/util.h"
#include "engine/model/model.h"

#include <stdlib.h>

int nr_network_load(nr_device *device, const nr_model *model, nr_network **result, nr_error *error)
{
    nr_network *network = calloc(1, sizeof *network);
    if (!network)
        return nr_fail_memory(error, "the network");
    network->device = device;
    network->backend = device->backend;
    network->family = model->family;
    int status = model->family->load ? model->family->load(network, model, error) : 0;
    if (status) {
        nr_network_close(network);
        return status;
    }
    *result = network;
    return 0;
}

int nr_network_upload(nr_network *network, void *weights, size_t bytes, nr_error *error)
{
    const nr_backend *backend = network->backend;
    int status = backend->make_buffer(network->device->state, bytes, &network->buffer, error);
    if (!status)
        status = backend->copy_buffer(network->buffer.state, weights, bytes, NR_TO_DEVICE, error);
    if (status) {
        backend->drop_buffer(network->buffer.state);
        network->buffer = (nr_buffer){0};
    }
    return status;
}

void nr_network_close(nr_network *network)
{
    if (!network)
        return;
    network->backend->unload(network->weights);
    network->backend->drop_buffer(network->buffer.state);
    free(network);
}

uint64_t nr_network_bytes(const nr_network *network)
{
    return network->bytes;
}

static int load_builtin_interpolator(nr_device *device, nr_error *error)
{
    nr_model *model = NULL;
    int status = nr_flow_family.builtin(&model, error);
    if (!status)
        status = nr_network_load(device, model, &device->builtin_interpolator, error);
    nr_model_close(model);
    return status;
}

int nr_prepare_interpolator(nr_networks *networks, nr_error *error)
{
    nr_device *device = networks->renderer->device;
    int status =
        networks->interpolator || device->builtin_interpolator ? 0 : load_builtin_interpolator(device, error);
    if (status)
        return status;
    if (!networks->interpolator)
        networks->interpolator = device->builtin_interpolator;
    const nr_family *family = networks->interpolator->family;
    return family->prepare ? family->prepare(networks->interpolator, error) : 0;
}

/* Interpolation begins when the rendering is over, so it works in the same memory. */
static size_t surface_bytes(nr_networks networks, nr_size size, const nr_stream_settings *settings)
{
    const nr_family *family = networks.interpolator ? networks.interpolator->family : &nr_flow_family;
    size_t between = settings->interpolate > 1 ? family->interpolation_bytes(size) : 0;
    return NR_MAX(nr_surfaces_at(0, size, settings).bytes, between);
}

static void build_graph(const nr_network *network, nr_size size, const nr_stream_settings *settings,
                        nr_graph *graph)
{
    *graph = (nr_graph){nr_processing_size(settings, size), .features = NR_NO_TENSOR, .head = NR_NO_TENSOR};
    if (!settings->no_render && network->family->build_graph)
        network->family->build_graph(network, graph->picture, settings->padding, graph);
}

nr_footprint nr_stream_footprint(nr_networks networks, nr_size size, const nr_stream_settings *settings)
{
    if (nr_stream_settings_check(settings, size, NULL))
        return (nr_footprint){0};
    nr_graph graph;
    build_graph(networks.renderer, size, settings, &graph);
    return (nr_footprint){networks.renderer->backend->plan_bytes(&graph) +
                              surface_bytes(networks, size, settings),
                          2 * nr_history_room(settings, size) + nr_feed_bytes(settings, size)};
}

static int make_plan(nr_network *network, const nr_graph *graph, size_t surface_bytes, nr_plan **result,
                     nr_error *error)
{
    nr_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return nr_fail_memory(error, "the plan");
    *plan = (nr_plan){network, .users = 1, .surface_bytes = surface_bytes, .graph = *graph};
    void *device = network->device->state;
    int status = network->backend->make_plan(device, graph->step_count ? network->weights : NULL,
                                             &plan->graph, &plan->state, error);
    if (!status)
        status = network->backend->make_buffer(device, surface_bytes, &plan->surfaces, error);
    if (status) {
        nr_plan_release(plan);
        return status;
    }
    *result = plan;
    return 0;
}

int nr_plan_acquire(nr_networks networks, nr_size size, const nr_stream_settings *settings, nr_plan **result,
                    nr_error *error)
{
    nr_network *network = networks.renderer;
    const size_t bytes = surface_bytes(networks, size, settings);
    nr_graph graph;
    build_graph(network, size, settings, &graph);
    for (nr_plan *plan = network->plans; plan; plan = plan->next) {
        if (nr_size_equal(plan->graph.picture, graph.picture) &&
            nr_size_equal(plan->graph.padded, graph.padded) && plan->surface_bytes == bytes) {
            plan->users++;
            *result = plan;
            return 0;
        }
    }
    int status = make_plan(network, &graph, bytes, result, error);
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
    if (!network->family->build_graph)
        return nr_fail(error, -EINVAL, "a %s model has no blocks to show", network->family->name);
    if (!padded.width && !padded.height)
        padded = nr_padded_size(&network->depths, size);
    else if (nr_size_check(padded, "field", error))
        return -EINVAL;
    if (padded.width % NR_TILE_SIDE || padded.height % NR_TILE_SIDE || padded.width < size.width ||
        padded.height < size.height)
        return nr_fail(error, -EINVAL,
                       "a field must cover the %ux%u picture, with sides that are multiples of %d",
                       size.width, size.height, NR_TILE_SIDE);
    const nr_stream_settings bare = nr_bare_stream_settings();
    nr_graph graph;
    nr_graph_build(&graph, &network->depths, size, padded, true);
    return make_plan(network, &graph, nr_surfaces_at(0, size, &bare).bytes, plan, error);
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
