#include "clients/video/scaler.h"

#include "base/util.h"

#include <libavutil/imgutils.h>
#include <math.h>

typedef struct planes {
    uint8_t *data[NR_MAX_PLANES];
    int strides[NR_MAX_PLANES];
} planes;

static int rows_of(const AVFrame *frame, int plane)
{
    return AV_CEIL_RSHIFT(frame->height,
                          plane == 1 || plane == 2 ? av_pix_fmt_desc_get(frame->format)->log2_chroma_h : 0);
}

/* From that place on, with every `step`th row. */
static planes planes_at(const AVFrame *frame, int x, int y, int field, int step)
{
    planes found = {{frame->data[0], frame->data[1]}};
    int shift = av_pix_fmt_desc_get(frame->format)->log2_chroma_h;
    for (int i = 0; i < av_pix_fmt_count_planes(frame->format); i++) {
        found.data[i] = frame->data[i] +
                        (ptrdiff_t)((i == 1 || i == 2 ? y >> shift : y) + field) * frame->linesize[i] +
                        (x ? av_image_get_linesize(frame->format, x, i) : 0);
        found.strides[i] = frame->linesize[i] * step;
    }
    return found;
}

static int scale_into(struct SwsContext **scaler, AVFrame *to, nr_shape shape, int x, int y,
                      const AVFrame *from, nr_error *error)
{
    const int exactly = SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP;
    int width = shape.width - 2 * x, height = shape.height - 2 * y;
    int fields = nr_is_interlaced(from) && from->height > 2 && height > 2 ? 2 : 1;
    int from_rows = (from->height + fields - 1) / fields, to_rows = (height + fields - 1) / fields;
    *scaler = sws_getCachedContext(*scaler, from->width, from_rows, from->format, width, to_rows,
                                   shape.format, exactly, NULL, NULL, NULL);
    if (!*scaler)
        return nr_fail(error, -EINVAL, "%s pixels cannot be converted to %s",
                       av_get_pix_fmt_name(from->format), av_get_pix_fmt_name(shape.format));
    sws_setColorspaceDetails(*scaler, sws_getCoefficients((int)nr_matrix_of(from)),
                             nr_range_of(from) == AVCOL_RANGE_JPEG, sws_getCoefficients((int)shape.matrix),
                             shape.range == AVCOL_RANGE_JPEG, 0, 1 << 16, 1 << 16);
    for (int field = 0; field < fields; field++) {
        planes source = planes_at(from, 0, 0, field, fields), target = planes_at(to, x, y, field, fields);
        sws_scale(*scaler, (const uint8_t *const *)source.data, source.strides, 0, from_rows, target.data,
                  target.strides);
    }
    return 0;
}

static void fill_black(AVFrame *frame, enum AVColorRange range)
{
    ptrdiff_t strides[NR_MAX_PLANES];
    for (int i = 0; i < NR_MAX_PLANES; i++)
        strides[i] = frame->linesize[i];
    av_image_fill_black(frame->data, strides, frame->format, range, frame->width, frame->height);
}

static int replace(AVFrame **frame, AVFrame *with)
{
    av_frame_free(frame);
    *frame = with;
    return 0;
}

static int convert_within(struct SwsContext **scaler, AVFrame **frame, nr_shape shape, int x, int y,
                          nr_error *error)
{
    const AVFrame *from = *frame;
    /* Some decoders give their rows from the bottom up. */
    if (from->format == shape.format && from->width == shape.width && from->height == shape.height &&
        from->linesize[0] > 0 && nr_range_of(from) == shape.range && !x && !y)
        return 0;
    int height = from->height, status = nr_pad(frame, from->width, nr_height_in_fields(from, height), error);
    if (status)
        return status;
    from = *frame;
    (*frame)->height = height;
    AVFrame *to = nr_frame_like(from, shape.format, shape.width, nr_height_in_fields(from, shape.height));
    if (!to)
        return nr_fail_memory(error, "a frame");
    to->height = shape.height;
    if (x || y)
        fill_black(to, shape.range);
    if ((status = scale_into(scaler, to, shape, x, y, from, error))) {
        av_frame_free(&to);
        return status;
    }
    if (nr_is_rgb(shape.format) != nr_is_rgb(from->format) || shape.matrix != nr_matrix_of(from) ||
        shape.matrix != nr_matrix_of(to))
        to->colorspace = nr_is_rgb(shape.format) ? AVCOL_SPC_RGB : shape.matrix;
    if (shape.range != nr_range_of(from) || shape.range != nr_range_of(to))
        to->color_range = shape.range;
    return replace(frame, to);
}

int nr_convert(struct SwsContext **scaler, AVFrame **frame, nr_shape shape, nr_error *error)
{
    return convert_within(scaler, frame, shape, 0, 0, error);
}

static double proportion(int width, int height, AVRational aspect)
{
    return (aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1) * width / height;
}

/* It is a multiple of `step`, so that chroma samples and fields stay whole. */
static int bar_of(int side, double share, int step)
{
    int bar = share < 1 ? step * (int)lrint(side * (1 - share) / 2 / step) : 0;
    return 2 * bar < side ? bar : NR_MAX(bar - step, 0);
}

int nr_fit(struct SwsContext **scaler, AVFrame **frame, nr_shape shape, AVRational aspect, nr_error *error)
{
    double wider = proportion((*frame)->width, (*frame)->height, (*frame)->sample_aspect_ratio) /
                   proportion(shape.width, shape.height, aspect);
    int status =
        convert_within(scaler, frame, shape,
                       bar_of(shape.width, wider, 1 << av_pix_fmt_desc_get(shape.format)->log2_chroma_w),
                       bar_of(shape.height, 1 / wider, nr_is_interlaced(*frame) ? 4 : 2), error);
    (*frame)->sample_aspect_ratio = aspect;
    return status;
}

int nr_pad(AVFrame **frame, int width, int height, nr_error *error)
{
    const AVFrame *from = *frame;
    if (from->width == width && from->height == height)
        return 0;
    AVFrame *to = nr_frame_like(from, from->format, width, height);
    if (!to)
        return nr_fail_memory(error, "a frame");
    int steps[NR_MAX_PLANES];
    av_image_fill_max_pixsteps(steps, NULL, av_pix_fmt_desc_get(from->format));
    for (int i = 0; i < av_pix_fmt_count_planes(from->format); i++) {
        int own = av_image_get_linesize(from->format, from->width, i), rows = rows_of(from, i);
        for (int y = 0; y < rows_of(to, i); y++) {
            int repeated = nr_is_interlaced(from) && rows > 1 ? rows - 2 + (y - rows) % 2 : rows - 1;
            uint8_t *row = to->data[i] + (ptrdiff_t)y * to->linesize[i];
            memcpy(row, from->data[i] + (ptrdiff_t)(y < rows ? y : repeated) * from->linesize[i],
                   (size_t)own);
            for (int at = own; at < av_image_get_linesize(from->format, width, i); at++)
                row[at] = row[at - steps[i]];
        }
    }
    return replace(frame, to);
}
