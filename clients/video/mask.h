/* A mask from a picture, which serves for all frames, or from a video, frame by frame. */
#pragma once

#include "clients/video/media.h"

typedef struct nr_mask {
    nr_media media;
    struct SwsContext *scaler;
    AVFrame *frame;
} nr_mask;

/* Whether it is for FFmpeg to read, rather than a file of f32 planes. */
bool nr_is_media(const char *path);

/* Close it on failure too. */
int nr_mask_open(nr_mask *mask, const char *path, nr_span span, nr_error *error);
void nr_mask_close(nr_mask *mask);

/* The plane points into `frame`, which the caller frees. */
int nr_mask_read(nr_mask *mask, AVFrame **frame, nr_plane *plane, nr_error *error);
