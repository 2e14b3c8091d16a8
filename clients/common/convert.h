/* Converts internal frame and option structs to the public nrc_* structs. */
#pragma once

#include "base/frame.h"
#include "clients/lib/nrclient.h"

void nr_request_stream(nrc_options *options, const nr_format *format, nr_size size,
                       const nr_stream_settings *settings);

/* It points into the frame's planes. */
nrc_frame nr_request_frame(const nr_frame *frame);
