#include "engine/selftest/test_pattern.h"

#include "base/util.h"
#include "engine/model/synth.h"
#include "shaders/common/prelude.h"

#include "shaders/common/features.h"

void nr_test_pattern_colour(nr_size picture, uint32_t x, uint32_t y, float rgb[3])
{
    double width = picture.width, height = picture.height;
    double dx = 2.0 * x + 1 - width, dy = 2.0 * y + 1 - height, diameter = 0.66 * NR_MIN(width, height);
    bool on_grid = x % 16 == 0 || y % 16 == 0;
    rgb[0] = (float)((x + 0.5) / width);
    rgb[1] = (float)((y + 0.5) / height / 2 + ((x / 8 + y / 8) % 2 ? 0.375 : 0.125));
    rgb[2] = on_grid ? 1 : dx * dx + dy * dy < diameter * diameter ? 0.875F : 0.125F;
}

static void features_at(nr_size picture, uint32_t x, uint32_t y, uint16_t *out)
{
    float features[NR_FEATURES] = {[3] = 1, [11] = 1, [12] = 1, [13] = -1, [14] = -1};
    uint32_t state = nr_xorshift_start(pixel_hash(x, y, 1));
    for (int i = 0; i < 3; i++)
        features[i] = (float)nr_normal_of(nr_xorshift(&state));

    int sx = mirror((int)x, (int)picture.width), sy = mirror((int)y, (int)picture.height);
    nr_test_pattern_colour(picture, (uint32_t)sx, (uint32_t)sy, features + 4);
    nr_test_pattern_colour(picture, (uint32_t)NR_MAX(sx - 2, 0), (uint32_t)NR_MAX(sy - 1, 0), features + 7);
    for (int i = 0; i < NR_FEATURES; i++)
        out[i] = nr_float_to_half(finish_feature(features[i], i));
}

void nr_test_pattern_features(nr_size picture, nr_size padded, uint16_t *features)
{
    for (uint32_t y = 0; y < padded.height; y++)
        for (uint32_t x = 0; x < padded.width; x++, features += NR_FEATURES)
            features_at(picture, x, y, features);
}
