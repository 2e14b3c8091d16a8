/* Pages as FFmpeg's frames, and back. */
#pragma once

#include "clients/images/image.h"
#include "clients/video/pixels.h"

/* What a frame from a still brings with it, in its `opaque_ref`. */
typedef struct nr_origin {
    nr_page page;           /* with pixels only if it has further samples */
    AVBufferRef *file;      /* the nr_image of an OpenEXR file whose other layers are to be kept, or NULL */
    uint32_t number, count; /* among the file's pages or views; an animation's frames are each 0 of 1 */
    int32_t frame_number;   /* in a sequence */
    bool is_changed;        /* turned or filtered, so that a thumbnail no longer shows it */
} nr_origin;

/* NULL for a frame of a video. */
static inline nr_origin *nr_origin_of(const AVFrame *frame)
{
    return frame->opaque_ref ? (nr_origin *)(void *)frame->opaque_ref->data : NULL;
}

/* A zeroed origin, or NULL. */
AVBufferRef *nr_new_origin(void);

/* In a working format. The page may be converted on the way. */
int nr_frame_from_page(AVFrame **frame, nr_page *page, nr_error *error);

/* Gives a page the frame's pixels, as grey, RGB or RGBA, and what they mean. The frame may be replaced. */
int nr_page_from_frame(nr_page *page, AVFrame **frame, struct SwsContext **scaler, nr_error *error);

/* Between the planes of a float frame and packed pixels. */
void nr_interleave_floats(const AVFrame *frame, uint8_t *pixels);
void nr_separate_floats(AVFrame *frame, const uint8_t *pixels, size_t step);

/* The engine's view of a frame, with what only its origin knows. */
nr_picture nr_picture_with_origin(const AVFrame *frame);
