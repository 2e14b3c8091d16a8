/* The CPU's kernels on every instruction set, against the rules in double precision, at the ends of their
 * ranges that the digest vectors never reach. With --bench [KERNEL] it times them instead. */
#include "engine/cpu/kernels.h"
#include "tests/unit/support/kernel_bench.h"
#include "tests/unit/support/reference.h"
#include "tests/unit/support/unit.h"

enum { GROUPS = 12, ROWS = GROUPS * NR_GROUP };

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
#define FOR_EACH_SET(set)                                                           \
    for (const nr_instruction_set *set = nr_instruction_sets; (set)->name; (set)++) \
        if ((set)->supported())
#define FOR_EACH_VALUE(c, t) for (int c = 0, t = 0; (c) < NR_GROUP; (c) += ((t) = ((t) + 1) % NR_UNIT) == 0)
// NOLINTEND(bugprone-macro-parentheses)

#define expect_same(got, wanted)                                                                        \
    expect(nr_float_bits(got) == nr_float_bits((float)(wanted)), "%s gives %a, not %a", set->name, got, \
           wanted)

static nr_values inputs[GROUPS], start, out;
static nr_operand operands[GROUPS];
static double weights[NR_GROUP][ROWS];

/* Either sign, spread evenly over the exponents, and now and then zero. */
static float random_magnitude(float least_exponent, float most)
{
    float x = random_below(16) ? exp2f(random_between(least_exponent, log2f(most))) : 0;
    return random_below(2) ? x : -x;
}

static void fill(nr_values *values, double (*round)(double), float least_exponent, float most)
{
    for (int c = 0; c < NR_GROUP; c++)
        for (int t = 0; t < NR_UNIT; t++)
            values->at[c][t] = (float)round(random_magnitude(least_exponent, most));
}

static void fill_product(float largest_input, float largest_weight)
{
    for (int group = 0; group < GROUPS; group++)
        fill(&inputs[group], reference_e4m3, -10, largest_input);
    fill(&start, reference_half, -24, largest_input);
    for (int column = 0; column < NR_GROUP; column++)
        for (int row = 0; row < ROWS; row++)
            weights[column][row] = reference_e4m3(random_magnitude(-10, largest_weight));
}

static void run_product(const nr_kernels *kernels, bool fixed, uint32_t span, int tokens)
{
    static uint8_t codes[GROUPS][NR_GROUP][NR_GROUP];
    static alignas(64) uint32_t pairs[GROUPS * NR_PANEL];
    double reach = 0;
    for (int column = 0; column < NR_GROUP; column++) {
        double sum = 0;
        for (int row = 0; row < ROWS; row++) {
            codes[row / NR_GROUP][column][row % NR_GROUP] = nr_float_to_e4m3((float)weights[column][row]);
            sum += fabs(weights[column][row]) / NR_FINE_STEP;
        }
        reach = fmax(reach, sum);
    }
    kernels->widen(pairs, (const uint8_t *)codes, sizeof codes, fixed);
    for (int group = 0; group < GROUPS; group++)
        kernels->quantise(&operands[group], &inputs[group], tokens);
    nr_slice slice = {pairs, GROUPS, span, fixed ? (uint32_t)reach : NR_NOT_FIXED, NR_FINE_STEP, false};
    kernels->dot(&out, operands, &slice, &start, tokens);
}

static void token_inputs(int token, double a[ROWS])
{
    for (int row = 0; row < ROWS; row++)
        a[row] = inputs[row / NR_GROUP].at[row % NR_GROUP][token];
}

TEST(exact_products_have_a_tensor_cores_bits)
{
    /* From subnormal sums to sums that overflow. */
    const float largest[][2] = {{0.01F, 0.01F}, {4, 0.25F}, {448, 1}, {448, 448}};
    for (int round = 0; round < 8; round++) {
        int tokens = NR_TILE * (1 + (round + round / 4) % 4), span = round < 4 ? ROWS : ROWS / 3;
        fill_product(largest[round % 4][0], largest[round % 4][1]);
        FOR_EACH_SET (set) {
            run_product(set->network[NR_EXACT], false, (uint32_t)span / NR_GROUP, tokens);
            for (int i = 0; i < tokens * NR_GROUP; i++) {
                double a[ROWS], *w = weights[i % NR_GROUP];
                token_inputs(i / NR_GROUP, a);
                double wanted = reference_dot(a, w, span, start.at[i % NR_GROUP][i / NR_GROUP], false);
                for (int first = span; first < ROWS; first += span)
                    wanted = reference_half(wanted + reference_dot(a + first, w + first, span, 0, false));
                float got = out.at[i % NR_GROUP][i / NR_GROUP];
                if (!isnan(wanted) || !isnan(got))
                    expect_same(got, wanted);
            }
        }
    }
}

/* `slack` is how far an input may have been moved. */
static void check_fast_product(bool fixed, double slack, int tokens)
{
    static nr_values first;
    bool have_first = false;
    FOR_EACH_SET (set) {
        run_product(set->network[NR_FAST], fixed, GROUPS, tokens);
        for (int i = 0; i < tokens * NR_GROUP; i++) {
            int column = i % NR_GROUP, token = i / NR_GROUP;
            double a[ROWS], wanted = start.at[column][token], allowed = 1e-6 * fabs(wanted);
            token_inputs(token, a);
            for (int row = 0; row < ROWS; row++) {
                wanted += a[row] * weights[column][row];
                allowed +=
                    (1e-6 * fabs(a[row]) + (fabs(a[row]) < 0.125 ? slack : 0)) * fabs(weights[column][row]);
            }
            expect(fabs(out.at[column][token] - wanted) <= allowed, "%s gives %g, not %g", set->name,
                   out.at[column][token], wanted);
            if (have_first)
                expect_same(out.at[column][token], first.at[column][token]);
        }
        first = out;
        have_first = true;
    }
}

TEST(fast_products_are_exact_in_fine_steps)
{
    for (int tokens = NR_TILE; tokens <= NR_UNIT; tokens += NR_TILE) {
        fill_product(60, 0.5F);
        check_fast_product(true, 0, tokens);
        assert_true(operands[0].peak != NR_NOT_FIXED && operands[0].step == NR_FINE_STEP);
    }
}

TEST(fast_products_take_coarse_steps_only_when_every_token_is_large)
{
    fill_product(448, 0.5F);
    for (int t = 0; t < NR_UNIT; t++)
        inputs[0].at[5][t] = inputs[1].at[5][t] = 64;
    for (int c = 0; c < NR_GROUP; c++)
        inputs[1].at[c][40] = 0x1p-9F;
    check_fast_product(true, NR_COARSE_STEP / 2, NR_UNIT);
    assert_true(operands[0].peak != NR_NOT_FIXED && operands[0].step == NR_COARSE_STEP);
    assert_int_equal(operands[1].peak, NR_NOT_FIXED);
}

TEST(fast_products_never_overflow_their_integers)
{
    fill_product(60, 60);
    for (int row = 0; row < ROWS; row++)
        weights[0][row] = inputs[row / NR_GROUP].at[row % NR_GROUP][0] = 60;
    check_fast_product(true, 0, NR_UNIT);
    fill_product(4, 448);
    check_fast_product(false, 0, 3 * NR_TILE);
}

TEST(exact_half_products_have_a_tensor_cores_bits)
{
    const float largest[] = {0.001F, 2, 300, 60000};
    static alignas(64) float w[NR_GROUP][NR_GROUP];
    for (size_t round = 0; round < 4 * NR_COUNT(largest); round++) {
        fill(&inputs[0], reference_half, -24, largest[round % 4]);
        for (int i = 0; i < NR_GROUP * NR_GROUP; i++)
            weights[i / NR_GROUP][i % NR_GROUP] = w[i / NR_GROUP][i % NR_GROUP] =
                (float)reference_half(random_magnitude(-24, largest[round / 4]));
        FOR_EACH_SET (set) {
            set->network[NR_EXACT]->dot16(&out, &inputs[0], (const float *)w, NR_GROUP, NR_GROUP, NR_UNIT);
            for (int i = 0; i < NR_UNIT * NR_GROUP; i++) {
                double a[ROWS];
                token_inputs(i / NR_GROUP, a);
                expect_same(out.at[i % NR_GROUP][i / NR_GROUP],
                            reference_dot(a, weights[i % NR_GROUP], NR_GROUP, 0, true));
            }
        }
    }
}

static void fill_with_halves(nr_values *values, uint32_t first)
{
    FOR_EACH_VALUE (c, t)
        values->at[c][t] = nr_half_to_float((uint16_t)(first + (uint32_t)(c * NR_UNIT + t)));
}

TEST(exact_rounding_and_gate_are_right_for_every_half)
{
    FOR_EACH_SET (set) {
        const nr_kernels *kernels = set->network[NR_EXACT];
        for (uint32_t first = 0; first < 0x10000; first += NR_GROUP * NR_UNIT) {
            fill_with_halves(&inputs[0], first);
            kernels->gate(&operands[0], &inputs[0], NR_UNIT);
            kernels->unpack(&out, &operands[0], NR_UNIT);
            FOR_EACH_VALUE (c, t)
                expect_same(out.at[c][t], reference_gate(inputs[0].at[c][t]));
            for (int tile = 0; tile < NR_UNIT / NR_TILE; tile++) {
                uint8_t codes[NR_GROUP * NR_TILE];
                kernels->store_e4m3(codes, &inputs[0], tile);
                kernels->load_e4m3(&out, tile, codes);
            }
            FOR_EACH_VALUE (c, t)
                expect_same(out.at[c][t], reference_e4m3(inputs[0].at[c][t]));
        }
    }
}

TEST(fast_rounding_keeps_every_q)
{
    FOR_EACH_SET (set) {
        for (int round = 0; round < 200; round++) {
            FOR_EACH_VALUE (c, t) {
                /* Any value, ties, and values just under and just over a power of two. */
                uint32_t bits = nr_float_bits(random_magnitude(-12, round % 4 == 2 ? 31 : 61.9F));
                const uint32_t kinds[] = {bits, bits & 0xfff80000, bits | 0x007fffe0, bits & 0xff80001f};
                inputs[0].at[c][t] = nr_bits_float(kinds[round % 4]);
            }
            set->network[NR_FAST]->quantise(&operands[0], &inputs[0], NR_UNIT);
            set->network[NR_FAST]->unpack(&out, &operands[0], NR_UNIT);
            FOR_EACH_VALUE (c, t) {
                expect_same(out.at[c][t], reference_e4m3(inputs[0].at[c][t]) + 0.0);
                assert_true(fabsf(out.at[c][t]) <= (float)operands[0].peak * operands[0].step);
            }
        }
    }
}

TEST(exponentials_are_right_for_every_half)
{
    FOR_EACH_SET (set) {
        for (uint32_t first = 0; first < 0x10000; first += NR_GROUP * NR_UNIT) {
            alignas(64) float totals[NR_UNIT] = {0};
            fill_with_halves(&start, first);
            inputs[0] = inputs[1] = inputs[2] = inputs[3] = start;
            set->network[NR_EXACT]->window_softmax(operands, &inputs[0], NR_UNIT);
            set->network[NR_EXACT]->global_weights(operands, &inputs[2], totals, NR_UNIT);
            FOR_EACH_VALUE (c, t) {
                expect_same(inputs[0].at[c][t], reference_wexp(start.at[c][t]));
                expect_same(inputs[2].at[c][t], reference_gexp(start.at[c][t]));
            }
        }
    }
}

TEST(an_exact_merge_rounds_once)
{
    float scales[NR_GROUP];
    FOR_EACH_SET (set) {
        for (int round = 0; round < 100; round++) {
            /* Products that are often ties, and addends so small that a float would lose them. */
            for (int c = 0; c < NR_GROUP; c++)
                scales[c] = (float)reference_half(random_between(0.5F, 2));
            fill(&inputs[0], reference_e4m3, 0, 448);
            fill(&start, reference_half, -24, round % 2 ? 0x1p-18F : 100);
            out = start;
            set->network[NR_EXACT]->merge(&out, &inputs[0], scales, NR_UNIT);
            FOR_EACH_VALUE (c, t)
                expect_same(out.at[c][t],
                            reference_half((double)inputs[0].at[c][t] * scales[c] + start.at[c][t]));
        }
    }
}

TEST(zero_and_overflowing_vectors_normalise_to_zero)
{
    FOR_EACH_SET (set) {
        for (nr_precision precision = NR_FAST; precision <= NR_EXACT; precision++) {
            FOR_EACH_VALUE (c, t)
                inputs[0].at[c][t] = t == 0 ? 0.0F : t == 1 ? 100.0F : c < 4 ? 3.0F : 0.0F;
            set->network[precision]->normalise(&operands[0], &inputs[0], NULL, 0, NR_TILE);
            set->network[precision]->unpack(&out, &operands[0], NR_TILE);
            assert_true(out.at[0][0] == 0 && out.at[0][1] == 0 && out.at[0][2] == 0.5F);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--bench") == 0)
        return bench_kernels(argv[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_products_have_a_tensor_cores_bits),
        cmocka_unit_test(fast_products_are_exact_in_fine_steps),
        cmocka_unit_test(fast_products_take_coarse_steps_only_when_every_token_is_large),
        cmocka_unit_test(fast_products_never_overflow_their_integers),
        cmocka_unit_test(exact_half_products_have_a_tensor_cores_bits),
        cmocka_unit_test(exact_rounding_and_gate_are_right_for_every_half),
        cmocka_unit_test(fast_rounding_keeps_every_q),
        cmocka_unit_test(exponentials_are_right_for_every_half),
        cmocka_unit_test(an_exact_merge_rounds_once),
        cmocka_unit_test(zero_and_overflowing_vectors_normalise_to_zero),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
