#include "engine/graph/graph.h"

#include "engine/model/layout.h"

#include <stdio.h>

typedef struct builder {
    nr_graph *graph;
    bool probing;
    int x;
    int skips[NR_STAGES + 1], skip_count;
} builder;

static int add_tensor(nr_graph *graph, nr_size size, uint32_t channels, nr_element element, uint32_t step)
{
    graph->tensors[graph->tensor_count] = (nr_tensor){size, channels, element, step, step, ""};
    return (int)graph->tensor_count++;
}

static void reads(nr_graph *graph, nr_step *step, nr_slot slot, int tensor)
{
    step->tensors[slot] = tensor;
    if (tensor != NR_NO_TENSOR)
        graph->tensors[tensor].last_step = graph->step_count - 1;
}

/* Returns the new tensor's checkpoint name, for the caller to fill in. */
static char *writes(nr_graph *graph, nr_step *step, nr_slot slot, uint32_t channels, nr_element element)
{
    nr_size size = slot == NR_POOLED ? nr_halve(step->size) : step->size;
    step->tensors[slot] = add_tensor(graph, size, channels, element, graph->step_count - 1);
    return graph->tensors[step->tensors[slot]].checkpoint;
}

#define NAME(checkpoint, ...) snprintf(checkpoint, NR_CHECKPOINT_BYTES, __VA_ARGS__)

/* A step that reads the current x, at its size. */
static nr_step *add_step(builder *build, nr_step_kind kind, uint32_t block, const nr_block_shape *shape)
{
    nr_graph *graph = build->graph;
    nr_step *step = &graph->steps[graph->step_count++];
    nr_size size = build->x == NR_NO_TENSOR ? graph->padded : graph->tensors[build->x].size;
    *step = (nr_step){.kind = kind, .block = block, .shape = *shape, .size = size};
    for (nr_slot slot = 0; slot < NR_SLOT_COUNT; slot++)
        step->tensors[slot] = NR_NO_TENSOR;
    reads(graph, step, NR_IN, build->x);
    return step;
}

static void add_exit(builder *build, nr_step *step)
{
    nr_graph *graph = build->graph;
    if (build->probing) {
        NAME(writes(graph, step, NR_TAP_X, step->shape.channels, NR_E4M3), "post-merge");
        NAME(writes(graph, step, NR_TAP_R, step->shape.channels, NR_HALF), "post-merge-raw");
        NAME(writes(graph, step, NR_TAP_RAW, step->shape.channels, NR_HALF), "post-block-raw");
    }
    NAME(writes(graph, step, NR_OUT, NR_OUTPUTS, NR_HALF), "head");
    graph->head = step->tensors[NR_OUT];
}

static void add_descent(builder *build, nr_step *step)
{
    nr_graph *graph = build->graph;
    const nr_block_shape *shape = &step->shape;
    uint32_t block = step->block;
    build->skips[build->skip_count++] = step->tensors[NR_OUT];
    char *name = writes(graph, step, NR_POOLED, shape->channels, NR_E4M3);
    build->x = step->tensors[NR_POOLED];

    if (shape->down) {
        if (shape->kind == NR_WINDOW)
            NAME(name, "pooled-%u-%u", block, block + 1);
        nr_step *down = add_step(build, NR_STEP_DOWN, block, shape);
        name = writes(graph, down, NR_OUT, 2 * shape->channels, NR_E4M3);
        build->x = down->tensors[NR_OUT];
    }
    if (shape->kind != NR_SPLIT)
        NAME(name, "transition-%u-%u", block, block + 1);
}

static void add_block(builder *build, uint32_t block, const nr_block_shape *shape)
{
    nr_graph *graph = build->graph;
    if (shape->up) {
        nr_step *up = add_step(build, NR_STEP_UP, block, shape);
        writes(graph, up, NR_OUT, shape->channels, NR_HALF);
        build->x = up->tensors[NR_OUT];
    }

    nr_step *step = add_step(build, shape->kind == NR_BRIDGE ? NR_STEP_MERGE : NR_STEP_BLOCK, block, shape);
    if (shape->up || shape->kind == NR_POST) {
        int skip = build->skips[--build->skip_count];
        reads(graph, step, NR_SKIP, skip);
        step->size = graph->tensors[skip].size;
    }

    if (shape->kind == NR_POST) {
        add_exit(build, step);
        return;
    }
    NAME(writes(graph, step, NR_OUT, shape->channels, NR_E4M3), "block-%u", block);
    build->x = step->tensors[NR_OUT];
    if (shape->down || shape->kind == NR_PRE)
        add_descent(build, step);
}

void nr_graph_build(nr_graph *graph, const nr_depths *depths, nr_size picture, nr_size padded, bool probing)
{
    graph->picture = picture;
    graph->padded = padded;
    graph->step_count = graph->tensor_count = 0;
    graph->features = probing ? add_tensor(graph, padded, NR_FEATURES, NR_HALF, 0) : NR_NO_TENSOR;

    nr_block_shape shapes[NR_MAX_BLOCKS];
    uint32_t count = nr_topology(depths, shapes);
    builder build = {.graph = graph, .probing = probing, .x = graph->features};
    for (uint32_t block = 0; block < count; block++)
        add_block(&build, block, &shapes[block]);
}

size_t nr_tensor_bytes(const nr_tensor *tensor)
{
    return nr_size_area(tensor->size) * tensor->channels * (tensor->element == NR_HALF ? 2 : 1);
}

int nr_step_stage(const nr_step *step)
{
    return step->shape.level - NR_FULL_SIZE_LEVEL + 1;
}

static double elements(const nr_part *part)
{
    return (double)part->count * part->rows * part->columns;
}

double nr_step_multiply_adds(const nr_step *step)
{
    nr_block_layout layout;
    nr_block_layout_of(&step->shape, &layout);
    double tokens = (double)nr_size_area(step->size);
    if (step->kind == NR_STEP_MERGE)
        return 0;
    if (step->kind != NR_STEP_BLOCK)
        return tokens * elements(&layout.parts[step->kind == NR_STEP_DOWN ? NR_WDOWN : NR_WUP]);

    double keys = step->shape.kind == NR_GLOBAL ? tokens : NR_WINDOW_TOKENS;
    double per_token = 2 * keys * step->shape.channels;
    for (nr_part_id id = 0; id < NR_PART_COUNT; id++) {
        nr_part_type type = layout.parts[id].type;
        if ((type == NR_E4M3_MATRIX || type == NR_HALF_MATRIX) && id != NR_WDOWN && id != NR_WUP)
            per_token += elements(&layout.parts[id]);
    }
    return tokens * per_token;
}
