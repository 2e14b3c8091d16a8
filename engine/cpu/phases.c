#include "engine/cpu/phases.h"

#include "base/util.h"

enum { SPLIT_PATHS = 8, HIDDEN_GROUPS = 4, QUERY = 0, KEY = 1, VALUE = 2 };

/* H(sqrt(32)), which global attention's queries are multiplied by. */
#define ROOT_OF_HEAD 5.65625F

/* A unit's operands are x, y, and then the input of the feed-forward's last matrix. Attention's result takes
 * the place of x, and a global block's queries, keys and values take the place of the third. */
static uint32_t groups_of(const nr_step *step)
{
    return step->shape.channels / NR_GROUP * (step->kind == NR_STEP_UP ? 2 : 1);
}

static bool has_paths(const nr_step *step)
{
    return step->shape.kind != NR_GLOBAL && groups_of(step) > 1;
}

uint32_t nr_operands_of(const nr_step *step)
{
    if (step->kind != NR_STEP_BLOCK)
        return groups_of(step);
    return groups_of(step) * (2 + (has_paths(step) ? 1 : HIDDEN_GROUPS));
}

static nr_operand *x_of(const nr_work *work)
{
    return work->operands;
}

static nr_operand *y_of(const nr_work *work)
{
    return work->operands + groups_of(work->bound->step);
}

static nr_operand *inner_of(const nr_work *work)
{
    return y_of(work) + groups_of(work->bound->step);
}

/* Slices are taken two at a time where there are two, which halves the trips that the operands make. */
static uint32_t slices_per_part(const nr_step *step)
{
    return step->shape.channels == NR_GROUP ? 1 : 2;
}

static const float *floats(const nr_work *work, nr_part_id id, uint32_t group)
{
    return (const float *)work->bound->parts[id].data + (size_t)group * NR_GROUP;
}

/* out = dot(a, one slice of a matrix; start) */
static void multiply(nr_work *work, nr_values *out, const nr_operand *a, nr_part_id id, uint32_t index,
                     const nr_values *start)
{
    const nr_cpu_part *matrix = &work->bound->parts[id];
    nr_slice slice = matrix->slice;
    size_t pairs = (size_t)slice.groups * NR_PANEL;
    if (matrix->widened) {
        slice.pairs = (const uint32_t *)matrix->data + index * pairs;
    } else {
        if (!work->reuse_widened)
            work->kernels->widen(work->widened, (const uint8_t *)matrix->data + index * 2 * pairs, 2 * pairs,
                                 slice.reach != NR_NOT_FIXED);
        slice.pairs = work->widened;
        work->widened += pairs;
    }
    work->kernels->dot(out, a, &slice, start, work->unit.tokens);
}

/* Fills `count` operands with Q, or the gate, of as many slices of a product. */
static void layer(nr_work *work, nr_operand *out, const nr_operand *a, nr_part_id id, uint32_t first,
                  uint32_t count)
{
    nr_values *z = &work->worker->values[0];
    for (uint32_t i = 0; i < count; i++) {
        multiply(work, z, a, id, first + i, NULL);
        (id == NR_W1 ? work->kernels->gate : work->kernels->quantise)(&out[i], z, work->unit.tokens);
    }
}

/* One group of dot(a, matrix; H(skipped * scales)). A 32-channel block skips its unrounded residual instead.
 */
static nr_values *add_to_skip(nr_work *work, const nr_operand *skipped, nr_part_id scales,
                              const nr_operand *a, nr_part_id matrix, uint32_t group)
{
    nr_values *sum = &work->worker->residual;
    if (groups_of(work->bound->step) > 1)
        work->kernels->unpack(sum, &skipped[group], work->unit.tokens);
    work->kernels->scale(sum, floats(work, scales, group), work->unit.tokens);
    multiply(work, sum, a, matrix, group, sum);
    return sum;
}

static void store(const nr_work *work, nr_slot slot, uint32_t group, const nr_values *values)
{
    if (work->bound->tensors[slot].data)
        nr_unit_store(work->kernels, &work->unit, &work->bound->tensors[slot], group, values);
}

static void enter(const nr_work *work, nr_values *r)
{
    const nr_cpu_step *bound = work->bound;
    const nr_unit *unit = &work->unit;
    nr_values *features = &work->worker->values[0];
    if (bound->tensors[NR_IN].data)
        nr_unit_load(work->kernels, unit, features, &bound->tensors[NR_IN], 0);
    else
        for (int tile = 0; tile < unit->tiles; tile++)
            bound->cpu->pixels->features(bound->frame, (int)unit->x[tile], (int)unit->y[tile], features,
                                         tile);
    work->kernels->dot16(r, features, floats(work, NR_ADAPTER, 0), NR_FEATURES, NR_GROUP, unit->tokens);
}

static void merge(const nr_work *work, nr_values *r, uint32_t group)
{
    const nr_cpu_step *bound = work->bound;
    nr_values *other = &work->worker->values[0];
    nr_unit_load_upsampled(work->kernels, &work->unit, r, other, &bound->tensors[NR_IN], group);
    if (bound->step->shape.kind == NR_POST)
        work->kernels->scale(r, floats(work, NR_UP_SCALE, group), work->unit.tokens);
    nr_unit_load(work->kernels, &work->unit, other, &bound->tensors[NR_SKIP], group);
    work->kernels->merge(r, other, floats(work, NR_MERGE_SKIP, group), work->unit.tokens);
}

static void load(nr_work *work, uint32_t group)
{
    const nr_cpu_step *bound = work->bound;
    nr_values *r = &work->worker->residual;
    if (bound->step->shape.kind == NR_PRE)
        enter(work, r);
    else if (bound->tensors[NR_SKIP].data)
        merge(work, r, group);
    else
        nr_unit_load(work->kernels, &work->unit, r, &bound->tensors[NR_IN], group);
    work->kernels->quantise(&x_of(work)[group], r, work->unit.tokens);
    store(work, NR_TAP_X, group, r);
    store(work, NR_TAP_R, group, r);
}

static void merge_only(nr_work *work, uint32_t group)
{
    merge(work, &work->worker->residual, group);
    store(work, NR_OUT, group, &work->worker->residual);
}

static void change_width(nr_work *work, uint32_t part)
{
    nr_values *out = &work->worker->values[0];
    const uint32_t count = slices_per_part(work->bound->step);
    for (uint32_t slice = part * count; slice < (part + 1) * count; slice++) {
        multiply(work, out, x_of(work), work->bound->step->kind == NR_STEP_UP ? NR_WUP : NR_WDOWN, slice,
                 NULL);
        store(work, NR_OUT, slice, out);
    }
}

static void expand(nr_work *work, uint32_t part)
{
    uint32_t first = part * HIDDEN_GROUPS;
    layer(work, inner_of(work) + first, x_of(work), NR_W1, first, HIDDEN_GROUPS);
}

static void window_path(nr_work *work, uint32_t path)
{
    nr_operand *hidden = work->worker->locals;
    layer(work, hidden, x_of(work), NR_W1, path * HIDDEN_GROUPS, HIDDEN_GROUPS);
    layer(work, inner_of(work) + path, hidden, NR_W2, path, 1);
}

static void split_path(nr_work *work, uint32_t path)
{
    enum { WIDTH = 2, HIDDEN = WIDTH * HIDDEN_GROUPS };
    nr_operand *u = work->worker->locals, *hidden = u + WIDTH;
    layer(work, u, x_of(work), NR_W0, path * WIDTH, WIDTH);
    layer(work, hidden, u, NR_W1, path * HIDDEN, HIDDEN);
    layer(work, inner_of(work) + path * WIDTH, hidden, NR_W2, path * WIDTH, WIDTH);
}

static void contract(nr_work *work, uint32_t part)
{
    nr_part_id matrix = has_paths(work->bound->step) ? NR_W3 : NR_W2;
    const uint32_t count = slices_per_part(work->bound->step);
    for (uint32_t slice = part * count; slice < (part + 1) * count; slice++) {
        const nr_values *y = add_to_skip(work, x_of(work), NR_FFN_SKIP, inner_of(work), matrix, slice);
        work->kernels->quantise(&y_of(work)[slice], y, work->unit.tokens);
    }
}

static void project_head(nr_work *work, uint32_t head, nr_operand qkv[3])
{
    const nr_kernels *kernels = work->kernels;
    nr_values *v = &work->worker->values[0];
    const float factors[] = {ROOT_OF_HEAD, floats(work, NR_TEMPERATURE, 0)[head]};
    bool global = work->bound->step->shape.kind == NR_GLOBAL;

    multiply(work, v, y_of(work), NR_WQKV, 3 * head + QUERY, NULL);
    kernels->normalise(&qkv[QUERY], v, global ? factors : factors + 1, global ? 2 : 1, work->unit.tokens);
    multiply(work, v, y_of(work), NR_WQKV, 3 * head + KEY, NULL);
    nr_unit_spread(&work->unit, v);
    kernels->normalise(&qkv[KEY], v, NULL, 0, NR_UNIT);
    multiply(work, v, y_of(work), NR_WQKV, 3 * head + VALUE, NULL);
    nr_unit_spread(&work->unit, v);
    kernels->value_panels(&qkv[VALUE], v);
}

static uint32_t reach_of(const nr_operand *operand, uint32_t rows)
{
    return operand->peak == NR_NOT_FIXED ? NR_NOT_FIXED : rows * operand->peak;
}

/* The scores against 32 of a unit's keys. */
static void score(const nr_work *work, nr_values *out, const nr_operand *queries, const nr_operand *keys,
                  int half, const nr_values *bias)
{
    nr_slice slice = {&keys->pairs[0][half * NR_GROUP], 1, 1, reach_of(keys, NR_GROUP), keys->step, true};
    work->kernels->dot(out, queries, &slice, bias, work->unit.tokens);
}

static void mix(const nr_work *work, nr_values *out, const nr_operand weights[2], const nr_operand *values,
                const nr_values *start)
{
    nr_slice slice = {(const uint32_t *)values->pairs, 2, 2, reach_of(values, NR_UNIT), values->step, false};
    work->kernels->dot(out, weights, &slice, start, work->unit.tokens);
}

static void attend_window(nr_work *work, uint32_t head)
{
    nr_operand *qkv = work->worker->locals, *weights = qkv + 3;
    nr_values *scores = work->worker->values;
    project_head(work, head, qkv);
    for (int half = 0; half < 2; half++) {
        const nr_values *bias = (const nr_values *)work->bound->parts[NR_BIAS].data + 2 * head + half;
        if (work->unit.tokens < NR_UNIT) {
            nr_unit_select(&work->unit, &scores[half], bias);
            bias = &scores[half];
        }
        score(work, &scores[half], &qkv[QUERY], &qkv[KEY], half, bias);
    }
    work->kernels->window_softmax(weights, scores, work->unit.tokens);
    mix(work, &scores[0], weights, &qkv[VALUE], NULL);
    work->kernels->quantise(&x_of(work)[head], &scores[0], work->unit.tokens);
}

static void project_global_head(nr_work *work, uint32_t head)
{
    project_head(work, head, inner_of(work) + 3 * head);
}

/* Streams over the keys a unit at a time. With no maximum to subtract, nothing has to be rescaled. */
static void attend_globally(nr_work *work, uint32_t head)
{
    const nr_step *step = work->bound->step;
    const nr_operand *own = inner_of(work) + 3 * head;
    const nr_operand *other = work->bound->scratch + (own - work->operands);
    nr_operand *weights = work->worker->locals;
    nr_values *scores = work->worker->values, *sums = scores + 2;
    alignas(64) float totals[NR_UNIT] = {0};

    size_t units = nr_unit_count(step);
    for (size_t i = 0; i < units; i++) {
        const nr_operand *qkv = other + i * nr_operands_of(step);
        for (int half = 0; half < 2; half++)
            score(work, &scores[half], &own[QUERY], &qkv[KEY], half, NULL);
        work->kernels->global_weights(weights, scores, totals, work->unit.tokens);
        mix(work, sums, weights, &qkv[VALUE], i ? sums : NULL);
    }
    int padding = (int)(units * NR_UNIT - nr_size_area(step->size));
    work->kernels->global_mix(&x_of(work)[head], sums, totals, padding, work->unit.tokens);
}

static void finish(nr_work *work, uint32_t part)
{
    const nr_cpu_step *bound = work->bound;
    const uint32_t count = slices_per_part(work->bound->step);
    for (uint32_t slice = part * count; slice < (part + 1) * count; slice++) {
        const nr_values *raw = add_to_skip(work, y_of(work), NR_ATTN_SKIP, x_of(work), NR_WPROJ, slice);
        store(work, NR_TAP_RAW, slice, raw);
        if (bound->tensors[NR_POOLED].data)
            nr_unit_store_pooled(work->kernels, &work->unit, &bound->tensors[NR_POOLED], slice, raw);
        if (bound->step->shape.kind == NR_POST) {
            nr_values *head = &work->worker->values[0];
            work->kernels->dot16(head, raw, floats(work, NR_WHEAD, 0), NR_GROUP, NR_OUTPUTS,
                                 work->unit.tokens);
            raw = head;
        }
        store(work, NR_OUT, slice, raw);
    }
}

uint32_t nr_phases_of(const nr_step *step, nr_phase phases[NR_MAX_PHASES])
{
    const uint32_t groups = groups_of(step), per_part = slices_per_part(step);
    nr_phase *next = phases;
    *next++ = (nr_phase){step->kind == NR_STEP_MERGE ? merge_only : load, groups};
    if (step->kind == NR_STEP_DOWN || step->kind == NR_STEP_UP)
        *next++ = (nr_phase){change_width, (step->kind == NR_STEP_UP ? groups / 2 : groups * 2) / per_part};
    if (step->kind != NR_STEP_BLOCK)
        return (uint32_t)(next - phases);

    if (step->shape.kind == NR_SPLIT)
        *next++ = (nr_phase){split_path, SPLIT_PATHS};
    else
        *next++ = (nr_phase){has_paths(step) ? window_path : expand, groups};
    *next++ = (nr_phase){contract, groups / per_part};
    if (step->shape.kind == NR_GLOBAL)
        *next++ = (nr_phase){project_global_head, groups};
    *next++ = (nr_phase){step->shape.kind == NR_GLOBAL ? attend_globally : attend_window, groups};
    *next++ = (nr_phase){finish, groups / per_part};
    return (uint32_t)(next - phases);
}
