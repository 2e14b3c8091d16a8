/* One pixel's features, as halves. */
#pragma once

#include "shaders/common/features.h"
#include "shaders/cuda/fragments.cuh"

struct pixel_features {
    pair at[NR_FEATURES / 2];
};

DEVICE pixel_features features_at(const frame_parameters &p, int x, int y)
{
    feature_sources sources = gather_sources(p, x, y);
    pixel_noise noise = first_features(p, x, y);
    auto feature = [&](int i) {
        return i < 3 ? noise.value[i] : finish_feature(feature_source(p, sources, i), i);
    };
    pixel_features features;
    UNROLL
    for (int i = 0; i < NR_FEATURES / 2; i++)
        features.at[i] = pair_of(feature(2 * i), feature(2 * i + 1));
    return features;
}
