/* The padded field that the network runs on, and the sizes of its levels. */
#pragma once

#include "base/picture.h"

/* Every level's sides are multiples of this, and so are the shifts of the window grid. */
enum { NR_TILE_SIDE = 4, NR_WINDOW_SIDE = 8 };

nr_size nr_field_of(nr_size picture);

/* The next coarser level. */
nr_size nr_halve(nr_size size);

/* How many pixels left of and above the corner the window grid begins. */
nr_size nr_window_shift(uint32_t phase);
