/* A mask from a picture, which serves for all frames, or from a video or a sequence, frame by frame. */
#pragma once

#include "clients/video/input/reader.h"

typedef struct nr_mask {
    nr_reader reader;
    struct SwsContext *scaler;
    AVFrame *frame;
    uint64_t frames_read;
} nr_mask;

/* With the range and the rate of the video's options. Close it on failure too. */
int nr_mask_open(nr_mask *mask, const char *path, const nr_reader_options *video, nr_error *error);
void nr_mask_close(nr_mask *mask);

/* The numbers may not fall. The plane points into `frame`, which the caller frees. */
int nr_mask_read(nr_mask *mask, uint64_t number, AVFrame **frame, nr_plane *plane, nr_error *error);
