/* Rates, clocks and aspects, as exact fractions. */
#pragma once

#include "base/options.h"

typedef struct nr_ratio {
    uint32_t numerator, denominator; /* 0:0 is unknown */
} nr_ratio;

/* The greatest. */
uint64_t nr_common_divisor(uint64_t a, uint64_t b);

/* In its lowest terms, or 0:0 if either is then above INT32_MAX, as Y4M and FFmpeg demand. */
nr_ratio nr_ratio_of(uint64_t numerator, uint64_t denominator);

bool nr_ratio_is_known(nr_ratio ratio);
double nr_ratio_value(nr_ratio ratio);

/* Reads frames a second into an nr_ratio. 29.97 and its like stand for the rates of television. */
nr_option_reader nr_read_rate;
