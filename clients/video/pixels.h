/* FFmpeg's pixel formats as the engine's, and what their tags mean. */
#pragma once

#include "base/picture.h"
#include "clients/video/libav.h"

/* The format that the engine takes and that loses nothing of `format`. A picture that will be turned on its
 * side needs the same subsampling both ways. */
enum AVPixelFormat nr_working_format(enum AVPixelFormat format, bool transposed);

bool nr_is_rgb(enum AVPixelFormat format);
bool nr_has_alpha(enum AVPixelFormat format);
bool nr_is_grey(enum AVPixelFormat format);
bool nr_is_float(enum AVPixelFormat format);
int nr_depth_of(enum AVPixelFormat format);

/* What a frame's tags say, or where they are silent, what is usual for its format and size. */
enum AVColorSpace nr_matrix_of(const AVFrame *frame);
enum AVColorRange nr_range_of(const AVFrame *frame);

/* The frame must be in a working format. The picture points into it, which is of no use for floats,
 * since those are planar. */
nr_picture nr_picture_of(const AVFrame *frame);

typedef struct nr_shape {
    enum AVPixelFormat format;
    int width, height;
    enum AVColorSpace matrix;
    enum AVColorRange range;
} nr_shape;

/* The frame's own, in another format. RGB becomes BT.709 in limited range, or JPEG's YUV. */
nr_shape nr_shape_in(const AVFrame *frame, enum AVPixelFormat format);

/* A new frame with the properties of any `like`, or NULL. */
AVFrame *nr_frame_like(const AVFrame *like, enum AVPixelFormat format, int width, int height);
