#include "clients/video/orientation.h"

#include <stdlib.h>

nr_orientation nr_orientation_of(const uint8_t *display_matrix)
{
    int32_t m[9] = {1, 0, 0, 0, 1};
    if (display_matrix)
        memcpy(m, display_matrix, sizeof m);
    /* It takes (x, y) to (m0 x + m3 y, m1 x + m4 y). */
    bool transposes = llabs(m[1]) > llabs(m[0]);
    return (nr_orientation){transposes, m[transposes ? 3 : 0] < 0, m[transposes ? 1 : 4] < 0};
}

nr_orientation nr_orientation_inverse(nr_orientation orientation)
{
    return orientation.transposes ? (nr_orientation){true, orientation.flips_down, orientation.flips_across}
                                  : orientation;
}

bool nr_reorients(nr_orientation orientation)
{
    return orientation.transposes || orientation.flips_across || orientation.flips_down;
}

static void orient_plane(const nr_picture *to, const nr_picture *from, uint32_t plane,
                         nr_orientation orientation)
{
    nr_size size = nr_format_plane_size(&to->format, to->size, plane);
    size_t pixel = nr_format_row_bytes(&to->format, to->size, plane) / size.width;
    size_t across = orientation.transposes ? from->stride[plane] : pixel;
    size_t down = orientation.transposes ? pixel : from->stride[plane];
    for (size_t y = 0; y < size.height; y++) {
        const uint8_t *line = from->data[plane] + (orientation.flips_down ? size.height - 1 - y : y) * down;
        uint8_t *next = to->data[plane] + y * to->stride[plane];
        for (size_t x = 0; x < size.width; x++)
            for (size_t i = 0; i < pixel; i++)
                *next++ = line[(orientation.flips_across ? size.width - 1 - x : x) * across + i];
    }
}

int nr_orient_frame(AVFrame **frame, nr_orientation orientation, nr_error *error)
{
    const AVFrame *from = *frame;
    if (!nr_reorients(orientation))
        return 0;
    AVFrame *to = nr_frame_like(from, from->format, orientation.transposes ? from->height : from->width,
                                orientation.transposes ? from->width : from->height);
    if (!to)
        return nr_fail_memory(error, "a frame");
    if (orientation.transposes && from->sample_aspect_ratio.num)
        to->sample_aspect_ratio = av_inv_q(from->sample_aspect_ratio);
    nr_picture source = nr_picture_of(from), target = nr_picture_of(to);
    for (uint32_t plane = 0; plane < nr_format_planes(&source.format); plane++)
        orient_plane(&target, &source, plane, orientation);
    av_frame_free(frame);
    *frame = to;
    return 0;
}
