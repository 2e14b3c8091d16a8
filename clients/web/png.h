/* A frame as a PNG for the browser, with its colour tags. It is not compressed, since on loopback that would
 * take longer than it saves. */
#pragma once

#include "base/file.h"
#include "clients/video/libav.h"

/* `scaler` is as in nr_convert(). The caller frees the data, on failure too. */
int nr_frame_to_png(const AVFrame *frame, struct SwsContext **scaler, nr_mapping *png, nr_error *error);
