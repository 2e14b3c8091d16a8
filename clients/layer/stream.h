/* One swapchain's frames, on their way to nr-client play and back. A thread of its own does all that can
 * block, so the game's thread only submits copies, and waits no longer than the deadline. */
#pragma once

#include "clients/layer/copies.h"
#include "clients/layer/formats.h"

typedef struct nr_stream nr_stream;

/* Returns NULL on failure, and says so. */
nr_stream *nr_stream_open(const nr_device *device, const nr_image_format *format, uint32_t family);

/* Accepts NULL. */
void nr_stream_close(nr_stream *stream);

/* A present begins on all its swapchains before it ends on any, so that they share one deadline. After the
 * end, the queue's work leaves either a result in the image or the game's own frame. */
void nr_stream_begin(nr_stream *stream, nr_present *present, VkImage image);
void nr_stream_end(nr_stream *stream, nr_present *present, VkImage image);
