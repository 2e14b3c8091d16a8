#include "engine/cuda/schedule.h"

#include "base/util.h"
#include "engine/cuda/tensors.h"
#include "engine/gpu/staging.h"

/* One step on its way into the work stream. */
typedef struct launcher {
    nr_cuda_calls *calls;
    const nr_cuda_device *device;
    const nr_step *step;
    nr_block_layout layout;
    launch_arguments all; /* with the step's own tensors */
    CUdeviceptr scratch;  /* the next free byte */
} launcher;

static uint32_t blocks_for(size_t count, size_t each)
{
    return (uint32_t)nr_divide_up(count, each);
}

static uint32_t tiles_of(tensor_view tensor)
{
    return (uint32_t)(tensor.width * tensor.height / TILE_TOKENS);
}

static size_t key_bytes(const nr_step *step)
{
    return 2 * nr_round_up(nr_size_area(step->size), NR_WINDOW_TOKENS) * step->shape.channels *
           sizeof(uint16_t);
}

size_t nr_cuda_scratch_bytes(const nr_step *step)
{
    size_t tensor = nr_size_area(step->size) * step->shape.channels;
    if (step->kind == NR_STEP_BLOCK && step->shape.kind == NR_SPLIT)
        return 2 * tensor;
    return step->shape.kind == NR_GLOBAL ? (4 + 3) * tensor + key_bytes(step) : 0;
}

static tensor_view temporary(launcher *to, uint32_t channels)
{
    tensor_view view = nr_cuda_view(to->scratch, to->step->size, channels, NR_E4M3);
    to->scratch += nr_size_area(to->step->size) * channels;
    return view;
}

static void launch(const launcher *to, nr_cuda_kernel kernel, nr_grid grid, tensor_view in, tensor_view out)
{
    launch_arguments all = to->all;
    all.in = in;
    all.out = out;
    nr_cuda_launch(to->calls, to->device, kernel, grid, &all);
}

static int span_of(const launcher *to, nr_part_id matrix)
{
    return (int)to->layout.parts[matrix].span / GROUP_CHANNELS;
}

/* out = dot(in, matrix; skip * scale). Only the step's own output is pooled. */
static void product(const launcher *to, tensor_view in, nr_part_id matrix, tensor_view skip, nr_part_id scale,
                    tensor_view out)
{
    launch_arguments all = {.in = in,
                            .skip = skip,
                            .out = out,
                            .pooled = out.data == to->all.out.data ? to->all.pooled : (tensor_view){0},
                            .matrix = to->all.parts[matrix],
                            .skip_scale = to->all.parts[scale],
                            .span = span_of(to, matrix)};
    nr_grid grid = {blocks_for(tiles_of(in), PRODUCT_TILES), 1, blocks_for((size_t)out.groups, WIDE_WARPS)};
    nr_cuda_launch(to->calls, to->device, NR_KERNEL_product, grid, &all);
}

static nr_grid windows(const launcher *to, uint32_t depth)
{
    nr_size size = to->step->size, shift = nr_window_shift(to->step->shape.phase);
    return (nr_grid){blocks_for(size.width + shift.width, NR_WINDOW_SIDE),
                     blocks_for(size.height + shift.height, NR_WINDOW_SIDE), depth};
}

static void split_block(launcher *to)
{
    uint32_t channels = to->step->shape.channels, groups = channels / GROUP_CHANNELS;
    tensor_view x = to->all.in, branch = temporary(to, channels), y = temporary(to, channels);
    nr_grid paths = {blocks_for(tiles_of(x), PAIR_TILES), 1, groups / PATH_GROUPS / WIDE_WARPS};
    launch(to, NR_KERNEL_split_paths, paths, x, branch);
    product(to, branch, NR_W3, x, NR_FFN_SKIP, y);
    launch(to, NR_KERNEL_split_attention, windows(to, groups / WIDE_WARPS), y, branch);
    product(to, branch, NR_WPROJ, y, NR_ATTN_SKIP, to->all.out);
}

static void global_block(launcher *to)
{
    uint32_t channels = to->step->shape.channels, heads = channels / GROUP_CHANNELS,
             tiles = tiles_of(to->all.in);
    tensor_view x = to->all.in, hidden = temporary(to, 4 * channels), y = temporary(to, channels);
    tensor_view queries = temporary(to, channels), mixed = temporary(to, channels);
    to->all.keys = nr_device_memory(to->scratch);
    to->all.span = span_of(to, NR_WQKV);

    nr_grid widening = {blocks_for(tiles, PRODUCT_TILES), 1, 4 * heads / HIDDEN_GROUPS / WIDE_WARPS};
    nr_grid padded = {blocks_for(tiles, RUN_TILES) * RUN_TILES / PAIR_TILES, 1, heads / WIDE_WARPS};
    nr_grid attending = {blocks_for(tiles, PAIR_TILES * WIDE_WARPS), 1, heads};
    launch(to, NR_KERNEL_global_hidden, widening, x, hidden);
    product(to, hidden, NR_W2, x, NR_FFN_SKIP, y);
    launch(to, NR_KERNEL_global_qkv, padded, y, queries);
    launch(to, NR_KERNEL_global_attention, attending, queries, mixed);
    product(to, mixed, NR_WPROJ, y, NR_ATTN_SKIP, to->all.out);
}

static nr_cuda_kernel window_kernel(const nr_block_shape *shape)
{
    if (shape->kind != NR_WINDOW)
        return shape->kind == NR_PRE ? NR_KERNEL_pre : NR_KERNEL_post;
    return NR_KERNEL_window32 + __builtin_ctz(shape->channels / GROUP_CHANNELS);
}

void nr_cuda_order_tokens(nr_cuda_plan *plan)
{
    for (const nr_step *step = plan->graph->steps; step < plan->graph->steps + plan->graph->step_count;
         step++) {
        nr_block_kind kind = step->shape.kind;
        if (kind == NR_GLOBAL || (kind == NR_SPLIT && step->kind == NR_STEP_DOWN) ||
            (kind == NR_BRIDGE && step->kind == NR_STEP_UP))
            plan->in_rows[step->tensors[NR_IN]] = plan->in_rows[step->tensors[NR_OUT]] = true;
    }
}

tensor_view nr_cuda_tensor(const nr_cuda_plan *plan, int index)
{
    if (index == NR_NO_TENSOR)
        return (tensor_view){0};
    const nr_tensor *tensor = &plan->graph->tensors[index];
    tensor_view view = nr_cuda_view(plan->arena + plan->placement.tensor_offsets[index], tensor->size,
                                    tensor->channels, tensor->element);
    view.in_rows = plan->in_rows[index];
    return view;
}

static launch_arguments arguments_of(const nr_cuda_plan *plan, const nr_step *step)
{
    nr_size shift = nr_window_shift(step->shape.phase);
    launch_arguments all = {.frame = nr_device_memory(plan->parameters),
                            .shift_x = (int)shift.width / TILE_SIDE,
                            .shift_y = (int)shift.height / TILE_SIDE};
    tensor_view *views[NR_SLOT_COUNT] = {
        [NR_IN] = &all.in,           [NR_SKIP] = &all.skip, [NR_TAP_X] = &all.tap_x,  [NR_TAP_R] = &all.tap_r,
        [NR_TAP_RAW] = &all.tap_raw, [NR_OUT] = &all.out,   [NR_POOLED] = &all.pooled};
    for (nr_slot slot = 0; slot < NR_SLOT_COUNT; slot++)
        *views[slot] = nr_cuda_tensor(plan, step->tensors[slot]);
    for (nr_part_id id = 0; id < NR_PART_COUNT; id++)
        all.parts[id] = nr_device_memory(plan->weights->address + plan->weights->offsets[step->block][id]);
    return all;
}

void nr_cuda_launch_step(nr_cuda_calls *calls, const nr_cuda_plan *plan, uint32_t index)
{
    const nr_step *step = &plan->graph->steps[index];
    launcher to = {calls, plan->device, step, .all = arguments_of(plan, step),
                   .scratch = plan->arena + plan->placement.scratch_offsets[index]};
    nr_block_layout_of(&step->shape, &to.layout);
    tensor_view in = to.all.in, out = to.all.out;

    if (step->kind == NR_STEP_DOWN || step->kind == NR_STEP_UP)
        product(&to, in, step->kind == NR_STEP_DOWN ? NR_WDOWN : NR_WUP, (tensor_view){0}, 0, out);
    else if (step->kind == NR_STEP_MERGE)
        launch(&to, NR_KERNEL_merge,
               (nr_grid){step->size.width / TILE_SIDE, step->size.height / TILE_SIDE, (uint32_t)out.groups},
               in, out);
    else if (step->shape.kind == NR_SPLIT)
        split_block(&to);
    else if (step->shape.kind == NR_GLOBAL)
        global_block(&to);
    else
        launch(&to, window_kernel(&step->shape), windows(&to, 1), in, out);
}

void nr_cuda_launch_pass(nr_cuda_calls *calls, const nr_cuda_plan *plan, nr_pass pass)
{
    static const nr_cuda_kernel kernels[NR_PASS_COUNT] = {[NR_PASS_UNPACK] = NR_KERNEL_unpack,
                                                          [NR_PASS_REPROJECT] = NR_KERNEL_reproject,
                                                          [NR_PASS_FEATURES] = NR_KERNEL_features,
                                                          [NR_PASS_COMPOSE] = NR_KERNEL_compose,
                                                          [NR_PASS_PACK] = NR_KERNEL_pack};
    const nr_graph *graph = plan->graph;
    launch_arguments all = {.in = nr_cuda_tensor(plan, graph->head),
                            .out = pass == NR_PASS_FEATURES ? nr_cuda_tensor(plan, graph->features)
                                                            : nr_cuda_view(0, graph->picture, 0, NR_HALF),
                            .frame = nr_device_memory(plan->parameters)};
    nr_grid grid = {blocks_for((size_t)all.out.width, LANES), blocks_for((size_t)all.out.height, PIXEL_ROWS),
                    1};
    nr_cuda_launch(calls, plan->device, kernels[pass], grid, &all);
}
