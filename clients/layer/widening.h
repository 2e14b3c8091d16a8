/* Unpacks 10-bit pixels to 16 bits on the device, and packs them again. The blit is between integer formats,
 * so every code stays as it is. Alpha keeps its codes of 0 to 3 too, which suits only alpha that passes
 * through. */
#pragma once

#include "clients/layer/device.h"

typedef struct nr_own_image {
    VkImage handle;
    VkDeviceMemory memory;
} nr_own_image;

/* All zero is none. */
typedef struct nr_widening {
    const nr_device *device;
    VkExtent3D size;
    nr_own_image packed, wide;
} nr_widening;

/* Returns false, and leaves none, if the family's queues cannot blit or there is no memory. */
bool nr_widening_open(nr_widening *widening, const nr_device *device, uint32_t family, VkExtent2D size);
void nr_widening_close(nr_widening *widening);

/* These stand in for vkCmdCopyImageToBuffer and its reverse. `image` is in the layout for that transfer. */
void nr_widen(const nr_widening *widening, VkCommandBuffer commands, VkImage image, VkBuffer to,
              const VkBufferImageCopy *whole);
void nr_narrow(const nr_widening *widening, VkCommandBuffer commands, VkBuffer from, VkImage image,
               const VkBufferImageCopy *whole);
