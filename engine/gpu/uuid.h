/* A device's UUID as text. */
#pragma once

#include "engine/engine.h"

#include <stdio.h>

static inline void nr_listing_set_uuid(nr_device_listing *listing, const char *prefix,
                                       const uint8_t bytes[16])
{
    char *next = listing->uuid + snprintf(listing->uuid, sizeof listing->uuid, "%.8s", prefix);
    for (int i = 0; i < 16; i++)
        next += sprintf(next, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
}
