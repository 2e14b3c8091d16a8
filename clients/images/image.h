/* Files of stills, pages and animations, each format through the library that was made for it. */
#pragma once

#include "clients/images/page.h"

#include <stdio.h>

/* The name of the attribute or text that holds a frame's record. */
#define NR_RECORD_NAME "nr-server"

enum { NR_MOST_VIEWS = 8 };

typedef struct nr_window {
    int x, y;
    nr_size size;
} nr_window;

typedef struct nr_image_channel {
    const char *pass, *component; /* "ViewLayer.Combined.left" and "R" */
    const char *stem;             /* the pass without its view */
    bool bare;                    /* its own name has no layer; `pass` is its part's or its view's, or "" */
    int part, view;               /* the view is -1 for a channel of all views */
    nr_sample_type type;
    nr_window window;
    uint8_t *data;       /* NULL until its part is loaded */
    size_t step, stride; /* bytes to the next sample, and to the next row */
    bool is_changed;
} nr_image_channel;

typedef enum nr_quality {
    NR_QUALITY_DEFAULT,
    NR_QUALITY_LOW,
    NR_QUALITY_MEDIUM,
    NR_QUALITY_HIGH,
    NR_QUALITY_LOSSLESS,
    NR_QUALITIES
} nr_quality;

typedef struct nr_image nr_image;

/* What is to be written. Its pages have only what the codec holds. */
typedef struct nr_document {
    uint32_t page_count;
    bool is_animation;
    uint32_t plays; /* 0 is for ever */
    nr_quality quality;
    bool hurries; /* speed counts for more than size */

    /* Gives the pages, in order. Each lasts until the next call. */
    int (*next_page)(void *context, const nr_page **page, nr_error *error);
    void *context;
} nr_document;

/* What a format can hold, beside 1 << nr_metadata_kind. */
enum {
    NR_HOLDS_GREY = 1 << NR_METADATA_KINDS,
    NR_HOLDS_CLEAR = NR_HOLDS_GREY << 1, /* pixels that are wholly transparent */
    NR_HOLDS_ALPHA = NR_HOLDS_GREY << 2,
    NR_HOLDS_PREMULTIPLIED = NR_HOLDS_GREY << 3,
    NR_HOLDS_DEPTH = NR_HOLDS_GREY << 4, /* more than 8 bits */
    NR_HOLDS_FLOATS = NR_HOLDS_GREY << 5,
    NR_HOLDS_HDR = NR_HOLDS_GREY << 6, /* PQ and HLG */
    NR_HOLDS_PAGES = NR_HOLDS_GREY << 7,
    NR_HOLDS_ANIMATION = NR_HOLDS_GREY << 8,
    NR_HOLDS_RESOLUTION = NR_HOLDS_GREY << 9,
    NR_HOLDS_RECORD = NR_HOLDS_GREY << 10,
    NR_HOLDS_LOSSLESS = NR_HOLDS_GREY << 11,
};

/* Readers return -ENODATA for a file that is damaged or not whole. */
typedef struct nr_image_codec {
    const char *name, *extensions; /* as ".tif.tiff." */
    unsigned holds;
    bool (*recognises)(nr_mapping file);

    /* Reads the header, and refuses a picture that is too large. */
    int (*open)(nr_image *image, nr_error *error);
    /* Give it the numbers in order. Free the page on failure too. */
    int (*read_page)(nr_image *image, uint32_t number, nr_page *page, nr_error *error);
    void (*close)(nr_image *image);

    /* The file is empty, and open for reading too. The caller checks it for errors. */
    int (*write)(const nr_document *document, FILE *file, nr_error *error);
} nr_image_codec;

extern const nr_image_codec nr_avif_codec, nr_exr_codec, nr_gif_codec, nr_heic_codec, nr_jpeg_codec,
    nr_png_codec, nr_tiff_codec, nr_webp_codec;

struct nr_image {
    const nr_image_codec *codec;
    void *state;     /* the codec's */
    nr_mapping file; /* a copy, since a renderer may write it again meanwhile */

    /* For OpenEXR's pages. Set them before opening it. */
    const char *colour_pass;
    bool keeps_overscan;

    uint32_t page_count; /* with one that cannot be read, where the file breaks off */
    bool is_animation;
    uint32_t plays;
    const char *unread; /* a title for what the file has beside its pages, or NULL */

    /* After nr_image_decode(), the picture as named channels. OpenEXR has them from the start. */
    nr_page page; /* in OpenEXR, without pixels */
    nr_image_channel *channels, interleaved[4];
    size_t channel_count;
    uint32_t view_count;
    nr_window display;
    bool unknown_primaries;
    const char *unusable; /* why some channels are not listed, or NULL */
};

/* By the name's extension, or by the file's first bytes. NULL if there is none. */
const nr_image_codec *nr_codec_for(const char *path);
const nr_image_codec *nr_codec_of(nr_mapping file);

/* Only reads the bytes, unless their header shows too large a picture. Close the image on failure too. */
int nr_image_read(nr_image *image, const char *path, nr_error *error);

/* After nr_image_read(), one or the other. The first is for reading pages, and the second for channels. */
int nr_image_open(nr_image *image, nr_error *error);
int nr_image_decode(nr_image *image, const char *path, nr_error *error);

/* Free the page on failure too. */
int nr_image_read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error);

/* A decoded file again, as its channels now are, and with all else kept. The caller frees the data. */
int nr_image_encode(nr_image *image, const char *record, bool keeps_lossy, nr_mapping *file, nr_error *error);

void nr_image_close(nr_image *image);

/* For a codec's `recognises`. */
bool nr_has_bytes_at(nr_mapping file, size_t offset, const char *bytes, size_t count);
