/* TIFF, through libtiff, which reads and writes files in memory here. */
#include "base/util.h"
#include "clients/images/image.h"
#include "media/descriptor.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>

/* Readers warn about every private tag, so the record goes in one that pictures of one page have no use for.
 */
#define RECORD_TAG TIFFTAG_PAGENAME

enum { MOST_SAMPLES = 64 };

typedef struct document {
    TIFF *reader;
    nr_plane layout;
    uint8_t *pixels;
    nr_image_channel channels[4];
} document;

static _Thread_local nr_error last_error;

static void note_error(const char *module, const char *format, va_list arguments)
{
    (void)module;
    char text[sizeof last_error.message];
    vsnprintf(text, sizeof text, format, arguments);
    nr_error_set(&last_error, "%s", text);
}

__attribute__((constructor)) static void silence_libtiff(void)
{
    TIFFSetErrorHandler(note_error);
    TIFFSetWarningHandler(NULL);
}

static uint16_t short_tag(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static int find_layout(TIFF *tiff, nr_plane *layout, uint32_t colours, nr_error *error)
{
    uint16_t bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE), kind = short_tag(tiff, TIFFTAG_SAMPLEFORMAT);
    bool floats = kind == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32);
    *layout = (nr_plane){.type = floats ? (bits == 16 ? NR_F16 : NR_F32) : (bits == 8 ? NR_U8 : NR_U16),
                         .channels = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL),
                         .size = {long_tag(tiff, TIFFTAG_IMAGEWIDTH), long_tag(tiff, TIFFTAG_IMAGELENGTH)}};
    layout->stride = nr_sample_bytes(layout->type) * layout->channels * layout->size.width;
    if (!colours || layout->channels < colours || layout->channels > MOST_SAMPLES ||
        !(floats || (kind == SAMPLEFORMAT_UINT && (bits == 8 || bits == 16))) || !TIFFLastDirectory(tiff))
        return nr_fail(error, -EINVAL, "a TIFF must be one page of RGB or grey, in 8 or 16 bits or floats");
    return nr_size_check(layout->size, "picture", error);
}

/* Puts a strip or a tile, which is `block` and holds `samples` of each pixel from `first` on, in its place.
 */
static void place_block(document *d, const uint8_t *from, nr_rect block, uint32_t first, uint32_t samples)
{
    const nr_plane *layout = &d->layout;
    size_t bytes = nr_sample_bytes(layout->type), pixel = bytes * layout->channels;
    uint32_t width = NR_MIN(block.width, layout->size.width - block.x);
    for (uint32_t y = 0; y < block.height && block.y + y < layout->size.height; y++) {
        uint8_t *row = d->pixels + (block.y + y) * layout->stride + block.x * pixel + first * bytes;
        for (uint32_t x = 0; x < width; x++)
            memcpy(row + x * pixel, from + ((size_t)y * block.width + x) * samples * bytes, samples * bytes);
    }
}

static int read_pixels(document *d, nr_error *error)
{
    TIFF *tiff = d->reader;
    nr_size size = d->layout.size;
    bool tiled = TIFFIsTiled(tiff);
    nr_rect block = {.width = tiled ? long_tag(tiff, TIFFTAG_TILEWIDTH) : size.width,
                     .height = tiled ? long_tag(tiff, TIFFTAG_TILELENGTH)
                                     : NR_MIN(long_tag(tiff, TIFFTAG_ROWSPERSTRIP), size.height)};
    if (nr_size_check((nr_size){block.width, block.height}, "tile", error))
        return -EINVAL;
    uint32_t samples =
        short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : d->layout.channels;
    size_t room = nr_sample_bytes(d->layout.type) * samples * block.width * block.height;
    uint8_t *buffer = calloc(1, room);
    d->pixels = malloc(d->layout.stride * size.height);
    int status = buffer && d->pixels ? 0 : nr_fail_memory(error, "a frame");
    uint32_t number = 0;
    for (uint32_t first = 0; first < d->layout.channels; first += samples)
        for (block.y = 0; block.y < size.height; block.y += block.height)
            for (block.x = 0; !status && block.x < size.width; block.x += block.width) {
                if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number++, buffer,
                                                                         (tmsize_t)room) < 0)
                    status = nr_fail(error, -ENODATA, "%s", last_error.message);
                place_block(d, buffer, block, first, samples);
            }
    free(buffer);
    return status;
}

static int open_tiff(nr_image *image, nr_error *error)
{
    document *d = image->state = calloc(1, sizeof *d);
    int fd = d ? memfd_create("frame", MFD_CLOEXEC) : -1;
    bool copied = fd >= 0 && nr_write_all(fd, image->file.data, image->file.bytes) == 0;
    if (!copied || lseek(fd, 0, SEEK_SET) < 0 || !(d->reader = TIFFFdOpen(fd, "frame", "r"))) {
        if (fd >= 0)
            close(fd);
        return copied ? nr_fail(error, -ENODATA, "%s", last_error.message) : nr_fail_memory(error, "a frame");
    }
    uint16_t photometric = short_tag(d->reader, TIFFTAG_PHOTOMETRIC), extra_count = 0, *extras = NULL;
    uint32_t colours = photometric == PHOTOMETRIC_RGB ? 3 : photometric == PHOTOMETRIC_MINISBLACK;
    int status = find_layout(d->reader, &d->layout, colours, error);
    if (status || (status = read_pixels(d, error)))
        return status;
    TIFFGetField(d->reader, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    bool has_alpha = d->layout.channels > colours && extra_count && extras[0] != EXTRASAMPLE_UNSPECIFIED;
    image->premultiplied = has_alpha && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    image->transfer = d->layout.type >= NR_F16 ? NR_LINEAR : NR_SDR;
    TIFFGetField(d->reader, RECORD_TAG, &image->record);
    nr_image_interleave(image, d->channels, d->layout, d->pixels, colours + has_alpha);
    return 0;
}

static void copy_tags(TIFF *to, TIFF *from)
{
    static const uint32_t shorts[] = {TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_SAMPLEFORMAT,
                                      TIFFTAG_PHOTOMETRIC,   TIFFTAG_ORIENTATION,     TIFFTAG_RESOLUTIONUNIT},
                          longs[] = {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_PIXAR_IMAGEFULLWIDTH,
                                     TIFFTAG_PIXAR_IMAGEFULLLENGTH},
                          floats[] = {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_XPOSITION,
                                      TIFFTAG_YPOSITION},
                          texts[] = {TIFFTAG_ARTIST,       TIFFTAG_COPYRIGHT,    TIFFTAG_DATETIME,
                                     TIFFTAG_DOCUMENTNAME, TIFFTAG_HOSTCOMPUTER, TIFFTAG_IMAGEDESCRIPTION,
                                     TIFFTAG_MAKE,         TIFFTAG_MODEL,        TIFFTAG_SOFTWARE},
                          blobs[] = {TIFFTAG_ICCPROFILE, TIFFTAG_XMLPACKET, TIFFTAG_PHOTOSHOP};
    uint16_t small;
    uint32_t large;
    float number;
    void *data;
    for (size_t i = 0; i < NR_COUNT(shorts); i++)
        if (TIFFGetField(from, shorts[i], &small))
            TIFFSetField(to, shorts[i], small);
    for (size_t i = 0; i < NR_COUNT(longs); i++)
        if (TIFFGetField(from, longs[i], &large))
            TIFFSetField(to, longs[i], large);
    for (size_t i = 0; i < NR_COUNT(floats); i++)
        if (TIFFGetField(from, floats[i], &number))
            TIFFSetField(to, floats[i], (double)number);
    for (size_t i = 0; i < NR_COUNT(texts); i++)
        if (TIFFGetField(from, texts[i], &data))
            TIFFSetField(to, texts[i], data);
    for (size_t i = 0; i < NR_COUNT(blobs); i++)
        if (TIFFGetField(from, blobs[i], &large, &data))
            TIFFSetField(to, blobs[i], large, data);
    if (TIFFGetField(from, TIFFTAG_EXTRASAMPLES, &small, &data))
        TIFFSetField(to, TIFFTAG_EXTRASAMPLES, small, data);
}

static bool write_document(TIFF *to, const document *d, const char *record)
{
    uint16_t compression = short_tag(d->reader, TIFFTAG_COMPRESSION);
    bool keeps = compression == COMPRESSION_NONE || compression == COMPRESSION_LZW ||
                 compression == COMPRESSION_PACKBITS || compression == COMPRESSION_ZSTD;
    copy_tags(to, d->reader);
    TIFFSetField(to, RECORD_TAG, record);
    TIFFSetField(to, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(to, TIFFTAG_COMPRESSION, keeps ? compression : COMPRESSION_ADOBE_DEFLATE);
    if (compression != COMPRESSION_NONE && compression != COMPRESSION_PACKBITS)
        TIFFSetField(to, TIFFTAG_PREDICTOR, d->layout.type >= NR_F16 ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL);
    TIFFSetField(to, TIFFTAG_ROWSPERSTRIP, 32);
    for (uint32_t y = 0; y < d->layout.size.height; y++)
        if (TIFFWriteScanline(to, d->pixels + y * d->layout.stride, y, 0) < 0)
            return false;
    return TIFFFlush(to);
}

static int encode(nr_image *image, int part, const char *record, bool lossy, nr_mapping *file,
                  nr_error *error)
{
    (void)part, (void)lossy;
    int fd = memfd_create("frame", MFD_CLOEXEC);
    TIFF *writer = fd < 0 ? NULL : TIFFFdOpen(fd, "frame", "w");
    int status = writer && write_document(writer, image->state, record)
                     ? nr_read_descriptor_whole(fd, "a frame", file, error)
                     : nr_fail(error, -EIO, "%s", last_error.message);
    if (writer)
        TIFFClose(writer);
    else if (fd >= 0)
        close(fd);
    return status;
}

static void close_tiff(nr_image *image)
{
    document *d = image->state;
    if (d->reader)
        TIFFClose(d->reader);
    free(d->pixels);
    free(d);
}

const nr_image_codec nr_tiff_codec = {"TIFF", ".tif.tiff.", open_tiff, NULL, encode, close_tiff};
