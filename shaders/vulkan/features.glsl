/* The network's inputs at a position of the padded picture, from the shared per-pixel source. */
#include "shaders/common/features.h"

void make_features(out float features[16], ivec2 pixel)
{
    frame_parameters p = this_frame;
    feature_sources sources = gather_sources(p, pixel.x, pixel.y);
    pixel_noise noise = first_features(p, pixel.x, pixel.y);
    [[unroll]] for (int i = 0; i < 3; i++)
        features[i] = noise.value[i];
    [[unroll]] for (int i = 3; i < 16; i++)
        features[i] = finish_feature(feature_source(p, sources, i), i);
}
