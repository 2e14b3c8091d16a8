/* Hands frames to the server and back. The rest of the layer sees only two places, which hold pixels as the
 * copies leave them.
 *
 * If the session has attached the layer's export, both lie in that. Otherwise they are the session's shared
 * pages where the driver imports those, or else staging buffers, and the host copies once more. */
#pragma once

#include "clients/layer/copies.h"
#include "clients/layer/export.h"

typedef struct nr_handover nr_handover;

/* Takes READY and its descriptor, which the caller closes. Returns NULL on failure. */
nr_handover *nr_handover_open(const nr_device *device, const nr_image_format *format,
                              const nr_export *exported, const nr_play_message *ready, int descriptor);

/* The device must have finished with the buffers. Accepts NULL. */
void nr_handover_close(nr_handover *handover);

/* Where the next frame is to be copied, and where the last result lies. */
nr_pixels nr_handover_in(const nr_handover *handover);
nr_pixels nr_handover_out(const nr_handover *handover);

/* Between the copy of a frame and its FRAME. */
void nr_handover_send(nr_handover *handover);

/* Between a PICTURE and the copy of its result. Both places may change. Returns false on failure. */
bool nr_handover_receive(nr_handover *handover, const nr_play_message *picture);
