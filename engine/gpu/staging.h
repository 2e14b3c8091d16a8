/* What crosses the bus for one frame. Up go the parameters, then each plane that the frame reads, in the
 * format it arrived in. Down come the cut flag and the packed picture. Each way has one buffer on the device,
 * and a staging buffer of the same layout for whatever does not lie in pinned or imported memory. */
#pragma once

#include "engine/frame/submission.h"

/* The bytes that the two buffers need. The way up has room for the guides that a first frame does not read.
 */
typedef struct nr_traffic {
    size_t up, down;
} nr_traffic;

nr_traffic nr_traffic_of(const nr_submission *submission);

/* The device memory of a plan's slots, for 8-bit RGBA frames with float motion. */
size_t nr_usual_frame_bytes(nr_size size);

typedef struct nr_bus_copy {
    void *pin; /* the backend's, or NULL for the staging buffer */
    size_t host_offset, device_offset, bytes;
    bool imported; /* `pin` is an import, so the copy stays on the device */
} nr_bus_copy;

/* Gives a copy to the device. */
typedef void nr_copy_queuer(void *context, nr_bus_copy copy);

/* Stages what it must, and queues the copies, of which the first begins with the parameters. `up` and `down`
 * are the addresses of the two buffers on the device. */
void nr_upload(const nr_submission *submission, uint8_t *staging, uint64_t up, uint64_t down,
               nr_copy_queuer *queue, void *context);

void nr_download(const nr_frame_context *frame, nr_copy_queuer *queue, void *context);

/* Both take the staging buffer, once the download is over. */
bool nr_staged_cut_flag(const uint8_t *staging);
void nr_unstage(const nr_frame_context *frame, const uint8_t *staging);
