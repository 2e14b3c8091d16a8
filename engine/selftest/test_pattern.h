/* The test pattern: the features of a made-up picture, which the digest vectors start from. */
#pragma once

#include "base/picture.h"

/* The test pattern's RGB at one pixel. */
void nr_test_pattern_colour(nr_size picture, uint32_t x, uint32_t y, float rgb[3]);

/* Fills in NR_FEATURES halves for each position of the padded picture. */
void nr_test_pattern_features(nr_size picture, nr_size padded, uint16_t *features);
