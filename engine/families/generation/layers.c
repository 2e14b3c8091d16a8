#include "engine/families/generation/layers.h"

#include "base/util.h"
#include "engine/families/family.h"

enum { GRID_MULTIPLE = 16, BIAS_SHIFT = 13 };

/* The places are those that MLX-DLSS found, in 310.7.0 for Linux, and from the anchor in 310.8.0 and
 * 310.9.16. */
const nr_generation_layer nr_generation_layers[NR_GENERATION_LAYERS] = {
    {"block0.stem0", 32, 16, 1, 11, 8, {2056480, 2021664}, {127664, 171632}},
    {"block0.stem1", 32, 32, 2, 13, 14, {2174944, 2021600}, {0, 171696}},
    {"block0.stem2", 64, 32, 4, 13, 13, {1908704, 1908576}, {247792, 284656}},
    {"block0.res0", 64, 64, 8, 14, 14, {1825216, 1825088}, {294416, 368144}},
    {"block0.res1", 64, 64, 8, 14, 14, {1677632, 1677440}, {442000, 515792}},
    {"block0.res2", 64, 64, 8, 14, 14, {2097952, 1677312}, {21680, 515920}},
    {"block0.res3", 64, 64, 8, 14, 14, {1945568, 1649536}, {174064, 543696}},
    {"block0.res4", 64, 64, 8, 14, 14, {1575808, 1575680}, {543824, 617552}},
    {"block0.res5", 64, 64, 8, 14, 14, {1483520, 1483392}, {636112, 709840}},
    {"block0.res6", 64, 64, 8, 14, 14, {1751360, 1464832}, {368272, 728400}},
    {"block0.res7", 64, 64, 8, 14, 14, {1391104, 1372544}, {728528, 820688}},
    {"block0.bot0.head0", 32, 64, 4, 13, 13, {1216032, 1215840}, {866736, 977328}},
    {"block0.bot0.head1", 32, 64, 4, 13, 13, {1252896, 1215904}, {903600, 977392}},
    {"block0.bot0.head2", 32, 64, 4, 13, 13, {1289760, 1215968}, {940464, 977456}},
    {"block0.bot1", 8, 32, 2, 14, 14, {1178016, 1177888}, {1010720, 1015424}},
    {"block1.stem0", 16, 18, 1, 12, 9, {1162240, 1162208}, {1025904, 1031088}},
    {"block1.stem1", 32, 16, 2, 12, 14, {1120960, 1120896}, {1063136, 1072352}},
    {"block1.res0", 32, 32, 4, 14, 14, {2038048, 1113440}, {136880, 1079808}},
    {"block1.res1", 32, 32, 4, 14, 14, {1326624, 1677568}, {848304, 515728}},
    {"block1.res2", 32, 32, 4, 14, 14, {1095008, 1094880}, {1079872, 1098368}},
    {"block1.res3", 32, 32, 4, 14, 14, {1130176, 1372480}, {1044704, 820816}},
    {"block1.res4", 32, 32, 4, 14, 14, {1464960, 1094816}, {709968, 1098432}},
    {"block1.res5", 32, 32, 4, 14, 14, {1557248, 1094944}, {617680, 1098304}},
    {"block1.res6", 32, 32, 4, 14, 14, {1345056, 1113504}, {829872, 1079744}},
    {"block1.res7", 32, 32, 4, 14, 14, {1372672, 1154432}, {802256, 1038832}},
    {"block1.bot0.head0", 16, 32, 2, 13, 13, {1649664, 1177920}, {516048, 1015328}},
    {"block1.bot0.head1", 16, 32, 2, 13, 13, {1658880, 1177952}, {525264, 1015360}},
    {"block1.bot0.head2", 16, 32, 2, 13, 13, {1668096, 1177984}, {534480, 1015392}},
    {"block1.bot1", 8, 16, 1, 13, 13, {2019296, 1094800}, {171760, 1098496}},
};

uint8_t *nr_layer_data(const nr_model *model, const nr_generation_layer *layer)
{
    uint8_t *data = model->mapping.data;
    for (const nr_generation_layer *earlier = nr_generation_layers; earlier < layer; earlier++)
        data += 2 * (nr_layer_weights(earlier) + earlier->outputs);
    return data;
}

nr_size nr_generation_grid(nr_size size)
{
    return (nr_size){(uint32_t)nr_round_up(NR_MAX(size.width / 2, 1U), GRID_MULTIPLE),
                     (uint32_t)nr_round_up(NR_MAX(size.height / 2, 1U), GRID_MULTIPLE)};
}

double nr_generation_multiply_adds(nr_size size)
{
    double sum = 0;
    NR_FOR_LAYERS (layer)
        sum += (double)nr_layer_weights(layer) / (layer->step * layer->step);
    return sum * (double)nr_size_area(nr_generation_grid(size));
}

int nr_generation_synthesise(uint32_t seed, bool hot, nr_model **model, nr_error *error)
{
    int status = nr_model_allocate(&nr_generation_family, "safetensors", 2 * (size_t)NR_GENERATION_VALUES,
                                   model, error);
    if (status)
        return status;
    NR_FOR_LAYERS (layer) {
        uint8_t *data = nr_layer_data(*model, layer);
        for (size_t i = 0; i < nr_layer_weights(layer) + layer->outputs; i++) {
            uint32_t shift = i >= nr_layer_weights(layer) ? BIAS_SHIFT
                             : hot                        ? layer->hot_shift
                                                          : layer->shift;
            seed = seed * 1664525 + 1013904223;
            nr_store_le(data + 2 * i, nr_float_to_half(ldexpf((float)(seed >> 21) - 1024, -(int)shift)), 2);
        }
    }
    return 0;
}
