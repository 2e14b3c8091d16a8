/* What the TIFF reader and writer share. */
#pragma once

#include "clients/images/image.h"

#include <tiffio.h>

/* Readers warn about every private tag, so the record goes in one that pictures of one page have no use for.
 */
#define NR_TIFF_RECORD_TAG TIFFTAG_PAGENAME

/* The tag of each kind of metadata that is a block of bytes, or 0. */
extern const uint32_t nr_tiff_block_tags[NR_METADATA_KINDS];

/* libtiff's last complaint on this thread, which the caller may empty. */
char *nr_tiff_complaint(void);

/* Gives a page the samples of the current directory, in whatever way they are stored. */
int nr_tiff_read_pixels(TIFF *tiff, nr_page *page, nr_error *error);

int nr_tiff_write(const nr_document *document, FILE *file, nr_error *error);

static inline uint16_t nr_tiff_short(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static inline uint32_t nr_tiff_long(TIFF *tiff, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static inline nr_size nr_tiff_size(TIFF *tiff)
{
    return (nr_size){nr_tiff_long(tiff, TIFFTAG_IMAGEWIDTH), nr_tiff_long(tiff, TIFFTAG_IMAGELENGTH)};
}
