/* Command buffers, and their order across the lanes. */
#pragma once

#include "engine/vulkan/device.h"

/* The point at which a lane has done so many submissions. All zero has always passed. */
typedef struct nr_vulkan_moment {
    nr_lane_id lane;
    uint64_t count;
} nr_vulkan_moment;

/* Starts recording `*commands` afresh, and makes it first if it is NULL. */
int nr_vulkan_start_commands(nr_vulkan_calls *calls, const nr_vulkan_device *device,
                             VkCommandBuffer *commands);

/* Accepts NULL. */
void nr_vulkan_free_commands(const nr_vulkan_device *device, VkCommandBuffer commands);

/* Puts the commands that follow after all earlier ones of the queue. The first is only for dispatches. */
void nr_vulkan_order_dispatches(VkCommandBuffer commands);
void nr_vulkan_order_all(VkCommandBuffer commands);

/* Returns the moment at which they are done. */
nr_vulkan_moment nr_vulkan_submit(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_lane_id lane,
                                  VkCommandBuffer commands, nr_vulkan_moment after);

int nr_vulkan_wait(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_moment moment);

/* For releasing things: it waits for all work, and goes on whatever has failed. */
void nr_vulkan_settle(const nr_vulkan_device *device);
