/* A device's UUID as text. */
#pragma once

#include "engine/engine.h"

static inline void nr_listing_set_uuid(nr_device_listing *listing, const char *prefix,
                                       const uint8_t bytes[16])
{
    snprintf(listing->uuid, sizeof listing->uuid, "%.8s%s", prefix, nr_uuid_of(bytes).text);
}
