/* Finding and enabling cooperative matrices. Only this part needs recent Vulkan headers. */
#pragma once

#include "engine/vulkan/traits.h"

#ifdef NR_VULKAN_MATRICES

nr_matrix_shape nr_vulkan_choose_matrices(VkInstance instance, VkPhysicalDevice device);

/* vkCreateDevice, with the extensions and features for the traits' shape added to `info`. */
VkResult nr_vulkan_create_with_matrices(const nr_vulkan_traits *traits, VkDeviceCreateInfo info,
                                        VkDevice *device);

#else
#define nr_vulkan_choose_matrices(instance, device) ((void)(instance), (nr_matrix_shape){0})
#define nr_vulkan_create_with_matrices(traits, info, device) VK_ERROR_FEATURE_NOT_PRESENT
#endif
