/* Launches as command buffers, each of so little work that a slow GPU stays clear of its driver's watchdog.
 */
#pragma once

#include "engine/vulkan/commands.h"

/* A launch whose arguments are on the device. */
typedef struct nr_vulkan_launch {
    nr_kernel kernel;
    nr_grid grid;
    uint64_t arguments;
    double multiply_adds; /* roughly */
    pass_arguments pass;
} nr_vulkan_launch;

typedef struct nr_vulkan_recording {
    VkCommandBuffer *batches;
    uint32_t count;
    double last_work; /* in the last batch, which is open while recording */
} nr_vulkan_recording;

/* Drops what it held, and opens the first batch. */
int nr_recording_start(nr_vulkan_calls *calls, const nr_vulkan_device *device,
                       nr_vulkan_recording *recording);

/* The launch follows all earlier ones. `frame` is the address of the frame_parameters. */
void nr_recording_add(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_recording *recording,
                      const nr_vulkan_launch *launch, uint64_t frame);

static inline VkCommandBuffer nr_recording_batch(const nr_vulkan_recording *recording)
{
    return recording->batches[recording->count - 1];
}

/* Drops the recording if any call has failed. */
void nr_recording_end(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_recording *recording);
void nr_recording_drop(const nr_vulkan_device *device, nr_vulkan_recording *recording);

nr_vulkan_moment nr_recording_submit(nr_vulkan_calls *calls, nr_vulkan_device *device,
                                     const nr_vulkan_recording *recording, nr_vulkan_moment after);

/* Records them, runs them once, and waits. */
int nr_vulkan_run(nr_vulkan_device *device, const nr_vulkan_launch *launches, size_t count, nr_error *error);
