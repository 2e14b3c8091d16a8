#include "clients/video/pixels.h"

#include "clients/images/colour_codes.h"

enum { MOST_SD_LINES = 576 };

static bool has_flag(enum AVPixelFormat format, uint64_t flag)
{
    return av_pix_fmt_desc_get(format)->flags & flag;
}

bool nr_is_rgb(enum AVPixelFormat format)
{
    return has_flag(format, AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
}

bool nr_has_alpha(enum AVPixelFormat format)
{
    return has_flag(format, AV_PIX_FMT_FLAG_ALPHA);
}

bool nr_is_float(enum AVPixelFormat format)
{
    return has_flag(format, AV_PIX_FMT_FLAG_FLOAT);
}

int nr_depth_of(enum AVPixelFormat format)
{
    return av_pix_fmt_desc_get(format)->comp[0].depth;
}

bool nr_is_grey(enum AVPixelFormat format)
{
    return !nr_is_rgb(format) && av_pix_fmt_desc_get(format)->nb_components < 3;
}

static bool is_jpeg(enum AVPixelFormat format)
{
    return strncmp(av_get_pix_fmt_name(format), "yuvj", 4) == 0;
}

/* Grey or YUV, a component to a plane, in the low bits of little-endian samples. */
static bool is_plain_planar(const AVPixFmtDescriptor *d)
{
    bool plain =
        !(d->flags & ~(uint64_t)(AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA)) && d->log2_chroma_h <= 1;
    for (int c = 0; c < d->nb_components; c++)
        plain &= d->comp[c].plane == c && d->comp[c].shift == 0;
    return plain;
}

enum AVPixelFormat nr_working_format(enum AVPixelFormat format, bool transposed)
{
    bool deep = nr_depth_of(format) > 8;
    if (nr_is_float(format))
        return nr_has_alpha(format) ? AV_PIX_FMT_GBRAPF32LE : AV_PIX_FMT_GBRPF32LE;
    if (nr_has_alpha(format) && nr_is_grey(format))
        return deep ? AV_PIX_FMT_YUVA444P16LE : AV_PIX_FMT_YUVA444P;
    if (nr_has_alpha(format) && nr_is_rgb(format))
        return deep ? AV_PIX_FMT_RGBA64LE : AV_PIX_FMT_RGBA;
    if (nr_is_rgb(format))
        return deep ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;

    enum AVPixelFormat best = AV_PIX_FMT_YUV444P16LE;
    for (const AVPixFmtDescriptor *d = NULL; (d = av_pix_fmt_desc_next(d));) {
        enum AVPixelFormat each = av_pix_fmt_desc_get_id(d);
        if (!is_plain_planar(d) || (transposed && d->log2_chroma_w != d->log2_chroma_h))
            continue;
        if (each == format)
            return format;
        best = av_find_best_pix_fmt_of_2(best, each, format, nr_has_alpha(format), NULL);
    }
    return best;
}

enum AVColorSpace nr_matrix_of(const AVFrame *frame)
{
    if (frame->colorspace != AVCOL_SPC_UNSPECIFIED && frame->colorspace != AVCOL_SPC_RGB)
        return frame->colorspace;
    if (frame->color_primaries == AVCOL_PRI_BT2020)
        return AVCOL_SPC_BT2020_NCL;
    return frame->height > MOST_SD_LINES && !is_jpeg(frame->format) ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

enum AVColorRange nr_range_of(const AVFrame *frame)
{
    if (nr_is_rgb(frame->format) || is_jpeg(frame->format))
        return AVCOL_RANGE_JPEG;
    if (frame->color_range != AVCOL_RANGE_UNSPECIFIED)
        return frame->color_range;
    return nr_is_grey(frame->format) ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
}

static void set_yuv(nr_format *format, const AVFrame *frame)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(frame->format);
    enum AVColorSpace matrix = nr_matrix_of(frame);
    format->layout = d->nb_components == 1 ? NR_GREY : d->nb_components == 3 ? NR_YUV : NR_YUVA;
    format->chroma_shift_x = d->log2_chroma_w;
    format->chroma_shift_y = d->log2_chroma_h;
    format->siting = frame->chroma_location == AVCHROMA_LOC_CENTER    ? NR_SITING_CENTRE
                     : frame->chroma_location == AVCHROMA_LOC_TOPLEFT ? NR_SITING_TOP_LEFT
                                                                      : NR_SITING_LEFT;
    format->matrix = matrix == AVCOL_SPC_BT709 || matrix == AVCOL_SPC_SMPTE240M        ? NR_BT709
                     : matrix == AVCOL_SPC_BT2020_NCL || matrix == AVCOL_SPC_BT2020_CL ? NR_BT2020
                                                                                       : NR_BT601;
    format->range = nr_range_of(frame) == AVCOL_RANGE_JPEG ? NR_RANGE_FULL : NR_RANGE_LIMITED;
}

nr_picture nr_picture_of(const AVFrame *frame)
{
    nr_picture picture = {.size = {(uint32_t)frame->width, (uint32_t)frame->height}};
    nr_format *format = &picture.format;
    format->bits = (uint32_t)nr_depth_of(frame->format);
    format->type = nr_is_float(frame->format) ? NR_F32 : format->bits > 8 ? NR_U16 : NR_U8;
    format->layout = nr_has_alpha(frame->format) ? NR_RGBA : NR_RGB;
    if (!nr_is_rgb(frame->format))
        set_yuv(format, frame);
    format->transfer = nr_transfer_of_code(frame->color_trc);
    format->primaries = frame->color_primaries == AVCOL_PRI_UNSPECIFIED && format->transfer >= NR_PQ
                            ? NR_PRIMARIES_BT2020
                            : nr_primaries_of_code(frame->color_primaries);
    for (uint32_t i = 0; i < nr_format_planes(format); i++) {
        picture.data[i] = frame->data[i];
        picture.stride[i] = (size_t)frame->linesize[i];
    }
    return picture;
}

nr_shape nr_shape_in(const AVFrame *frame, enum AVPixelFormat format)
{
    nr_shape shape = {format, frame->width, frame->height, nr_matrix_of(frame), nr_range_of(frame)};
    if (is_jpeg(format) && !is_jpeg(frame->format)) {
        shape.matrix = AVCOL_SPC_BT470BG;
    } else if (nr_is_rgb(frame->format) && !nr_is_rgb(format)) {
        shape.matrix = frame->color_primaries == AVCOL_PRI_BT2020 ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709;
        shape.range = AVCOL_RANGE_MPEG;
    }
    if (nr_is_rgb(format) || is_jpeg(format) || (nr_is_grey(format) && !nr_is_grey(frame->format)))
        shape.range = AVCOL_RANGE_JPEG;
    return shape;
}

AVFrame *nr_frame_like(const AVFrame *like, enum AVPixelFormat format, int width, int height)
{
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return NULL;
    frame->format = format;
    frame->width = width;
    frame->height = height;
    if (av_frame_get_buffer(frame, 0) < 0 || (like && av_frame_copy_props(frame, like) < 0))
        av_frame_free(&frame);
    return frame;
}
