/* Converts internal frame and option structs to the public nrc_* structs. */
#pragma once

#include "base/frame.h"
#include "base/settings_text.h"
#include "clients/lib/nrclient.h"

/* Both point into `text`, and the second into the frame and its planes too. */
void nr_convert_stream(nrc_options *options, const nr_format *format, nr_size size,
                       const nr_stream_settings *settings, nr_settings_text *text);
nrc_frame nr_convert_frame(const nr_frame *frame, nr_settings_text *text);
