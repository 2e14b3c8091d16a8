/* Memory that another process has exported. An import is an nr_vulkan_buffer, and is released as a pin is. */
#pragma once

#include "engine/vulkan/device.h"

bool nr_vulkan_imports_descriptors(VkPhysicalDevice physical);

/* As the backend's. */
void *nr_vulkan_import(void *device, const nr_gpu_memory *exported);

/* Takes a part of an import over from its exporter, or gives it back. */
void nr_vulkan_transfer_ownership(VkCommandBuffer commands, const nr_vulkan_device *device,
                                  const nr_vulkan_buffer *import, size_t offset, size_t bytes, bool acquires);
