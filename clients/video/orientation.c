#include "clients/video/orientation.h"

#include <libavutil/imgutils.h>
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

nr_orientation nr_orientation_of_exif(int number)
{
    return (nr_orientation){number >= 5, number == 2 || number == 3 || number == 6 || number == 7,
                            number == 3 || number == 4 || number == 7 || number == 8};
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

static void orient_plane(AVFrame *to, const AVFrame *from, int plane, nr_orientation orientation)
{
    const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(to->format);
    int steps[NR_MAX_PLANES];
    av_image_fill_max_pixsteps(steps, NULL, d);
    bool is_chroma = plane == 1 || plane == 2;
    ptrdiff_t width = AV_CEIL_RSHIFT(to->width, is_chroma ? d->log2_chroma_w : 0);
    ptrdiff_t height = AV_CEIL_RSHIFT(to->height, is_chroma ? d->log2_chroma_h : 0);
    ptrdiff_t across = orientation.transposes ? from->linesize[plane] : steps[plane];
    ptrdiff_t down = orientation.transposes ? steps[plane] : from->linesize[plane];
    for (ptrdiff_t y = 0; y < height; y++) {
        const uint8_t *line = from->data[plane] + (orientation.flips_down ? height - 1 - y : y) * down;
        uint8_t *next = to->data[plane] + y * to->linesize[plane];
        for (ptrdiff_t x = 0; x < width; x++)
            for (int i = 0; i < steps[plane]; i++)
                *next++ = line[(orientation.flips_across ? width - 1 - x : x) * across + i];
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
    if (nr_is_interlaced(from) && orientation.flips_down && from->height % 2 == 0)
        nr_av_set_field_order(to, nr_av_field_order(from) == AV_FIELD_TT ? AV_FIELD_BB : AV_FIELD_TT);
    for (int plane = 0; plane < av_pix_fmt_count_planes(from->format); plane++)
        orient_plane(to, from, plane, orientation);
    av_frame_free(frame);
    *frame = to;
    return 0;
}
