/* Reads single frames of a file for the preview, each with the frames that lead up to it. It uses the reader
 * of nr-client video, so it takes the same files and gives the same pixels. */
#pragma once

#include "clients/video/libav.h"

enum { NR_MOST_HISTORY = 8 };

/* Frame N is the one that is shown at `start` + N / `rate` seconds. A still has one. */
typedef struct nr_clip_shape {
    nr_size size;
    double aspect; /* of a pixel */
    double start, rate;
    uint32_t frames;
    bool is_hdr;
} nr_clip_shape;

int nr_clip_measure(const char *path, nr_clip_shape *shape, nr_error *error);

/* Start from zeros. */
typedef struct nr_clip {
    AVFrame *frames[NR_MOST_HISTORY + 1]; /* the wanted one last */
    uint32_t count;
    uint32_t last_index; /* as a job would number it */
} nr_clip;

/* Lets long work end early. */
typedef struct nr_interruption {
    const atomic_uint *newest;
    unsigned own;
} nr_interruption;

/* Returns -ECANCELED if there is a newer request. */
int nr_check_interruption(nr_interruption interruption, nr_error *error);

/* Replaces the clip's frames. After a failure it has none. */
int nr_clip_read(nr_clip *clip, const char *path, const nr_clip_shape *shape, uint32_t frame,
                 nr_interruption interruption, nr_error *error);

void nr_clip_clear(nr_clip *clip);

/* A frame as the engine takes it. Planes of floats are packed into `floats`, which is NULL for others. */
nr_picture nr_clip_picture(const AVFrame *frame, void *floats);

/* Writes a clip again as Y4M, with the noise of make demo. */
int nr_clip_write_noisy(const char *path, const char *noisy, nr_error *error);
