/* The game's swapchains, and presenting them. */
#pragma once

#include "clients/layer/device.h"

/* Frees what the layer holds for the swapchains that are left. */
void nr_forget_swapchains(nr_device *device);

/* These stand in for Vulkan's functions of the same names. */
VKAPI_ATTR VkResult VKAPI_CALL nr_CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkSwapchainKHR *made);
VKAPI_ATTR void VKAPI_CALL nr_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR destroyed,
                                                  const VkAllocationCallbacks *allocator);
VKAPI_ATTR VkResult VKAPI_CALL nr_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info);
