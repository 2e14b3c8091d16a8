/* VapourSynth's frames, whose planes are always apart, to and from the library's. */
#pragma once

#include "clients/lib/nrclient.h"

#include <VapourSynth4.h>

/* From a frame's format and properties. */
nrc_format nr_vs_format(const VSFrame *frame, const VSAPI *api);

/* NULL for a subsampling that the engine lacks. */
const char *nr_vs_subsampling(const VSVideoFormat *format);

/* Points the request at the frame's pixels. RGB is first interleaved into `room`. */
void nr_vs_take_colour(nrc_frame *request, const VSFrame *frame, void *room, const VSAPI *api);

/* Interleaves `channels` of a frame as floats, into new memory that the caller frees. A grey frame's one
 * plane serves for all. It has no data if memory has run out. */
nrc_guide nr_vs_guide(const VSFrame *frame, uint32_t channels, const VSAPI *api);

void nr_vs_fill(VSFrame *frame, const uint8_t *pixels, const VSAPI *api);

/* Gives a frame that has a source frame's properties one of `parts` equal parts of its time. */
void nr_vs_divide_time(VSFrame *frame, int part, int parts, const VSAPI *api);
