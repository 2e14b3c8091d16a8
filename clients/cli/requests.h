/* The engine's terms in the library's. */
#pragma once

#include "base/frame.h"
#include "clients/lib/nrclient.h"

void nr_request_stream(nrc_options *options, const nr_format *format, nr_size size,
                       const nr_treatment *treatment);

/* It points into the frame's planes. */
nrc_frame nr_request_frame(const nr_frame *frame);
