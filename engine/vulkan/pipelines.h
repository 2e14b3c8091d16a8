/* Each kernel as a shader and its constants. */
#pragma once

#include "engine/vulkan/device.h"

/* `kernels` names the cache. */
void nr_vulkan_build_pipelines(nr_vulkan_calls *calls, nr_vulkan_device *device, const char *kernels);

/* The workgroups of a launch. */
nr_grid nr_vulkan_grid(const nr_launch *launch);
