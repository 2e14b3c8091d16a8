/* The device's copies of a swapchain's image to a buffer and back, on the queue that presents it. */
#pragma once

#include "clients/layer/widening.h"

/* One call of vkQueuePresentKHR. */
typedef struct nr_present {
    VkQueue queue;
    uint32_t family;
    double began;
    const VkPresentInfoKHR *info;
    bool has_waited; /* a submission of ours has used the game's semaphores up */
} nr_present;

/* Where an image's pixels lie, with no gaps. */
typedef struct nr_pixels {
    VkBuffer buffer;
    VkDeviceSize offset, bytes;
    bool is_exported; /* the server's device owns them, but for our copies */
} nr_pixels;

typedef enum nr_step {
    NR_DRAWN, /* no copy, but the end of the game's own work */
    NR_TAKEN,
    NR_PUT_BACK,
    NR_STEPS
} nr_step;

typedef struct nr_copies {
    const nr_device *device;
    uint32_t family;
    VkExtent2D size;
    nr_widening widening;
    VkQueue queue; /* that took the last frame */
    VkCommandPool pool;
    VkCommandBuffer commands[NR_STEPS];
    VkFence fences[NR_STEPS];
    bool is_submitted[NR_STEPS];
} nr_copies;

/* Close them on failure too. */
bool nr_copies_open(nr_copies *copies, const nr_device *device, uint32_t family, VkExtent2D size);
void nr_copies_close(nr_copies *copies);

/* Neither blocks, unless widened images move to another queue. The same step of the frame before must have
 * ended. The image stays ready to present. */
bool nr_copies_take(nr_copies *copies, nr_present *present, VkImage image, nr_pixels to);
bool nr_copies_put_back(nr_copies *copies, nr_present *present, VkImage image, nr_pixels from);

/* Waits for the steps up to `last`. Returns false if the device is lost. */
bool nr_copies_wait(const nr_copies *copies, nr_step last);
