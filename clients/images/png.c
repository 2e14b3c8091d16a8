/* PNG, through libpng. Chunks beside the pixels are carried over unread. */
#include "base/util.h"
#include "clients/images/image.h"

#include <png.h>
#include <stdlib.h>

enum { QUICK_COMPRESSION = 3 };

typedef struct document {
    png_structp reader;
    png_infop info;
    size_t position;
    bool expanded; /* from a palette, a colour key or fewer than 8 bits */
    nr_plane layout;
    uint8_t *pixels;
    char *record;
    nr_image_channel channels[4];
} document;

static void fail(png_structp png, const char *message)
{
    nr_error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

static void ignore(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void read_bytes(png_structp png, uint8_t *to, size_t bytes)
{
    const nr_image *image = png_get_io_ptr(png);
    document *d = image->state;
    if (bytes > image->file.bytes - d->position)
        png_error(png, "it ends early");
    memcpy(to, image->file.data + d->position, bytes);
    d->position += bytes;
}

static bool is_chunk(const png_unknown_chunk *chunk, const char *name)
{
    return memcmp(chunk->name, name, 4) == 0;
}

static bool is_record(const png_unknown_chunk *chunk)
{
    return is_chunk(chunk, "tEXt") && chunk->size >= sizeof NR_RECORD_NAME &&
           memcmp(chunk->data, NR_RECORD_NAME, sizeof NR_RECORD_NAME) == 0;
}

/* The codes are those of ITU-T H.273. */
static void take_colour_codes(nr_image *image, const uint8_t codes[2])
{
    image->primaries = codes[0] == 9 ? NR_PRIMARIES_BT2020 : codes[0] == 12 ? NR_PRIMARIES_P3 : 0;
    image->transfer = codes[1] == 8 ? NR_LINEAR : codes[1] == 16 ? NR_PQ : codes[1] == 18 ? NR_HLG : NR_SDR;
}

static void read_chunks(nr_image *image, document *d)
{
    png_unknown_chunk *chunks;
    for (int i = png_get_unknown_chunks(d->reader, d->info, &chunks); i-- > 0;) {
        if (is_record(&chunks[i]) && !d->record)
            image->record = d->record = strndup((char *)chunks[i].data + sizeof NR_RECORD_NAME,
                                                chunks[i].size - sizeof NR_RECORD_NAME);
        if (is_chunk(&chunks[i], "cICP") && chunks[i].size >= 2)
            take_colour_codes(image, chunks[i].data);
    }
}

static int read_document(nr_image *image, document *d, nr_error *error)
{
    png_structp png = d->reader;
    png_set_read_fn(png, image, read_bytes);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, NULL, -1);
    /* By default libpng drops chunks over 8 MB, and all after the thousandth. */
    png_set_chunk_malloc_max(png, image->file.bytes);
    png_set_chunk_cache_max(png, 0);
    png_read_info(png, d->info);
    nr_size size = {png_get_image_width(png, d->info), png_get_image_height(png, d->info)};
    if (nr_size_check(size, "picture", error))
        return -EINVAL;
    d->expanded = png_get_color_type(png, d->info) == PNG_COLOR_TYPE_PALETTE ||
                  png_get_bit_depth(png, d->info) < 8 || png_get_valid(png, d->info, PNG_INFO_tRNS);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, d->info);
    d->layout = (nr_plane){.type = png_get_bit_depth(png, d->info) > 8 ? NR_U16 : NR_U8,
                           .channels = png_get_channels(png, d->info),
                           .size = size,
                           .stride = png_get_rowbytes(png, d->info)};
    d->pixels = png_calloc(png, d->layout.stride * size.height);
    while (passes-- > 0)
        for (uint32_t y = 0; y < size.height; y++)
            png_read_row(png, d->pixels + y * d->layout.stride, NULL);
    png_read_end(png, d->info);
    read_chunks(image, d);
    nr_image_interleave(image, d->channels, d->layout, d->pixels, d->layout.channels);
    return 0;
}

static int open_png(nr_image *image, nr_error *error)
{
    document *d = image->state = calloc(1, sizeof *d);
    if (!d || !(d->reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, fail, ignore)) ||
        !(d->info = png_create_info_struct(d->reader)))
        return nr_fail_memory(error, "a frame");
    if (setjmp(png_jmpbuf(d->reader)))
        return -ENODATA;
    return read_document(image, d, error);
}

static bool describes_stored_samples(const png_unknown_chunk *chunk)
{
    return is_chunk(chunk, "bKGD") || is_chunk(chunk, "hIST") || is_chunk(chunk, "sBIT");
}

static void write_document(const document *d, png_structp png, png_infop info, const char *record)
{
    const nr_plane *layout = &d->layout;
    png_set_IHDR(png, info, layout->size.width, layout->size.height, 8 * (int)nr_sample_bytes(layout->type),
                 png_get_color_type(d->reader, d->info), PNG_INTERLACE_NONE, 0, 0);
    png_set_compression_level(png, QUICK_COMPRESSION);
    png_set_text(png, info, &(png_text){PNG_TEXT_COMPRESSION_NONE, NR_RECORD_NAME, (char *)record}, 1);
    png_write_info(png, info);
    png_unknown_chunk *chunks;
    for (int i = 0, count = png_get_unknown_chunks(d->reader, d->info, &chunks); i < count; i++)
        if (!is_record(&chunks[i]) && !(d->expanded && describes_stored_samples(&chunks[i])))
            png_write_chunk(png, chunks[i].name, chunks[i].data, chunks[i].size);
    png_set_swap(png);
    for (uint32_t y = 0; y < layout->size.height; y++)
        png_write_row(png, d->pixels + y * layout->stride);
    png_write_end(png, NULL);
}

static int write_to(FILE *stream, const document *d, png_structp png, png_infop info, const char *record)
{
    if (setjmp(png_jmpbuf(png)))
        return -EIO;
    png_init_io(png, stream);
    write_document(d, png, info, record);
    return 0;
}

static int encode(nr_image *image, int part, const char *record, bool lossy, nr_mapping *file,
                  nr_error *error)
{
    (void)part, (void)lossy;
    char *data = NULL;
    FILE *stream = open_memstream(&data, &file->bytes);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, fail, ignore);
    png_infop info = png_create_info_struct(png);
    int status =
        stream && info ? write_to(stream, image->state, png, info, record) : nr_fail_memory(error, "a frame");
    png_destroy_write_struct(&png, &info);
    if (stream && fclose(stream) != 0)
        status = nr_fail_memory(error, "a frame");
    file->data = (uint8_t *)data;
    return status;
}

static void close_png(nr_image *image)
{
    document *d = image->state;
    png_free(d->reader, d->pixels);
    png_destroy_read_struct(&d->reader, &d->info, NULL);
    free(d->record);
    free(d);
}

const nr_image_codec nr_png_codec = {"PNG", ".png.", open_png, NULL, encode, close_png};
