/* The yardstick for the CPU: OpenBLAS's single-precision product of two 2048x2048 matrices. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct nr_sgemm_rate {
    double gflops;
    char core[32]; /* the kernels that OpenBLAS chose */
} nr_sgemm_rate;

/* The median of several runs. OpenBLAS is loaded only now, so that its idle threads and buffers disturb nothing
 * else, and so that nr-model starts without it. */
int nr_measure_sgemm(uint32_t threads, nr_sgemm_rate *rate, nr_error *error);

/* Sorts the values. */
double nr_median(double *values, uint32_t count);
