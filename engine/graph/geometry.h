/* The padded picture that the network runs on, and the sizes of its levels. */
#pragma once

#include "base/picture.h"
#include "engine/model/topology.h"

/* Every level's sides are multiples of this, and so are the shifts of the window grid. */
enum { NR_TILE_SIDE = 4, NR_WINDOW_SIDE = 8 };

/* A full network's is the vendor's. A shallow one's is the least at which no level needs padding. */
nr_size nr_padded_size(const nr_depths *depths, nr_size picture);

/* The next coarser level. */
nr_size nr_halve(nr_size size);

/* How many pixels left of and above the corner the window grid begins. */
nr_size nr_window_shift(uint32_t phase);
