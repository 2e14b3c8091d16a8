/* Each kernel as a shader and its constants. */
#pragma once

#include "engine/vulkan/device.h"

extern const char *const nr_vulkan_layout_names[LAYOUT_COUNT];

const char *nr_vulkan_kernel_name(nr_kernel kernel);

void nr_vulkan_make_pipeline_layout(nr_vulkan_calls *calls, nr_vulkan_device *device);

/* It takes the place of any that the kernel had. */
int nr_vulkan_build_pipeline(nr_vulkan_calls *calls, nr_vulkan_device *device, VkPipelineCache cache,
                             nr_kernel kernel);

typedef uint32_t nr_kernel_set;
_Static_assert(NR_KERNEL_COUNT <= 32, "each kernel has a bit");

static inline nr_kernel_set nr_set_of(nr_kernel kernel)
{
    return 1U << kernel;
}

/* Builds those that are missing, through the cache on disk. */
void nr_vulkan_need_pipelines(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_kernel_set wanted);

/* The workgroups of a launch. */
nr_grid nr_vulkan_grid(const nr_launch *launch);
