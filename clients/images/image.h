/* One file of a sequence, as named channels that can be changed and written back with all else kept. */
#pragma once

#include "base/file.h"
#include "base/picture.h"

/* The name of the attribute or text that holds a frame's record. */
#define NR_RECORD_NAME "nr-server"

typedef struct nr_window {
    int x, y;
    nr_size size;
} nr_window;

typedef struct nr_image_channel {
    const char *pass, *component; /* "ViewLayer.Combined" and "R" */
    bool bare;                    /* its own name is the component alone; `pass` is its part's, or "" */
    int part;
    nr_sample_type type;
    nr_window window;
    uint8_t *data;       /* NULL until its part is loaded */
    size_t step, stride; /* bytes to the next sample, and to the next row */
} nr_image_channel;

typedef struct nr_image nr_image;

typedef struct nr_image_codec {
    const char *name, *extensions; /* as ".tif.tiff." */

    /* Fills in the image from its `file`. Returns -ENODATA for one that is damaged or not whole. */
    int (*open)(nr_image *image, nr_error *error);
    int (*load)(nr_image *image, int part, nr_error *error); /* NULL if opening loads all */

    /* The file again, with `part` as its channels now are. The caller frees the data. */
    int (*encode)(nr_image *image, int part, const char *record, bool lossy, nr_mapping *file,
                  nr_error *error);
    void (*close)(nr_image *image);
} nr_image_codec;

extern const nr_image_codec nr_exr_codec, nr_png_codec, nr_tiff_codec;

struct nr_image {
    const nr_image_codec *codec;
    void *state;     /* the codec's, which owns all that follows `file` */
    nr_mapping file; /* a copy, since a renderer may write it again meanwhile */

    nr_image_channel *channels;
    size_t channel_count;
    nr_window display;
    nr_transfer transfer;
    nr_primaries primaries;
    bool premultiplied, unknown_primaries;
    const char *record; /* or NULL */
};

/* By the name's extension, or NULL. */
const nr_image_codec *nr_codec_for(const char *path);

/* Only reads the bytes. Close the image on failure too. */
int nr_image_read(nr_image *image, const char *path, nr_error *error);
int nr_image_decode(nr_image *image, const char *path, nr_error *error);
void nr_image_close(nr_image *image);

/* Names the channels of grey or RGB pixels, of which any beyond `named` are left out. */
void nr_image_interleave(nr_image *image, nr_image_channel channels[4], nr_plane pixels, uint8_t *data,
                         uint32_t named);
