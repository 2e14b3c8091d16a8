/* A swapchain's pixels, and the ones that the server takes for them. */
#pragma once

#include "clients/layer/device.h"
#include "clients/layer/messages.h"

/* Where the pixels keep their size, `to` may be `from`. */
typedef void nr_conversion(void *to, const void *from, size_t pixels);

typedef struct nr_image_format {
    nr_play_format sent;
    size_t pixels, image_bytes, sent_bytes;
    nr_conversion *to_server, *from_server;
} nr_image_format;

/* Returns false for a format or a colour space that it does not know. */
bool nr_describe_images(const VkSwapchainCreateInfoKHR *info, nr_image_format *format);

/* Whether widening.h can do the host's work, and the format of the images that it makes. */
bool nr_may_widen(const nr_image_format *format);
nr_image_format nr_widened(nr_image_format format);
