/* GIF, through giflib, with a palette from libimagequant for each frame. */
#include "base/util.h"
#include "clients/images/canvas.h"
#include "clients/images/image.h"

#include <gif_lib.h>
#include <libimagequant.h>
#include <math.h>
#include <stdlib.h>

#define LOOP_APPLICATION "NETSCAPE2.0"

enum { COLOURS = 256, APPLICATION_BYTES = sizeof LOOP_APPLICATION - 1 };

typedef struct reader {
    nr_mapping rest;
    GifFileType *gif;
    GraphicsControlBlock control; /* of the frame that comes */
    nr_page canvas;
    nr_mapping comment;
    uint32_t plays;
    bool has_ended;
} reader;

static int read_bytes(GifFileType *gif, GifByteType *to, int wanted)
{
    nr_mapping *rest = gif->UserData;
    size_t bytes = NR_MIN((size_t)wanted, rest->bytes);
    memcpy(to, rest->data, bytes);
    *rest = (nr_mapping){rest->data + bytes, rest->bytes - bytes};
    return (int)bytes;
}

static bool rewind_file(reader *r, nr_mapping file)
{
    if (r->gif)
        DGifCloseFile(r->gif, NULL);
    r->rest = file;
    nr_block_free(&r->comment);
    return (r->gif = DGifOpen(&r->rest, read_bytes, NULL)) != NULL;
}

/* Each block begins with its length. The count in the file is that of the repeats. */
static bool read_extension(reader *r)
{
    int code;
    GifByteType *block;
    if (!DGifGetExtension(r->gif, &code, &block))
        return false;
    if (block && code == GRAPHICS_EXT_FUNC_CODE)
        DGifExtensionToGCB(block[0], block + 1, &r->control);
    bool is_loop = block && code == APPLICATION_EXT_FUNC_CODE && block[0] == APPLICATION_BYTES &&
                   memcmp(block + 1, LOOP_APPLICATION, APPLICATION_BYTES) == 0;
    while (block) {
        if (is_loop && block[0] == 3 && block[1] == 1)
            r->plays = nr_load_le(block + 2, 2) ? (uint32_t)nr_load_le(block + 2, 2) + 1 : 0;
        if ((code == COMMENT_EXT_FUNC_CODE && nr_block_append(&r->comment, block + 1, block[0], NULL)) ||
            !DGifGetExtensionNext(r->gif, &block))
            return false;
    }
    return true;
}

/* Reads up to the next frame's pixels, and returns whether there is one. */
static bool find_frame(reader *r)
{
    r->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    GifRecordType kind = EXTENSION_RECORD_TYPE;
    while (kind == EXTENSION_RECORD_TYPE)
        if (!DGifGetRecordType(r->gif, &kind) || (kind == EXTENSION_RECORD_TYPE && !read_extension(r)))
            return false;
    r->has_ended = kind == TERMINATE_RECORD_TYPE;
    return !r->has_ended && DGifGetImageDesc(r->gif);
}

static bool skip_pixels(reader *r)
{
    int size;
    GifByteType *block;
    for (bool is_read = DGifGetCode(r->gif, &size, &block); is_read;
         is_read = DGifGetCodeNext(r->gif, &block))
        if (!block)
            return true;
    return false;
}

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, "GIF8", 4);
}

static int open_gif(nr_image *image, nr_error *error)
{
    reader *r = image->state = calloc(1, sizeof *r);
    if (!r)
        return nr_fail_memory(error, "a picture");
    r->plays = 1;
    if (!rewind_file(r, image->file))
        return nr_fail(error, -ENODATA, "it has no header");
    nr_size size = {(uint32_t)r->gif->SWidth, (uint32_t)r->gif->SHeight};
    bool may_be_clear = false;
    for (image->page_count = 0; find_frame(r) && skip_pixels(r); image->page_count++) {
        const GifImageDesc *area = &r->gif->Image;
        /* Browsers let the first frame enlarge the canvas. */
        if (image->page_count == 0) {
            size = (nr_size){NR_MAX(size.width, (uint32_t)(area->Left + area->Width)),
                             NR_MAX(size.height, (uint32_t)(area->Top + area->Height))};
            may_be_clear = !nr_size_equal(size, (nr_size){(uint32_t)area->Width, (uint32_t)area->Height});
        }
        may_be_clear |=
            r->control.TransparentColor != NO_TRANSPARENT_COLOR || r->control.DisposalMode > DISPOSE_DO_NOT;
    }
    image->page_count += !r->has_ended || image->page_count == 0;
    image->is_animation = image->page_count > 1;
    image->plays = r->plays;
    int status = nr_page_allocate(&r->canvas, size, NR_U8, 3 + may_be_clear, error);
    return status || rewind_file(r, image->file) ? status : nr_fail_memory(error, "a picture");
}

static void colour_row(const reader *r, const GifPixelType *indices, uint8_t *row, uint32_t channels)
{
    const ColorMapObject *palette = r->gif->Image.ColorMap ? r->gif->Image.ColorMap : r->gif->SColorMap;
    for (int x = 0; x < r->gif->Image.Width; x++, row += channels) {
        if (palette && indices[x] < palette->ColorCount)
            memcpy(row, &palette->Colors[indices[x]], 3);
        else
            memset(row, palette ? 0 : indices[x], 3);
        if (channels == 4)
            row[3] = indices[x] == r->control.TransparentColor ? 0 : UINT8_MAX;
    }
}

static int read_pixels(reader *r, nr_page *frame, nr_error *error)
{
    static const struct {
        int first, step;
    } passes[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}};
    const GifImageDesc *area = &r->gif->Image;
    int status = nr_page_allocate(frame, (nr_size){(uint32_t)area->Width, (uint32_t)area->Height}, NR_U8,
                                  r->canvas.pixels.channels, error);
    GifPixelType indices[NR_MAX_SIDE];
    for (size_t pass = area->Interlace ? 0 : 4; !status && pass < (area->Interlace ? 4 : 5); pass++)
        for (int y = passes[pass].first; y < area->Height; y += passes[pass].step) {
            if (!DGifGetLine(r->gif, indices, area->Width))
                return nr_fail(error, -ENODATA, "its pixels cannot be decoded");
            colour_row(r, indices, nr_row_of(&frame->pixels, (uint32_t)y), frame->pixels.channels);
        }
    return status;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    reader *r = image->state;
    if (!find_frame(r))
        return nr_fail(error, -ENODATA, "it ends early");
    int disposal = r->control.DisposalMode;
    nr_page frame = {0};
    int status = read_pixels(r, &frame, error);
    if (!status)
        status = nr_canvas_draw(&r->canvas,
                                &(nr_canvas_frame){frame.pixels, (uint32_t)r->gif->Image.Left,
                                                   (uint32_t)r->gif->Image.Top, true,
                                                   disposal == DISPOSE_BACKGROUND ? NR_DISPOSE_CLEAR
                                                   : disposal == DISPOSE_PREVIOUS ? NR_DISPOSE_RESTORE
                                                                                  : NR_DISPOSE_NONE},
                                page, error);
    nr_page_free(&frame);
    page->colours = 3;
    page->has_alpha = page->pixels.channels == 4;
    page->delay = (nr_delay){(uint32_t)r->control.DelayTime, 100};
    if (!status && number == 0 && r->comment.data)
        status = nr_block_append(&page->metadata[NR_COMMENT], r->comment.data, r->comment.bytes, error);
    return status;
}

static void close_gif(nr_image *image)
{
    reader *r = image->state;
    if (r->gif)
        DGifCloseFile(r->gif, NULL);
    nr_page_free(&r->canvas);
    nr_block_free(&r->comment);
    free(r);
}

typedef struct indexed_picture {
    GifColorType colours[COLOURS];
    int clear; /* or NO_TRANSPARENT_COLOR */
    GifPixelType indices[];
} indexed_picture;

static void give_row(liq_color *row, int y, int width, void *context)
{
    const nr_page *page = context;
    const uint8_t *pixel = nr_row_of(&page->pixels, (uint32_t)y);
    for (int x = 0; x < width; x++, pixel += page->pixels.channels)
        row[x] = page->has_alpha && pixel[3] <= INT8_MAX
                     ? (liq_color){0}
                     : (liq_color){pixel[0], pixel[1], pixel[2], UINT8_MAX};
}

static void take_palette(indexed_picture *to, const liq_palette *palette, const nr_page *page)
{
    for (unsigned i = 0; i < palette->count; i++)
        to->colours[i] = (GifColorType){palette->entries[i].r, palette->entries[i].g, palette->entries[i].b};
    to->clear = page->has_alpha ? COLOURS - 1 : NO_TRANSPARENT_COLOR;
    const uint8_t *alpha = page->pixels.data + 3;
    for (uint32_t y = 0, i = 0; page->has_alpha && y < page->pixels.size.height;
         y++, alpha += page->pixels.stride)
        for (size_t x = 0; x < page->pixels.size.width; x++, i++)
            to->indices[i] = alpha[4 * x] > INT8_MAX ? to->indices[i] : COLOURS - 1;
}

/* Half the dithering hides bands, and does not crawl in an animation. The caller frees the result. */
static indexed_picture *quantise(const nr_page *page)
{
    nr_size size = page->pixels.size;
    indexed_picture *result = calloc(1, sizeof *result + nr_size_area(size));
    liq_attr *settings = liq_attr_create();
    liq_image *image = settings ? liq_image_create_custom(settings, give_row, (void *)page, (int)size.width,
                                                          (int)size.height, 0)
                                : NULL;
    liq_result *found = NULL;
    if (result && image && !liq_set_max_colors(settings, COLOURS - page->has_alpha) &&
        !liq_image_quantize(image, settings, &found) && !liq_set_dithering_level(found, 0.5F) &&
        !liq_write_remapped_image(found, image, result->indices, nr_size_area(size))) {
        take_palette(result, liq_get_palette(found), page);
    } else {
        free(result);
        result = NULL;
    }
    if (found)
        liq_result_destroy(found);
    if (image)
        liq_image_destroy(image);
    if (settings)
        liq_attr_destroy(settings);
    return result;
}

static int write_bytes(GifFileType *gif, const GifByteType *from, int bytes)
{
    return (int)fwrite(from, 1, (size_t)bytes, gif->UserData);
}

static bool put_head(GifFileType *gif, const nr_document *document, const nr_page *page,
                     ColorMapObject *palette)
{
    uint8_t loop[3] = {1};
    nr_store_le(loop + 1, document->plays ? NR_MIN(document->plays - 1, UINT16_MAX) : 0, 2);
    const char *comment = (const char *)page->metadata[NR_COMMENT].data;
    EGifSetGifVersion(gif, true);
    return EGifPutScreenDesc(gif, (int)page->pixels.size.width, (int)page->pixels.size.height, 8,
                             page->has_alpha ? COLOURS - 1 : 0, palette) &&
           (!document->is_animation || document->plays == 1 ||
            (EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) &&
             EGifPutExtensionBlock(gif, APPLICATION_BYTES, LOOP_APPLICATION) &&
             EGifPutExtensionBlock(gif, sizeof loop, loop) && EGifPutExtensionTrailer(gif))) &&
           (!comment || !*comment || EGifPutComment(gif, comment));
}

static bool put_page(GifFileType *gif, const nr_document *document, const nr_page *page, bool is_first,
                     double *hundredths)
{
    indexed_picture *picture = quantise(page);
    if (!picture)
        return false;
    double start = *hundredths;
    *hundredths += document->is_animation ? 100.0 * page->delay.numerator / page->delay.denominator : 0;
    GraphicsControlBlock control = {page->has_alpha ? DISPOSE_BACKGROUND : DISPOSE_DO_NOT, false,
                                    (int)fmin(round(*hundredths) - round(start), UINT16_MAX), picture->clear};
    GifByteType coded[4];
    ColorMapObject palette = {COLOURS, 8, false, picture->colours};
    int width = (int)page->pixels.size.width, height = (int)page->pixels.size.height;
    bool is_put =
        (!is_first || put_head(gif, document, page, &palette)) &&
        EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, (int)EGifGCBToExtension(&control, coded), coded) &&
        EGifPutImageDesc(gif, 0, 0, width, height, false, is_first ? NULL : &palette) &&
        EGifPutLine(gif, picture->indices, width * height);
    free(picture);
    return is_put;
}

static int write_gif(const nr_document *document, FILE *file, nr_error *error)
{
    GifFileType *gif = EGifOpen(file, write_bytes, NULL);
    int status = gif ? 0 : nr_fail_memory(error, "a picture");
    double hundredths = 0;
    for (uint32_t i = 0; !status && i < document->page_count; i++) {
        const nr_page *page;
        if (!(status = document->next_page(document->context, &page, error)) &&
            !put_page(gif, document, page, i == 0, &hundredths))
            status = nr_fail(error, -EIO, "giflib cannot encode it");
    }
    if (gif)
        EGifCloseFile(gif, NULL);
    return status;
}

const nr_image_codec nr_gif_codec = {
    "GIF",      ".gif.",  1 << NR_COMMENT | NR_HOLDS_CLEAR | NR_HOLDS_ANIMATION,
    recognises, open_gif, read_page,
    close_gif,  write_gif};
