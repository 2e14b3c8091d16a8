/* Memory on the game's GPU that a server on the same one can import, with room for a frame and its result. */
#pragma once

#include "clients/layer/formats.h"

/* All zero is none. */
typedef struct nr_export {
    VkBuffer buffer;
    VkDeviceMemory memory;
    nr_play_export described;
} nr_export;

/* Returns its descriptor, which the caller closes. With -1 there is none: the device cannot export, or the
 * format needs the host. */
int nr_export_open(nr_export *exported, const nr_device *device, const nr_image_format *format);

/* The device must have finished with it. */
void nr_export_close(nr_export *exported, const nr_device *device);
