/* The test card: the features of a made-up picture, which the digest vectors start from. */
#pragma once

#include "base/picture.h"

/* The card's RGB at one pixel. */
void nr_card_colour(nr_size picture, uint32_t x, uint32_t y, float rgb[3]);

/* Fills in NR_FEATURES halves for each position of the field. */
void nr_card_features(nr_size picture, nr_size field, uint16_t *features);
