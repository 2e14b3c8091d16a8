/* PNG and APNG. libpng codes the pixels, to which each frame of an animation is a file of its own. */
#include "base/util.h"
#include "clients/images/canvas.h"
#include "clients/images/image.h"
#include "clients/images/png_chunks.h"

#include <png.h>
#include <stdlib.h>

enum { QUICK_COMPRESSION = 3, USUAL_COMPRESSION = 6, HEADER_BYTES = 13, CONTROL_BYTES = 26 };

typedef struct reader {
    nr_mapping chunks, rest; /* all, and from the next frame on */
    nr_png_chunk header, palette, transparency;
    nr_page canvas;
    uint32_t sequence; /* the number that the next of the animation's chunks must have */
} reader;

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
    nr_mapping *rest = png_get_io_ptr(png);
    if (bytes > rest->bytes)
        png_error(png, "it ends early");
    memcpy(to, rest->data, bytes);
    *rest = (nr_mapping){rest->data + bytes, rest->bytes - bytes};
}

static int read_pixels(png_structp png, png_infop info, nr_page *page, nr_error *error)
{
    if (setjmp(png_jmpbuf(png)))
        return -ENODATA;
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_chunk_malloc_max(png, 0);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    nr_size size = {png_get_image_width(png, info), png_get_image_height(png, info)};
    int status = nr_page_allocate(page, size, png_get_bit_depth(png, info) > 8 ? NR_U16 : NR_U8,
                                  png_get_channels(png, info), error);
    if (status)
        return status;
    for (uint32_t row = 0; row < (uint32_t)passes * size.height; row++)
        png_read_row(png, nr_row_of(&page->pixels, row % size.height), NULL);
    png_read_end(png, NULL);
    return 0;
}

static int decode(nr_mapping file, nr_page *page, nr_error *error)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, fail, ignore);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &file, read_bytes);
    int status = info ? read_pixels(png, info, page, error) : nr_fail_memory(error, "a picture");
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static nr_size size_at(const uint8_t *bytes)
{
    return (nr_size){nr_load_be(bytes, 4), nr_load_be(bytes + 4, 4)};
}

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, NR_PNG_SIGNATURE, NR_PNG_SIGNATURE_BYTES);
}

static int open_png(nr_image *image, nr_error *error)
{
    reader *r = image->state = calloc(1, sizeof *r);
    if (!r)
        return nr_fail_memory(error, "a picture");
    nr_mapping rest = r->rest = r->chunks =
        (nr_mapping){image->file.data + NR_PNG_SIGNATURE_BYTES, image->file.bytes - NR_PNG_SIGNATURE_BYTES};
    if (!nr_png_next_chunk(&rest, &r->header) || !nr_png_chunk_is(&r->header, "IHDR") ||
        r->header.data.bytes != HEADER_BYTES)
        return nr_fail(error, -ENODATA, "it has no header");
    for (nr_png_chunk chunk; nr_png_next_chunk(&rest, &chunk) && !nr_png_chunk_is(&chunk, "IDAT");) {
        if (nr_png_chunk_is(&chunk, "PLTE"))
            r->palette = chunk;
        if (nr_png_chunk_is(&chunk, "tRNS"))
            r->transparency = chunk;
        if (nr_png_chunk_is(&chunk, "acTL") && chunk.data.bytes == 8 && nr_load_be(chunk.data.data, 4) > 0) {
            image->is_animation = true;
            image->page_count = nr_load_be(chunk.data.data, 4);
            image->plays = nr_load_be(chunk.data.data + 4, 4);
        }
    }
    return nr_size_check(size_at(r->header.data.data), "picture", error);
}

static bool is_in_turn(reader *r, const nr_png_chunk *chunk)
{
    return chunk->data.bytes >= 4 && nr_load_be(chunk->data.data, 4) == r->sequence++;
}

/* Writes the next frame as a file, and returns whether all of it is there. */
static bool extract_frame(reader *r, const uint8_t *control, FILE *to)
{
    const nr_mapping none = {0};
    fputs(NR_PNG_SIGNATURE, to);
    nr_png_put_chunk(to, "IHDR", (nr_mapping){(uint8_t *)control + 4, 8},
                     (nr_mapping){r->header.data.data + 8, HEADER_BYTES - 8});
    if (r->palette.data.data)
        nr_png_put_chunk(to, "PLTE", none, r->palette.data);
    if (r->transparency.data.data)
        nr_png_put_chunk(to, "tRNS", none, r->transparency.data);
    nr_png_chunk chunk;
    for (nr_mapping rest = r->rest; nr_png_next_chunk(&rest, &chunk); r->rest = rest) {
        if (nr_png_chunk_is(&chunk, "fcTL") || nr_png_chunk_is(&chunk, "IEND"))
            break;
        size_t skipped = nr_png_chunk_is(&chunk, "fdAT") ? 4 : 0;
        if (!skipped && !nr_png_chunk_is(&chunk, "IDAT"))
            continue;
        if ((skipped && !is_in_turn(r, &chunk)) || !nr_png_chunk_is_sound(&chunk))
            return false;
        nr_png_put_chunk(to, "IDAT", none,
                         (nr_mapping){chunk.data.data + skipped, chunk.data.bytes - skipped});
    }
    nr_png_put_chunk(to, "IEND", none, none);
    return true;
}

static int decode_frame(reader *r, const uint8_t *control, nr_page *frame, nr_error *error)
{
    char *data = NULL;
    size_t bytes = 0;
    FILE *file = open_memstream(&data, &bytes);
    bool is_whole = file && extract_frame(r, control, file);
    int status = !file || fclose(file) ? nr_fail_memory(error, "a picture")
                 : !is_whole           ? nr_fail(error, -ENODATA, "a frame is damaged")
                                       : decode((nr_mapping){(uint8_t *)data, bytes}, frame, error);
    free(data);
    return status;
}

static int read_frame(reader *r, nr_page *page, nr_error *error)
{
    nr_png_chunk chunk = {0};
    while (!nr_png_chunk_is(&chunk, "fcTL"))
        if (!nr_png_next_chunk(&r->rest, &chunk))
            return nr_fail(error, -ENODATA, "it ends early");
    const uint8_t *control = chunk.data.data;
    if (chunk.data.bytes != CONTROL_BYTES || !is_in_turn(r, &chunk) || !nr_png_chunk_is_sound(&chunk) ||
        control[24] > NR_DISPOSE_RESTORE)
        return nr_fail(error, -ENODATA, "a frame is damaged");
    page->delay = (nr_delay){nr_load_be(control + 20, 2), nr_load_be(control + 22, 2)};
    page->delay.denominator = page->delay.denominator ? page->delay.denominator : 100;
    nr_page frame = {0};
    int status = decode_frame(r, control, &frame, error);
    if (!status && !r->canvas.pixels.data)
        status = nr_page_allocate(&r->canvas, size_at(r->header.data.data), frame.pixels.type,
                                  frame.pixels.channels, error);
    nr_size corner = size_at(control + 12);
    if (!status)
        status = nr_canvas_draw(
            &r->canvas,
            &(nr_canvas_frame){frame.pixels, corner.width, corner.height, control[25], control[24]}, page,
            error);
    nr_page_free(&frame);
    return status;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    reader *r = image->state;
    int status = image->is_animation ? read_frame(r, page, error) : decode(image->file, page, error);
    page->has_alpha = page->pixels.channels % 2 == 0;
    page->colours = page->pixels.channels - page->has_alpha;
    const uint8_t bits = r->header.data.data[8], kind = r->header.data.data[9];
    bool is_expanded = kind == PNG_COLOR_TYPE_PALETTE || bits < 8 || r->transparency.data.data;
    return status || number > 0 ? status : nr_png_read_metadata(r->chunks, is_expanded, page, error);
}

static void close_png(nr_image *image)
{
    reader *r = image->state;
    nr_page_free(&r->canvas);
    free(r);
}

static int write_pixels(png_structp png, png_infop info, const nr_page *page, int level, FILE *file)
{
    const nr_plane *pixels = &page->pixels;
    if (setjmp(png_jmpbuf(png)))
        return -EIO;
    png_init_io(png, file);
    png_set_IHDR(png, info, pixels->size.width, pixels->size.height, 8 * (int)nr_sample_bytes(pixels->type),
                 (page->colours == 3 ? PNG_COLOR_MASK_COLOR : 0) |
                     (page->has_alpha ? PNG_COLOR_MASK_ALPHA : 0),
                 PNG_INTERLACE_NONE, 0, 0);
    png_set_compression_level(png, level);
    png_write_info(png, info);
    png_set_swap(png);
    for (uint32_t y = 0; y < pixels->size.height; y++)
        png_write_row(png, nr_row_of(pixels, y));
    png_write_end(png, NULL);
    return 0;
}

/* The caller frees the data. */
static int encode(const nr_page *page, int level, nr_mapping *coded, nr_error *error)
{
    char *data = NULL;
    FILE *stream = open_memstream(&data, &coded->bytes);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, fail, ignore);
    png_infop info = png_create_info_struct(png);
    int status =
        stream && info ? write_pixels(png, info, page, level, stream) : nr_fail_memory(error, "a picture");
    png_destroy_write_struct(&png, &info);
    if (stream && fclose(stream) != 0)
        status = nr_fail_memory(error, "a picture");
    coded->data = (uint8_t *)data;
    return status;
}

static int put_head(const nr_document *document, const nr_page *page, const nr_png_chunk *header, FILE *file,
                    nr_error *error)
{
    uint8_t animation[8];
    nr_store_be(animation, document->page_count, 4);
    nr_store_be(animation + 4, document->plays, 4);
    fputs(NR_PNG_SIGNATURE, file);
    fwrite(header->whole.data, 1, header->whole.bytes, file);
    if (document->is_animation)
        nr_png_put_chunk(file, "acTL", (nr_mapping){0}, (nr_mapping){animation, sizeof animation});
    return nr_png_write_metadata(page, file, error);
}

/* Each frame replaces the whole picture, since the network changes all of it. */
static void put_control(const nr_page *page, uint32_t sequence, FILE *file)
{
    uint8_t control[CONTROL_BYTES] = {0};
    nr_store_be(control, sequence, 4);
    nr_store_be(control + 4, page->pixels.size.width, 4);
    nr_store_be(control + 8, page->pixels.size.height, 4);
    nr_store_be(control + 20, page->delay.numerator, 2);
    nr_store_be(control + 22, page->delay.denominator, 2);
    nr_png_put_chunk(file, "fcTL", (nr_mapping){0}, (nr_mapping){control, sizeof control});
}

static int put_page(const nr_document *document, const nr_page *page, nr_mapping coded, uint32_t *sequence,
                    FILE *file, nr_error *error)
{
    nr_mapping rest = {coded.data + NR_PNG_SIGNATURE_BYTES, coded.bytes - NR_PNG_SIGNATURE_BYTES};
    nr_png_chunk chunk;
    bool is_first = *sequence == 0;
    int status =
        nr_png_next_chunk(&rest, &chunk) && is_first ? put_head(document, page, &chunk, file, error) : 0;
    if (document->is_animation)
        put_control(page, (*sequence)++, file);
    while (nr_png_next_chunk(&rest, &chunk) && nr_png_chunk_is(&chunk, "IDAT")) {
        uint8_t number[4];
        if (!is_first)
            nr_store_be(number, (*sequence)++, 4);
        nr_png_put_chunk(file, is_first ? "IDAT" : "fdAT", (nr_mapping){number, is_first ? 0 : 4},
                         chunk.data);
    }
    return status;
}

static int write_png(const nr_document *document, FILE *file, nr_error *error)
{
    int status = 0;
    for (uint32_t i = 0, sequence = 0; !status && i < document->page_count; i++) {
        const nr_page *page;
        nr_mapping coded = {0};
        if (!(status = document->next_page(document->context, &page, error)) &&
            !(status =
                  encode(page, document->hurries ? QUICK_COMPRESSION : USUAL_COMPRESSION, &coded, error)))
            status = put_page(document, page, coded, &sequence, file, error);
        free(coded.data);
    }
    nr_png_put_chunk(file, "IEND", (nr_mapping){0}, (nr_mapping){0});
    return status;
}

const nr_image_codec nr_png_codec = {"PNG",
                                     ".png.apng.",
                                     1 << NR_ICC | 1 << NR_EXIF | 1 << NR_XMP | 1 << NR_PNG_HINTS |
                                         1 << NR_PNG_CHUNKS | NR_HOLDS_GREY | NR_HOLDS_CLEAR |
                                         NR_HOLDS_ALPHA | NR_HOLDS_DEPTH | NR_HOLDS_HDR | NR_HOLDS_ANIMATION |
                                         NR_HOLDS_RESOLUTION | NR_HOLDS_RECORD | NR_HOLDS_LOSSLESS,
                                     recognises,
                                     open_png,
                                     read_page,
                                     close_png,
                                     write_png};
