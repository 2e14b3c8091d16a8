/* Some writers do not hide the tiles of a grid, and libheif then lists them as pictures. */
#pragma once

#include "base/file.h"

#include <stdbool.h>

/* The file has at least 4 bytes. */
bool nr_heif_is_tile(nr_mapping file, uint32_t id);
