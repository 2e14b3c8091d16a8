/* Writes TIFF, through libtiff. */
#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/tiff_library.h"

#include <stdlib.h>
#include <unistd.h>

/* Of pixels before compression. Beyond it, offsets may need more than 32 bits. */
#define MOST_CLASSIC_BYTES 3.5e9

enum { RATING = 18246, FIRST_WINDOWS_TEXT = 40091, ROWS_PER_STRIP = 32, HEADER_BYTES = 8 };

/* libtiff knows none of these. */
static void add_windows_fields(TIFF *tiff)
{
    static TIFFFieldInfo fields[] = {
        {RATING, 1, 1, TIFF_SHORT, FIELD_CUSTOM, true, false, "Rating"},
        {FIRST_WINDOWS_TEXT, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, true, true, "XPTitle"},
        {FIRST_WINDOWS_TEXT + 1, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, true, true,
         "XPComment"},
        {FIRST_WINDOWS_TEXT + 2, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, true, true,
         "XPAuthor"},
        {FIRST_WINDOWS_TEXT + 3, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, true, true,
         "XPKeywords"},
        {FIRST_WINDOWS_TEXT + 4, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, true, true,
         "XPSubject"},
    };
    TIFFMergeFieldInfo(tiff, fields, NR_COUNT(fields));
}

static void set_descriptive_tag(TIFF *tiff, nr_mapping exif, uint16_t tag)
{
    uint64_t first = nr_tiff_first_directory(exif);
    const TIFFField *field = TIFFFindField(tiff, tag, TIFF_ANY);
    nr_tiff_entry entry;
    if (!field || !nr_tiff_find(exif, first, tag, &entry))
        return;
    double number = nr_tiff_number(exif, first, tag);
    char *text = strndup((char *)entry.value.data, entry.value.bytes);
    if (TIFFFieldDataType(field) == TIFF_BYTE)
        TIFFSetField(tiff, tag, (uint32_t)entry.value.bytes, entry.value.data);
    else if (TIFFFieldDataType(field) == TIFF_RATIONAL)
        TIFFSetField(tiff, tag, number);
    else if (TIFFFieldDataType(field) != TIFF_ASCII)
        TIFFSetField(tiff, tag, (uint32_t)NR_MIN(number, UINT32_MAX));
    else if (text)
        TIFFSetField(tiff, tag, text);
    free(text);
}

/* The EXIF data lies whole at the start of the file, where its offsets, and those in the maker's notes, hold.
 */
static void place_exif(TIFF *tiff, nr_mapping exif)
{
    const uint16_t directories[] = {NR_EXIF_DIRECTORY, NR_GPS_DIRECTORY};
    bool is_placed = false;
    for (size_t i = 0; i < NR_COUNT(directories); i++) {
        double offset = nr_tiff_number(exif, nr_tiff_first_directory(exif), directories[i]);
        if (offset < HEADER_BYTES || offset >= (double)exif.bytes)
            continue;
        is_placed = is_placed || pwrite(TIFFFileno(tiff), exif.data + HEADER_BYTES, exif.bytes - HEADER_BYTES,
                                        HEADER_BYTES) > 0;
        TIFFSetField(tiff, directories[i], (uint64_t)offset);
    }
}

static void set_metadata(TIFF *tiff, const nr_page *page)
{
    add_windows_fields(tiff);
    for (const uint16_t *tag = nr_descriptive_tags; *tag; tag++)
        set_descriptive_tag(tiff, page->metadata[NR_EXIF], *tag);
    for (int kind = 0; kind < NR_METADATA_KINDS; kind++) {
        nr_mapping block = page->metadata[kind];
        const TIFFField *field = block.bytes ? TIFFFindField(tiff, nr_tiff_block_tags[kind], TIFF_ANY) : NULL;
        if (field)
            TIFFSetField(tiff, nr_tiff_block_tags[kind],
                         (uint32_t)(block.bytes / (size_t)TIFFDataWidth(TIFFFieldDataType(field))),
                         block.data);
    }
    if (page->record.data)
        TIFFSetField(tiff, NR_TIFF_RECORD_TAG, page->record.data);
    if (page->orientation > 1)
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, page->orientation);
    if (page->dpi[0] > 0 && page->dpi[1] > 0) {
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, page->dpi[0]);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, page->dpi[1]);
    }
}

static void set_layout(TIFF *tiff, const nr_page *page)
{
    const nr_plane *pixels = &page->pixels;
    uint16_t extras[UINT8_MAX] = {0}, compression = page->tiff_compression;
    bool floats = pixels->type >= NR_F16;
    if (compression != COMPRESSION_NONE && compression != COMPRESSION_LZW &&
        compression != COMPRESSION_PACKBITS && compression != COMPRESSION_ZSTD)
        compression = COMPRESSION_ADOBE_DEFLATE;
    if (page->has_alpha)
        extras[0] = page->premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, pixels->size.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, pixels->size.height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)nr_sample_bytes(pixels->type));
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, pixels->channels);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, floats ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, page->colours == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    if (pixels->channels > page->colours)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, pixels->channels - page->colours, extras);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, compression);
    if (compression != COMPRESSION_NONE && compression != COMPRESSION_PACKBITS)
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, floats ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, ROWS_PER_STRIP);
}

/* libtiff changes the rows that it is given. */
static bool write_page(TIFF *tiff, const nr_page *page)
{
    const nr_plane *pixels = &page->pixels;
    set_layout(tiff, page);
    set_metadata(tiff, page);
    size_t bytes = nr_pixel_bytes(pixels) * pixels->size.width;
    uint8_t *row = malloc(bytes);
    bool is_written = row != NULL;
    for (uint32_t y = 0; is_written && y < pixels->size.height; y++)
        is_written = TIFFWriteScanline(tiff, memcpy(row, nr_row_of(pixels, y), bytes), y, 0) >= 0;
    free(row);
    return is_written && TIFFWriteDirectory(tiff);
}

static TIFF *start_file(const nr_document *document, const nr_page *first, FILE *file)
{
    nr_mapping exif = first->metadata[NR_EXIF];
    bool is_big =
        (double)first->pixels.stride * first->pixels.size.height * document->page_count > MOST_CLASSIC_BYTES;
    TIFF *tiff = TIFFFdOpen(fileno(file), "the file",
                            is_big                             ? "w8"
                            : exif.data && exif.data[0] == 'M' ? "wb"
                                                               : "wl");
    if (tiff && !is_big)
        place_exif(tiff, exif);
    return tiff;
}

int nr_tiff_write(const nr_document *document, FILE *file, nr_error *error)
{
    TIFF *tiff = NULL;
    int status = 0;
    for (uint32_t i = 0; !status && i < document->page_count; i++) {
        const nr_page *page;
        if ((status = document->next_page(document->context, &page, error)))
            break;
        errno = 0;
        if (!(tiff = tiff ? tiff : start_file(document, page, file)) || !write_page(tiff, page))
            status = errno ? nr_fail(error, -errno, "%s", strerror(errno))
                           : nr_fail(error, -EIO, "%s", nr_tiff_complaint());
    }
    if (tiff)
        TIFFCleanup(tiff);
    return status;
}
