/* The CPU as a device: its kernels, its threads, and each thread's own memory. */
#pragma once

#include "engine/cpu/convolution.h"
#include "engine/cpu/kernels.h"
#include "engine/cpu/pool.h"

enum {
    /* Narrower blocks run a window at a time, from start to end in one core's cache. From this width on the
     * weights outgrow that cache, so a block runs in phases, each core keeping a few slices for all units. */
    NR_PHASED_CHANNELS = 512,
    NR_FUSED_OPERANDS = 3 * (NR_PHASED_CHANNELS / 2) / NR_GROUP,
    NR_WIDENED_PANELS = 2 * 4096 / NR_GROUP, /* two slices of the longest matrix */
};

typedef struct nr_worker {
    nr_values values[3];
    nr_values residual; /* of a 32-channel block, which is not rounded to E4M3 */
    nr_operand locals[10];
    nr_operand unit[NR_FUSED_OPERANDS];
    alignas(64) uint32_t widened[NR_WIDENED_PANELS * NR_PANEL];
    nr_convolution_tile tile;
} nr_worker;

typedef struct nr_cpu {
    const nr_kernels *kernels;
    const nr_pixel_kernels *pixels;
    nr_convolver *convolve;
    nr_precision precision;
    uint32_t threads;
    nr_pool *pool;
    nr_worker *workers;
} nr_cpu;

int nr_cpu_list(nr_device_list *list, nr_error *error);
int nr_cpu_open(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error);
void nr_cpu_close(void *device);
void nr_cpu_cancel(void *device);
