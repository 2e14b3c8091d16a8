#include "clients/web/png.h"

#include "clients/images/conversion.h"
#include "clients/images/icc.h"
#include "clients/images/png_chunks.h"
#include "clients/video/page_frames.h"

#include <png.h>

/* Browsers show PQ and HLG themselves. Floats become sRGB, clipped at white. */
static int make_page(nr_page *page, const AVFrame *given, struct SwsContext **scaler, nr_error *error)
{
    AVFrame *frame = av_frame_clone(given);
    int status = frame ? nr_page_from_frame(page, &frame, scaler, error) : nr_fail_memory(error, "a frame");
    av_frame_free(&frame);
    if (status)
        return status;
    nr_page_format wanted = nr_format_of_page(page);
    wanted.premultiplied = false;
    bool is_linear = wanted.type >= NR_F16 || wanted.transfer == NR_LINEAR;
    if ((status = nr_page_convert(
             page, is_linear ? (nr_page_format){NR_U8, wanted.colours, wanted.has_alpha} : wanted, error)))
        return status;
    const nr_origin *origin = nr_origin_of(given);
    const nr_mapping icc = origin && !is_linear ? origin->page.metadata[NR_ICC] : (nr_mapping){0};
    if (icc.data && (page->colours == 1 ? nr_icc_is_grey(icc) : nr_icc_is_rgb(icc)))
        return nr_block_append(&page->metadata[NR_ICC], icc.data, icc.bytes, error);
    return page->transfer == NR_SDR && page->primaries != NR_PRIMARIES_BT709 && page->colours == 3
               ? nr_icc_of_primaries(page->primaries, &page->metadata[NR_ICC], error)
               : 0;
}

static int write_page(png_structp png, png_infop info, const nr_page *page, FILE *to, nr_error *error)
{
    const nr_plane *pixels = &page->pixels;
    if (setjmp(png_jmpbuf(png)))
        return nr_fail_memory(error, "a picture");
    png_init_io(png, to);
    png_set_IHDR(png, info, pixels->size.width, pixels->size.height, 8 * (int)nr_sample_bytes(pixels->type),
                 (page->colours == 3 ? PNG_COLOR_MASK_COLOR : 0) |
                     (page->has_alpha ? PNG_COLOR_MASK_ALPHA : 0),
                 PNG_INTERLACE_NONE, 0, 0);
    png_set_compression_level(png, 0);
    png_set_compression_buffer_size(png, 1 << 18);
    png_set_filter(png, 0, PNG_FILTER_NONE);
    png_write_info(png, info);
    int status = nr_png_write_metadata(page, to, error);
    png_set_swap(png);
    for (uint32_t y = 0; y < pixels->size.height; y++)
        png_write_row(png, nr_row_of(pixels, y));
    png_write_end(png, NULL);
    return status;
}

int nr_frame_to_png(const AVFrame *frame, struct SwsContext **scaler, nr_mapping *png, nr_error *error)
{
    nr_page page = {0};
    char *data = NULL;
    FILE *to = open_memstream(&data, &png->bytes);
    png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(writer);
    int status = to && info ? make_page(&page, frame, scaler, error) : nr_fail_memory(error, "a picture");
    if (!status)
        status = write_page(writer, info, &page, to, error);
    png_destroy_write_struct(&writer, &info);
    nr_page_free(&page);
    if (to && fclose(to) != 0 && !status)
        status = nr_fail_memory(error, "a picture");
    png->data = (uint8_t *)data;
    return status;
}
