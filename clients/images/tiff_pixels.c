/* The many ways in which TIFF stores samples. */
#include "base/util.h"
#include "clients/images/icc.h"
#include "clients/images/tiff_library.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 64 };

/* A strip or a tile. */
typedef struct block {
    nr_rect area;
    uint32_t first, samples; /* which of each pixel's it holds */
    uint32_t bits;
    bool is_index; /* its samples are not to be scaled */
    size_t stride;
    uint8_t *data;
} block;

/* libtiff has put whole bytes in the host's order. Other samples are packed from the top bit down. */
static uint64_t sample_at(const uint8_t *row, size_t index, uint32_t bits)
{
    if (bits % 8 == 0)
        return nr_load_le(row + index * bits / 8, bits / 8);
    uint64_t value = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static void place_block(const nr_plane *to, const block *from)
{
    size_t bytes = nr_sample_bytes(to->type), pixel = nr_pixel_bytes(to);
    uint64_t from_most = (1ULL << from->bits) - 1,
             to_most = from->is_index ? from_most : (1ULL << 8 * bytes) - 1;
    uint32_t width = NR_MIN(from->area.width, to->size.width - from->area.x);
    for (uint32_t y = 0; y < from->area.height && from->area.y + y < to->size.height; y++) {
        uint8_t *row = nr_row_of(to, from->area.y + y) + from->area.x * pixel + from->first * bytes;
        const uint8_t *stored = from->data + y * from->stride;
        if (from->bits == 8 * bytes) {
            nr_copy_rows(row, pixel, stored, from->samples * bytes, from->samples * bytes, width);
            continue;
        }
        for (size_t i = 0; i < (size_t)width * from->samples; i++)
            nr_store_le(row + i / from->samples * pixel + i % from->samples * bytes,
                        (sample_at(stored, i, from->bits) * to_most + from_most / 2) / from_most, bytes);
    }
}

static int read_blocks(TIFF *tiff, const nr_plane *pixels, bool is_index, nr_error *error)
{
    nr_size size = pixels->size;
    bool tiled = TIFFIsTiled(tiff),
         planar = nr_tiff_short(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    block b = {{.width = tiled ? nr_tiff_long(tiff, TIFFTAG_TILEWIDTH) : size.width,
                .height = tiled ? nr_tiff_long(tiff, TIFFTAG_TILELENGTH)
                                : NR_MIN(nr_tiff_long(tiff, TIFFTAG_ROWSPERSTRIP), size.height)},
               0,
               planar ? 1 : pixels->channels,
               nr_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE),
               is_index};
    if (nr_size_check((nr_size){b.area.width, b.area.height}, "tile", error))
        return -EINVAL;
    b.stride = nr_divide_up((size_t)b.area.width * b.samples * b.bits, 8);
    int status = (b.data = calloc(b.area.height, b.stride)) ? 0 : nr_fail_memory(error, "a picture");
    uint32_t number = 0;
    for (; b.first < pixels->channels; b.first += b.samples)
        for (b.area.y = 0; b.area.y < size.height; b.area.y += b.area.height)
            for (b.area.x = 0; !status && b.area.x < size.width; b.area.x += b.area.width) {
                if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                        tiff, number++, b.data, (tmsize_t)(b.stride * b.area.height)) < 0)
                    status = nr_fail(error, -ENODATA, "%s", nr_tiff_complaint());
                place_block(pixels, &b);
            }
    free(b.data);
    return status;
}

static void invert_grey(const nr_plane *pixels)
{
    for (size_t at = 0; at < pixels->stride * pixels->size.height; at += nr_pixel_bytes(pixels))
        for (size_t i = 0; i < nr_sample_bytes(pixels->type); i++)
            nr_row_of(pixels, 0)[at + i] ^= UINT8_MAX;
}

static int apply_palette(TIFF *tiff, nr_page *page, nr_error *error)
{
    nr_page indexed = {page->pixels};
    const nr_plane *from = &indexed.pixels, *to = &page->pixels;
    uint16_t *palette[3];
    if (!TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return nr_fail(error, -ENODATA, "it has no palette");
    page->pixels.data = NULL;
    page->colours = 3;
    int status = nr_page_allocate(page, from->size, from->type, from->channels + 2, error);
    size_t bytes = nr_sample_bytes(from->type);
    for (size_t i = 0; !status && i < nr_size_area(from->size); i++) {
        const uint8_t *in = from->data + i * nr_pixel_bytes(from);
        uint8_t *out = nr_row_of(to, 0) + i * nr_pixel_bytes(to);
        for (size_t c = 0; c < 3; c++)
            nr_store_le(out + c * bytes, palette[c][nr_load_le(in, bytes)] >> (16 - 8 * bytes), bytes);
        memcpy(out + 3 * bytes, in + bytes, nr_pixel_bytes(from) - bytes);
    }
    nr_page_free(&indexed);
    return status;
}

/* libtiff converts the other kinds of colour, to 8 bits. Asked for the file's own orientation, it flips none.
 */
static int read_converted(TIFF *tiff, nr_page *page, nr_error *error)
{
    char reason[1024];
    if (!TIFFRGBAImageOK(tiff, reason))
        return nr_fail(error, -EINVAL, "%.200s", reason);
    nr_page rgba = {0};
    nr_size size = nr_tiff_size(tiff);
    page->colours = 3;
    int status = nr_page_allocate(&rgba, size, NR_U8, 4, error);
    if (!status &&
        !TIFFReadRGBAImageOriented(tiff, size.width, size.height, (uint32_t *)(void *)rgba.pixels.data,
                                   nr_tiff_short(tiff, TIFFTAG_ORIENTATION), true))
        status = nr_fail(error, -ENODATA, "%s", nr_tiff_complaint());
    if (!status && !(status = nr_page_allocate(page, size, NR_U8, 3, error)))
        nr_copy_rows(nr_row_of(&page->pixels, 0), 3, rgba.pixels.data, 4, 3, nr_size_area(size));
    nr_page_free(&rgba);
    return status;
}

/* 0 for colours that libtiff must convert. */
static uint32_t count_colours(TIFF *tiff, uint16_t photometric)
{
    uint16_t compression = nr_tiff_short(tiff, TIFFTAG_COMPRESSION);
    if (compression == COMPRESSION_OJPEG && nr_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL) > 1)
        return 0;
    switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
        return 1;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return nr_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3 ? 3 : 1;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_SEPARATED:
        return 4;
    case PHOTOMETRIC_YCBCR:
        return nr_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL) == 1;
    default:
        return 0;
    }
}

int nr_tiff_read_pixels(TIFF *tiff, nr_page *page, nr_error *error)
{
    uint16_t photometric = nr_tiff_short(tiff, TIFFTAG_PHOTOMETRIC),
             kind = nr_tiff_short(tiff, TIFFTAG_SAMPLEFORMAT);
    uint32_t bits = nr_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE),
             samples = nr_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL);
    if (!TIFFIsCODECConfigured(nr_tiff_short(tiff, TIFFTAG_COMPRESSION)))
        return nr_fail(error, -EINVAL, "libtiff does not know its compression, number %u",
                       nr_tiff_short(tiff, TIFFTAG_COMPRESSION));
    if (!(page->colours = count_colours(tiff, photometric)))
        return read_converted(tiff, page, error);
    bool is_index = photometric == PHOTOMETRIC_PALETTE;
    bool floats = kind == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32) &&
                  (photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB);
    if (!floats &&
        ((kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_VOID) || bits < 1 || bits > (is_index ? 16 : 32)))
        return nr_fail(error, -EINVAL, "its %u-bit samples are neither unsigned nor floats of 16 or 32 bits",
                       bits);
    if (samples < page->colours || samples > MOST_SAMPLES)
        return nr_fail(error, -EINVAL, "it has %u samples a pixel, for %u colours", samples, page->colours);
    nr_sample_type type = floats ? (bits == 16 ? NR_F16 : NR_F32) : (bits <= 8 ? NR_U8 : NR_U16);
    int status = nr_page_allocate(page, nr_tiff_size(tiff), type, samples, error);
    if (status || (status = read_blocks(tiff, &page->pixels, is_index, error)))
        return status;
    if (photometric == PHOTOMETRIC_MINISWHITE)
        invert_grey(&page->pixels);
    if (page->colours == 3 && photometric != PHOTOMETRIC_RGB)
        return nr_lab_to_srgb(&page->pixels, photometric == PHOTOMETRIC_CIELAB, error);
    return is_index ? apply_palette(tiff, page, error) : 0;
}
