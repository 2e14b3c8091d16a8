/* Compiled pipelines, kept on disk. A cache that is missing, stale, damaged or unwritable only costs time. */
#pragma once

#include "engine/vulkan/device.h"

#include <limits.h>

typedef struct nr_pipeline_cache {
    VkPipelineCache handle;
    char path[PATH_MAX]; /* or empty */
    uint8_t loaded_digest[32];
} nr_pipeline_cache;

void nr_pipeline_cache_open(nr_pipeline_cache *cache, const nr_vulkan_device *device, const char *kernels);

/* Writes it first, if it has changed. */
void nr_pipeline_cache_close(nr_pipeline_cache *cache, const nr_vulkan_device *device);
