/* Opens a media file, so that it can make FFmpeg read nothing else, and decode nothing too large. */
#pragma once

#include "clients/video/libav.h"

/* With room for the padding that decoders count. */
#define NR_MAX_PIXELS ((int64_t)(NR_MAX_SIDE + 128) * (NR_MAX_SIDE + 128))

/* Close it on failure too. */
int nr_demuxer_open(AVFormatContext **file, const char *path, nr_av_watch *watch, nr_error *error);
void nr_demuxer_close(AVFormatContext **file);

/* Refuses a picture that is too large. 0x0 stands for a size that is not known yet. */
int nr_check_picture_size(nr_size size, const char *path, nr_error *error);
