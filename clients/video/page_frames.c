#include "clients/video/page_frames.h"

#include "clients/images/colour_codes.h"
#include "clients/images/conversion.h"
#include "clients/video/scaler.h"

static void free_origin(void *opaque, uint8_t *data)
{
    (void)opaque;
    nr_origin *origin = (nr_origin *)(void *)data;
    nr_page_free(&origin->page);
    av_buffer_unref(&origin->file);
    av_free(origin);
}

AVBufferRef *nr_new_origin(void)
{
    uint8_t *data = av_mallocz(sizeof(nr_origin));
    AVBufferRef *origin = data ? av_buffer_create(data, sizeof(nr_origin), free_origin, NULL, 0) : NULL;
    if (!origin)
        av_free(data);
    return origin;
}

static uint8_t *float_row(const AVFrame *frame, int channel, int y)
{
    int plane = av_pix_fmt_desc_get(frame->format)->comp[channel].plane;
    return frame->data[plane] + (ptrdiff_t)y * frame->linesize[plane];
}

void nr_interleave_floats(const AVFrame *frame, uint8_t *pixels)
{
    size_t channels = 3 + nr_has_alpha(frame->format), width = (size_t)frame->width,
           step = channels * sizeof(float);
    for (int y = 0; y < frame->height; y++, pixels += step * width)
        for (size_t c = 0; c < channels; c++)
            nr_copy_rows(pixels + c * sizeof(float), step, float_row(frame, (int)c, y), sizeof(float),
                         sizeof(float), width);
}

void nr_separate_floats(AVFrame *frame, const uint8_t *pixels, size_t step)
{
    size_t channels = 3 + nr_has_alpha(frame->format), width = (size_t)frame->width;
    for (int y = 0; y < frame->height; y++, pixels += step * width)
        for (size_t c = 0; c < channels; c++)
            nr_copy_rows(float_row(frame, (int)c, y), sizeof(float), pixels + c * sizeof(float), step,
                         sizeof(float), width);
}

nr_picture nr_picture_with_origin(const AVFrame *frame)
{
    nr_picture picture = nr_picture_of(frame);
    const nr_origin *origin = nr_origin_of(frame);
    if (origin) {
        picture.format.premultiplied = origin->page.premultiplied && nr_has_alpha(frame->format);
        picture.format.primaries = origin->page.primaries;
    }
    return picture;
}

static enum AVPixelFormat format_for(bool is_grey, bool has_alpha, bool is_deep)
{
    if (has_alpha)
        return is_deep ? AV_PIX_FMT_RGBA64LE : AV_PIX_FMT_RGBA;
    if (is_grey)
        return is_deep ? AV_PIX_FMT_GRAY16LE : AV_PIX_FMT_GRAY8;
    return is_deep ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
}

static void fill_frame(AVFrame *frame, const nr_page *page)
{
    const nr_plane *pixels = &page->pixels;
    size_t own = (page->colours + page->has_alpha) * nr_sample_bytes(pixels->type),
           step = nr_pixel_bytes(pixels);
    if (pixels->type == NR_F32)
        nr_separate_floats(frame, pixels->data, step);
    else if (own == step)
        nr_copy_rows(frame->data[0], (size_t)frame->linesize[0], pixels->data, pixels->stride, pixels->stride,
                     pixels->size.height);
    else
        for (uint32_t y = 0; y < pixels->size.height; y++)
            nr_copy_rows(frame->data[0] + (ptrdiff_t)y * frame->linesize[0], own, nr_row_of(pixels, y), step,
                         own, pixels->size.width);
    frame->color_range = AVCOL_RANGE_JPEG;
    frame->color_primaries = nr_code_of_primaries(page->primaries);
    frame->color_trc = nr_code_of_transfer(page->transfer);
}

int nr_frame_from_page(AVFrame **frame, nr_page *page, nr_error *error)
{
    nr_page_format wanted = nr_format_of_page(page);
    bool floats = wanted.type >= NR_F16;
    wanted.type = floats ? NR_F32 : wanted.type;
    wanted.colours = floats || wanted.has_alpha ? 3 : wanted.colours;
    int status = nr_page_convert(page, wanted, error);
    if (status)
        return status;
    enum AVPixelFormat format = !floats
                                    ? format_for(page->colours == 1, page->has_alpha, wanted.type == NR_U16)
                                : page->has_alpha ? AV_PIX_FMT_GBRAPF32LE
                                                  : AV_PIX_FMT_GBRPF32LE;
    if (!(*frame = nr_frame_like(NULL, format, (int)page->pixels.size.width, (int)page->pixels.size.height)))
        return nr_fail_memory(error, "a frame");
    fill_frame(*frame, page);
    return 0;
}

int nr_page_from_frame(nr_page *page, AVFrame **frame, struct SwsContext **scaler, nr_error *error)
{
    enum AVPixelFormat own = (*frame)->format;
    enum AVPixelFormat format =
        nr_is_float(own) ? own : format_for(nr_is_grey(own), nr_has_alpha(own), nr_depth_of(own) > 8);
    nr_shape shape = nr_shape_in(*frame, format);
    shape.range = AVCOL_RANGE_JPEG;
    int status = nr_convert(scaler, frame, shape, error);
    if (status)
        return status;
    nr_picture picture = nr_picture_with_origin(*frame);
    page->colours = nr_is_grey(format) ? 1 : 3;
    page->has_alpha = nr_has_alpha(format);
    page->premultiplied = picture.format.premultiplied;
    page->transfer = picture.format.transfer;
    page->primaries = picture.format.primaries;
    if ((status = nr_page_allocate(page, picture.size, picture.format.type, page->colours + page->has_alpha,
                                   error)))
        return status;
    const nr_plane *pixels = &page->pixels;
    if (nr_is_float(format))
        nr_interleave_floats(*frame, nr_row_of(pixels, 0));
    else
        nr_copy_rows(nr_row_of(pixels, 0), pixels->stride, picture.data[0], picture.stride[0], pixels->stride,
                     picture.size.height);
    return 0;
}
