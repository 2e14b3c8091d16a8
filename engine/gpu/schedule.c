#include "engine/gpu/schedule.h"

#include "base/util.h"
#include "engine/gpu/staging.h"
#include "shaders/common/convolution.h"

/* One step on its way to being launches. */
typedef struct builder {
    const nr_step *step;
    nr_block_layout layout;
    launch_arguments all; /* with the step's own tensors */
    uint64_t scratch;     /* the next free byte */
    nr_launches made;
} builder;

static size_t scratch_bytes(const nr_step *step)
{
    size_t tokens = nr_size_area(step->size), channels = step->shape.channels;
    size_t keys = 2 * nr_round_up(tokens, NR_WINDOW_TOKENS) * channels * sizeof(uint16_t);
    if (step->kind == NR_STEP_BLOCK && step->shape.kind == NR_SPLIT)
        return 2 * tokens * channels;
    return step->shape.kind == NR_GLOBAL ? (4 + 3) * tokens * channels + keys : 0;
}

static tensor_view temporary(builder *to, uint32_t channels)
{
    tensor_view view = nr_gpu_view(to->scratch, to->step->size, channels, NR_E4M3);
    to->scratch += nr_size_area(to->step->size) * channels;
    return view;
}

static void launch(builder *to, nr_kernel kernel, tensor_view source, tensor_view target)
{
    nr_launch *next = &to->made.at[to->made.count++];
    *next = (nr_launch){kernel, to->all};
    next->arguments.source = source;
    next->arguments.target = target;
}

static int span_of(const builder *to, nr_part_id matrix)
{
    return (int)to->layout.parts[matrix].span / GROUP_CHANNELS;
}

/* target = dot(source, matrix; skip * scale). Only the step's own output is pooled. */
static void product(builder *to, tensor_view source, nr_part_id matrix, tensor_view skip, nr_part_id scale,
                    tensor_view target)
{
    to->made.at[to->made.count++] =
        (nr_launch){NR_KERNEL_product,
                    {.source = source,
                     .skip = skip,
                     .target = target,
                     .pooled = target.data == to->all.target.data ? to->all.pooled : (tensor_view){0},
                     .matrix = to->all.parts[matrix],
                     .skip_scale = to->all.parts[scale],
                     .span = span_of(to, matrix)}};
}

static void split_block(builder *to)
{
    uint32_t channels = to->step->shape.channels;
    tensor_view x = to->all.source, branch = temporary(to, channels), y = temporary(to, channels);
    launch(to, NR_KERNEL_split_paths, x, branch);
    product(to, branch, NR_W3, x, NR_FFN_SKIP, y);
    launch(to, NR_KERNEL_split_attention, y, branch);
    product(to, branch, NR_WPROJ, y, NR_ATTN_SKIP, to->all.target);
}

static void global_block(builder *to)
{
    uint32_t channels = to->step->shape.channels;
    tensor_view x = to->all.source, hidden = temporary(to, 4 * channels), y = temporary(to, channels);
    tensor_view queries = temporary(to, channels), mixed = temporary(to, channels);
    to->all.keys = nr_device_memory(to->scratch);
    to->all.span = span_of(to, NR_WQKV);
    launch(to, NR_KERNEL_global_hidden, x, hidden);
    product(to, hidden, NR_W2, x, NR_FFN_SKIP, y);
    launch(to, NR_KERNEL_global_qkv, y, queries);
    launch(to, NR_KERNEL_global_attention, queries, mixed);
    product(to, mixed, NR_WPROJ, y, NR_ATTN_SKIP, to->all.target);
}

static nr_kernel window_kernel(const nr_block_shape *shape)
{
    if (shape->kind != NR_WINDOW)
        return shape->kind == NR_PRE ? NR_KERNEL_pre : NR_KERNEL_post;
    return NR_KERNEL_window32 + __builtin_ctz(shape->channels / GROUP_CHANNELS);
}

void nr_schedule_init(nr_schedule *schedule, const nr_graph *graph, const nr_gpu_weights *weights)
{
    *schedule = (nr_schedule){graph, weights};
    nr_place(graph, scratch_bytes, &schedule->placement);
    /* The tokens of the coarsest level lie in row order. */
    for (const nr_step *step = graph->steps; step < graph->steps + graph->step_count; step++) {
        nr_block_kind kind = step->shape.kind;
        if (kind == NR_GLOBAL || (kind == NR_SPLIT && step->kind == NR_STEP_DOWN) ||
            (kind == NR_BRIDGE && step->kind == NR_STEP_UP))
            schedule->in_rows[step->tensors[NR_IN]] = schedule->in_rows[step->tensors[NR_OUT]] = true;
    }
}

size_t nr_gpu_plan_bytes(const nr_graph *graph)
{
    nr_placement placement;
    nr_place(graph, scratch_bytes, &placement);
    return placement.arena_bytes + nr_usual_frame_bytes(graph->picture);
}

static tensor_view view_of(const nr_schedule *schedule, int index)
{
    if (index == NR_NO_TENSOR)
        return (tensor_view){0};
    const nr_tensor *tensor = &schedule->graph->tensors[index];
    tensor_view view = nr_gpu_view(schedule->arena + schedule->placement.tensor_offsets[index], tensor->size,
                                   tensor->channels, tensor->element);
    view.in_rows = schedule->in_rows[index];
    return view;
}

int nr_gpu_copy_tensor(const nr_schedule *schedule, const nr_gpu_copier *copier, int tensor, void *host,
                       nr_direction direction, nr_error *error)
{
    tensor_view view = view_of(schedule, tensor);
    if (view.groups > 0)
        return nr_gpu_copy_tiles(copier, view, host, direction, error);
    return copier->copy(copier->context, (uintptr_t)view.data, host,
                        nr_tensor_bytes(&schedule->graph->tensors[tensor]), direction, error);
}

static launch_arguments arguments_of(const nr_schedule *schedule, const nr_step *step)
{
    nr_size shift = nr_window_shift(step->shape.phase);
    launch_arguments all = {.frame = nr_device_memory(schedule->parameters),
                            .shift_x = (int)shift.width / TILE_SIDE,
                            .shift_y = (int)shift.height / TILE_SIDE};
    tensor_view *views[NR_SLOT_COUNT] = {
        [NR_IN] = &all.source,    [NR_SKIP] = &all.skip,       [NR_TAP_X] = &all.tap_x,
        [NR_TAP_R] = &all.tap_r,  [NR_TAP_RAW] = &all.tap_raw, [NR_OUT] = &all.target,
        [NR_POOLED] = &all.pooled};
    for (nr_slot slot = 0; slot < NR_SLOT_COUNT; slot++)
        *views[slot] = view_of(schedule, step->tensors[slot]);
    for (nr_part_id id = 0; id < NR_PART_COUNT; id++)
        all.parts[id] =
            nr_device_memory(schedule->weights->address + schedule->weights->offsets[step->block][id]);
    return all;
}

nr_launches nr_schedule_step(const nr_schedule *schedule, uint32_t index)
{
    const nr_step *step = &schedule->graph->steps[index];
    builder to = {step, .all = arguments_of(schedule, step),
                  .scratch = schedule->arena + schedule->placement.scratch_offsets[index]};
    nr_block_layout_of(&step->shape, &to.layout);
    tensor_view source = to.all.source, target = to.all.target;

    if (step->kind == NR_STEP_DOWN || step->kind == NR_STEP_UP)
        product(&to, source, step->kind == NR_STEP_DOWN ? NR_WDOWN : NR_WUP, (tensor_view){0}, 0, target);
    else if (step->kind == NR_STEP_MERGE)
        launch(&to, NR_KERNEL_merge, source, target);
    else if (step->shape.kind == NR_SPLIT)
        split_block(&to);
    else if (step->shape.kind == NR_GLOBAL)
        global_block(&to);
    else
        launch(&to, window_kernel(&step->shape), source, target);
    return to.made;
}

/* A block of 32 outputs stages its input half as often. The layers that keep their size are the small ones,
 * which need all the blocks that they can get to fill a GPU. */
nr_launch nr_convolution_launch(const pass_arguments *pass)
{
    const bool is_large = pass->mode & (CONVOLVE_ENLARGES | CONVOLVE_POOLS);
    nr_kernel kernel = !(pass->mode & TENSORS_ARE_HALVES)   ? NR_KERNEL_convolve_exact
                       : is_large && pass->height % 32 == 0 ? NR_KERNEL_convolve32
                                                            : NR_KERNEL_convolve16;
    return (nr_launch){kernel, {.target = {.width = pass->columns, .height = pass->rows}, .pass = *pass}};
}

static nr_kernel kernel_of_pass(int kind)
{
    static const nr_kernel own[] = {
        [PASS_UNPACK] = NR_KERNEL_unpack,     [PASS_REPROJECT] = NR_KERNEL_reproject,
        [PASS_FEATURES] = NR_KERNEL_features, [PASS_COMPOSE] = NR_KERNEL_compose,
        [PASS_PACK] = NR_KERNEL_pack,         [PASS_SEARCH] = NR_KERNEL_search};
    return kind <= PASS_SEARCH         ? own[kind]
           : kind < PASS_SAMPLE_LEVELS ? NR_KERNEL_analysis
           : kind < PASS_WEIGH         ? NR_KERNEL_conditioning
           : kind < PASS_KEEP          ? NR_KERNEL_finishing
           : kind < PASS_FILL_LEVEL    ? NR_KERNEL_interpolation
           : kind < PASS_KEEP_TRACKS   ? NR_KERNEL_tracking
           : kind < PASS_OVERLAP       ? NR_KERNEL_refinement
                                       : NR_KERNEL_overlap;
}

nr_launch nr_schedule_pass(const nr_schedule *schedule, const pass_arguments *pass)
{
    if (pass->kind == PASS_CONVOLVE)
        return nr_convolution_launch(pass);
    return (nr_launch){kernel_of_pass(pass->kind),
                       {.source = view_of(schedule, schedule->graph->head),
                        .skip = view_of(schedule, schedule->graph->features),
                        .target = {.width = pass->columns, .height = pass->rows},
                        .frame = nr_device_memory(schedule->parameters),
                        .pass = *pass}};
}

static uint32_t blocks_for(int count, uint32_t each)
{
    return (uint32_t)nr_divide_up((size_t)count, each);
}

nr_grid nr_window_grid(const launch_arguments *all, uint32_t depth)
{
    return (nr_grid){blocks_for(all->target.width + all->shift_x * TILE_SIDE, NR_WINDOW_SIDE),
                     blocks_for(all->target.height + all->shift_y * TILE_SIDE, NR_WINDOW_SIDE), depth};
}

nr_grid nr_product_grid(const launch_arguments *all, uint32_t tiles_each, int groups, uint32_t groups_each)
{
    return (nr_grid){blocks_for((int)nr_gpu_tiles(&all->source), tiles_each), 1,
                     blocks_for(groups, groups_each)};
}

nr_grid nr_pixel_grid(const launch_arguments *all, nr_size each, uint32_t depth)
{
    return (nr_grid){blocks_for(all->target.width, each.width), blocks_for(all->target.height, each.height),
                     depth};
}

nr_grid nr_convolution_grid(const nr_launch *launch)
{
    return nr_pixel_grid(
        &launch->arguments, (nr_size){CONVOLVED_COLUMNS, CONVOLVED_ROWS},
        blocks_for(launch->arguments.pass.height, launch->kernel == NR_KERNEL_convolve32 ? 32 : 16));
}
