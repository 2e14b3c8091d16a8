/* One picture of a file, which is a still, a page, a view or a frame, with what the file says of it. */
#pragma once

#include "base/file.h"
#include "base/picture.h"

/* Blocks that are carried over unread, as far as possible. */
typedef enum nr_metadata_kind {
    NR_ICC,
    NR_EXIF, /* from its TIFF header on */
    NR_XMP,
    NR_PHOTOSHOP, /* image resources, which hold IPTC data in a JPEG */
    NR_IPTC,
    NR_COMMENT,
    NR_JPEG_SEGMENTS, /* the others, with their markers */
    NR_PNG_HINTS,     /* chunks that only help to show the samples */
    NR_PNG_CHUNKS,    /* the others */
    NR_METADATA_KINDS
} nr_metadata_kind;

/* For messages. NULL where the loss would be none. */
extern const char *const nr_metadata_titles[NR_METADATA_KINDS];

/* In seconds. */
typedef struct nr_delay {
    uint32_t numerator, denominator;
} nr_delay;

/* Start from zeros. */
typedef struct nr_page {
    nr_plane pixels;  /* the colours, then any alpha, and then any further samples */
    uint32_t colours; /* 1 or 3 */
    bool has_alpha, premultiplied;
    nr_transfer transfer;
    nr_primaries primaries;
    int orientation; /* as in EXIF, or 0 */
    nr_delay delay;
    double dpi[2]; /* or zeros */
    uint16_t tiff_compression;
    nr_mapping metadata[NR_METADATA_KINDS];
    nr_mapping record; /* how nr-client batch made it */
} nr_page;

/* Gives it packed, zeroed pixels, unless their size is outside the limits. */
int nr_page_allocate(nr_page *page, nr_size size, nr_sample_type type, uint32_t channels, nr_error *error);

static inline uint8_t *nr_row_of(const nr_plane *pixels, uint32_t y)
{
    return (uint8_t *)pixels->data + y * pixels->stride;
}

static inline size_t nr_pixel_bytes(const nr_plane *pixels)
{
    return pixels->channels * nr_sample_bytes(pixels->type);
}

/* Adds bytes to a block, and a zero after them that is not counted. */
int nr_block_append(nr_mapping *block, const void *data, size_t bytes, nr_error *error);
void nr_block_free(nr_mapping *block);

void nr_page_free_pixels(nr_page *page);
void nr_page_free(nr_page *page);
