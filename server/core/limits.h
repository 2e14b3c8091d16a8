/* The limits' names, defaults and ranges. */
#pragma once

#include "protocol/fields.h"
#include "server/core/config.h"

/* Reads the object "limits". What it lacks takes its default. */
void nr_get_limits(nr_fields *root, nr_limits *limits);

cJSON *nr_limits_json(const nr_limits *limits);
