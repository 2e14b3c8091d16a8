#include "tests/unit/support/kernel_bench.h"

#include "engine/cpu/kernels.h"
#include "tests/unit/support/unit.h"

enum { GROUPS = 4, ROUNDS = 9, CALLS = 32 };

/* Several kernels overwrite their input, so each call of a round has its own. */
typedef struct arguments {
    nr_values in[2], out;
    nr_operand operands[GROUPS];
    alignas(64) float totals[NR_UNIT];
    alignas(64) uint16_t halves[NR_GROUP * NR_TILE];
    alignas(64) uint8_t tile[NR_GROUP][NR_TILE];
} arguments;

static arguments calls[CALLS];
static alignas(64) float factors[NR_GROUP * NR_GROUP];
static alignas(64) uint8_t codes[GROUPS * NR_GROUP * NR_GROUP];
static alignas(64) uint32_t pairs[GROUPS * NR_PANEL];
static nr_slice slice;
static bool is_fast;

#define KERNELS(X)                                                 \
    X(widen, pairs, codes, sizeof codes, is_fast)                  \
    X(dot, &a->out, a->operands, &slice, a->in, NR_UNIT)           \
    X(dot16, &a->out, a->in, factors, NR_GROUP, NR_GROUP, NR_UNIT) \
    X(quantise, a->operands, a->in, NR_UNIT)                       \
    X(gate, a->operands, a->in, NR_UNIT)                           \
    X(unpack, &a->out, a->operands, NR_UNIT)                       \
    X(scale, a->in, factors, NR_UNIT)                              \
    X(merge, a->in, &a->in[1], factors, NR_UNIT)                   \
    X(normalise, a->operands, a->in, factors, 1, NR_UNIT)          \
    X(window_softmax, a->operands, a->in, NR_UNIT)                 \
    X(global_weights, a->operands, a->in, a->totals, NR_UNIT)      \
    X(global_mix, a->operands, a->in, a->totals, 0, NR_UNIT)       \
    X(value_panels, a->operands, a->in)                            \
    X(load_e4m3, &a->out, 0, codes)                                \
    X(store_e4m3, a->tile[0], a->in, 0)                            \
    X(load_half, &a->out, 0, a->halves, NR_GROUP)                  \
    X(store_half, a->halves, a->in, 0, NR_GROUP)                   \
    X(upsample, &a->out, a->in, 0, 0)                              \
    X(pool, a->tile, a->in)

#define DEFINE(name, ...)                                            \
    static void call_##name(const nr_kernels *kernels, arguments *a) \
    {                                                                \
        (void)a;                                                     \
        kernels->name(__VA_ARGS__);                                  \
    }
#define LIST(name, ...) {#name, call_##name},

KERNELS(DEFINE)

static const struct kernel {
    const char *name;
    void (*call)(const nr_kernels *kernels, arguments *a);
} all[] = {KERNELS(LIST)};

static float random_half(float most)
{
    return nr_half_to_float(nr_float_to_half(random_between(-most, most)));
}

static arguments usual_arguments(const nr_kernels *kernels)
{
    arguments usual = {0};
    for (size_t i = 0; i < NR_COUNT(factors); i++)
        factors[i] = random_half(1);
    for (size_t i = 0; i < sizeof codes; i++)
        codes[i] = nr_float_to_e4m3(random_half(0.25F));
    for (int i = 0; i < 2 * NR_GROUP * NR_UNIT; i++)
        usual.in[i % 2].at[i / 2 / NR_UNIT][i / 2 % NR_UNIT] = random_half(2);
    for (int token = 0; token < NR_UNIT; token++)
        usual.totals[token] = NR_UNIT;
    for (int group = 0; group < GROUPS; group++)
        kernels->quantise(&usual.operands[group], usual.in, NR_UNIT);
    kernels->widen(pairs, codes, sizeof codes, is_fast);
    uint32_t reach = (uint32_t)(GROUPS * NR_GROUP * 0.25 / NR_FINE_STEP);
    slice = (nr_slice){pairs, GROUPS, GROUPS, is_fast ? reach : NR_NOT_FIXED, NR_FINE_STEP, false};
    return usual;
}

/* The best round, in nanoseconds a call. */
static double time_kernel(const struct kernel *kernel, const nr_kernels *kernels)
{
    const arguments usual = usual_arguments(kernels);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CALLS; i++)
            calls[i] = usual;
        double start = nr_now();
        for (int i = 0; i < CALLS; i++)
            kernel->call(kernels, &calls[i]);
        best = fmin(best, nr_now() - start);
    }
    return best / CALLS * 1e9;
}

static void bench_kernel(const struct kernel *kernel, nr_precision precision)
{
    const nr_instruction_set *set = nr_instruction_sets;
    while (set[1].name)
        set++;
    is_fast = precision == NR_FAST;
    double portable = time_kernel(kernel, set->network[precision]);
    printf("%-15s %-5s  %s %8.0f ns", kernel->name, nr_precision_name(precision), set->name, portable);
    while (set > nr_instruction_sets) {
        if (!(--set)->supported())
            continue;
        double own = time_kernel(kernel, set->network[precision]);
        printf("  %s %7.0f ns (%5.1fx)", set->name, own, portable / own);
    }
    printf("\n");
}

int bench_kernels(const char *only)
{
    int found = 0;
    for (const struct kernel *kernel = all; kernel < all + NR_COUNT(all); kernel++)
        for (nr_precision precision = NR_FAST;
             precision <= NR_EXACT && (!only || strcmp(only, kernel->name) == 0); precision++, found++)
            bench_kernel(kernel, precision);
    if (!found)
        fprintf(stderr, "there is no kernel called %s\n", only);
    return !found;
}
