/* What crosses the bus for one frame. Up goes one buffer: the parameters, then each plane that the frame
 * reads, in the format it arrived in and without its padding. Down come the cut flag and the packed picture.
 */
#pragma once

#include "engine/frame/submission.h"

typedef struct nr_traffic {
    size_t up, down; /* bytes */
    size_t room;     /* that `up` is at its most: when there is a history, and the submission uploads */
} nr_traffic;

nr_traffic nr_traffic_of(const nr_submission *submission);

/* The device memory of a plan's slots, for 8-bit RGBA frames with float motion. */
size_t nr_usual_frame_bytes(nr_size size);

/* Fills `host` with what goes up. `up` and `down` are the addresses of the two buffers on the device. */
void nr_stage(uint8_t *host, const nr_submission *submission, uint64_t up, uint64_t down);

/* Both take what came down. */
bool nr_staged_cut_flag(const uint8_t *host);
void nr_unstage(const nr_picture *output, const uint8_t *host);
