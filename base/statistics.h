#pragma once

#include <stddef.h>

/* The value that `share` of the values lie below, interpolated; 0 if there are none. It sorts them. */
double nr_quantile(double *values, size_t count, double share);
