/* Each kernel as a shader and its constants. */
#pragma once

#include "engine/vulkan/device.h"

extern const char *const nr_vulkan_layout_names[LAYOUT_COUNT];

const char *nr_vulkan_kernel_name(nr_kernel kernel);

void nr_vulkan_make_pipeline_layout(nr_vulkan_calls *calls, nr_vulkan_device *device);

/* It takes the place of any that the kernel had. */
int nr_vulkan_build_pipeline(nr_vulkan_calls *calls, nr_vulkan_device *device, VkPipelineCache cache,
                             nr_kernel kernel);

/* These two build what is missing, through the cache on disk: all that render, which the self-test's plan
 * asks for, or one. */
void nr_vulkan_build_pipelines(nr_vulkan_calls *calls, nr_vulkan_device *device);
void nr_vulkan_need_pipeline(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_kernel kernel);

/* The workgroups of a launch. */
nr_grid nr_vulkan_grid(const nr_launch *launch);
