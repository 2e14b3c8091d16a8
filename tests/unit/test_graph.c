/* Geometry, topology, the work that a graph counts, and memory placement. */
#include "engine/graph/placement.h"
#include "engine/model/bind.h"
#include "tests/unit/support/unit.h"

#include <math.h>

static const nr_depths large = {{4, 4, 6, 8, 8}, 8};
static nr_graph graph;

static nr_depths random_depths(void)
{
    uint32_t stages = random_below(2) ? NR_STAGES : 2 + random_below(NR_STAGES - 2);
    nr_depths depths = {.globals = stages == NR_STAGES ? random_below(NR_MAX_DEPTH + 1) : 0};
    for (uint32_t stage = 0; stage < stages; stage++)
        depths.stage[stage] = 1 + random_below(random_below(4) ? 4 : NR_MAX_DEPTH);
    return depths;
}

TEST(padded_sizes_match_the_known_ones)
{
    const nr_size known[][3] = {
        {{64, 64}, {336, 320}, {8, 8}},         {{512, 512}, {576, 512}, {12, 8}},
        {{640, 360}, {640, 384}, {12, 8}},      {{1280, 720}, {1344, 768}, {24, 12}},
        {{1920, 1080}, {1920, 1152}, {32, 20}}, {{3840, 2160}, {3840, 2176}, {60, 36}},
    };
    for (size_t i = 0; i < NR_COUNT(known); i++) {
        nr_size size = nr_padded_size(&large, known[i][0]);
        assert_true(nr_size_equal(size, known[i][1]));
        for (int level = 0; level < 6; level++)
            size = nr_halve(size);
        assert_true(nr_size_equal(size, known[i][2]));
    }
}

TEST(every_side_is_padded_to_whole_tiles)
{
    for (uint32_t side = 1; side <= NR_MAX_SIDE; side++) {
        nr_size padded = nr_padded_size(&large, (nr_size){side, NR_MAX_SIDE + 1 - side});
        assert_true(padded.width >= NR_MAX(side, 320) && padded.height >= NR_MAX_SIDE + 1 - side);
        assert_true(padded.width % NR_TILE_SIDE == 0 && padded.height % NR_TILE_SIDE == 0);
    }
}

TEST(the_large_network_costs_what_is_published)
{
    const struct {
        nr_size size;
        double multiply_adds;
    } known[] = {{{64, 64}, 29.8e9}, {{512, 512}, 69.2e9}, {{1920, 1080}, 510e9}};
    for (size_t i = 0; i < NR_COUNT(known); i++) {
        nr_graph_build(&graph, &large, known[i].size, nr_padded_size(&large, known[i].size), false);
        double sum = 0;
        for (uint32_t step = 0; step < graph.step_count; step++)
            sum += nr_step_multiply_adds(&graph.steps[step]);
        expect(fabs(sum / known[i].multiply_adds - 1) < 0.005, "%g multiply-adds", sum);
    }
}

TEST(any_depths_are_read_back_from_their_records)
{
    static nr_model model;
    static const uint8_t payload[1];
    for (int round = 0; round < 40; round++) {
        nr_depths depths = round ? random_depths() : (nr_depths){{32, 32, 32, 32, 32}, 32};
        nr_block_shape shapes[NR_MAX_BLOCKS];
        uint32_t blocks = nr_topology(&depths, shapes);
        model.container.count = 0;
        for (uint32_t i = blocks; i-- > 0;) {
            nr_block_layout layout;
            nr_block_layout_of(&shapes[i], &layout);
            for (uint32_t record = 0; record < layout.records; record++)
                model.container.records[model.container.count++] = (nr_record){
                    nr_record_name_of(i, shapes[i].kind, record), payload, layout.record_bytes[record]};
        }
        nr_error error;
        expect(nr_model_bind(&model, &error) == 0, "%s", error.message);
        assert_memory_equal(&model.depths, &depths, sizeof depths);
    }
}

static size_t some_scratch(const nr_step *step)
{
    return step->shape.channels >= 512 ? nr_size_area(step->size) * 1000 : 0;
}

static bool apart(size_t a, size_t a_bytes, size_t b, size_t b_bytes)
{
    return !a_bytes || !b_bytes || a + a_bytes <= b || b + b_bytes <= a;
}

/* Walks the steps, noting who last wrote where, rather than trusting the lifetimes that placement used. */
TEST(no_tensor_is_overwritten_before_its_last_use)
{
    static nr_placement placement;
    for (int round = 0; round < 40; round++) {
        nr_depths depths = round ? random_depths() : (nr_depths){{32, 32, 32, 32, 32}, 32};
        nr_size size = {1 + random_below(NR_MAX_SIDE), 1 + random_below(NR_MAX_SIDE)};
        nr_graph_build(&graph, &depths, size, nr_padded_size(&depths, size), round % 2 == 0);
        nr_place(&graph, some_scratch, &placement);

        bool intact[NR_MAX_TENSORS] = {round % 2 == 0};
        for (const nr_step *step = graph.steps; step < graph.steps + graph.step_count; step++) {
            for (nr_slot slot = NR_FIRST_OUTPUT; slot <= NR_SLOT_COUNT; slot++) {
                int written = slot < NR_SLOT_COUNT ? step->tensors[slot] : NR_NO_TENSOR;
                size_t at = written >= 0 ? placement.tensor_offsets[written]
                                         : placement.scratch_offsets[step - graph.steps];
                size_t bytes = written >= 0 ? nr_tensor_bytes(&graph.tensors[written]) : some_scratch(step);
                assert_true(at % NR_ARENA_ALIGNMENT == 0 && at + bytes <= placement.arena_bytes);
                for (int i = 0; i < (int)graph.tensor_count; i++)
                    intact[i] = i == written || (intact[i] && apart(at, bytes, placement.tensor_offsets[i],
                                                                    nr_tensor_bytes(&graph.tensors[i])));
            }
            for (nr_slot slot = 0; slot < NR_SLOT_COUNT; slot++)
                assert_true(step->tensors[slot] == NR_NO_TENSOR || intact[step->tensors[slot]]);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padded_sizes_match_the_known_ones),
        cmocka_unit_test(every_side_is_padded_to_whole_tiles),
        cmocka_unit_test(the_large_network_costs_what_is_published),
        cmocka_unit_test(any_depths_are_read_back_from_their_records),
        cmocka_unit_test(no_tensor_is_overwritten_before_its_last_use),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
