#include "clients/video/mask.h"

#include "clients/video/encoder.h"

#include <inttypes.h>

bool nr_is_media(const char *path)
{
    return nr_muxer_for(path) != NULL;
}

int nr_mask_open(nr_mask *mask, const char *path, nr_span span, nr_error *error)
{
    *mask = (nr_mask){0};
    return nr_media_open(&mask->media, path, nr_holds_one_picture(nr_muxer_for(path)) ? NR_WHOLE_SPAN : span,
                         error);
}

void nr_mask_close(nr_mask *mask)
{
    av_frame_free(&mask->frame);
    sws_freeContext(mask->scaler);
    nr_media_close(&mask->media);
}

int nr_mask_read(nr_mask *mask, AVFrame **frame, nr_plane *plane, nr_error *error)
{
    nr_media_item item;
    int status;
    while ((status = nr_media_read(&mask->media, &item, error)) > 0 && !item.frame)
        nr_media_item_free(&item);
    if (status == 0 && mask->media.frames != 1)
        return nr_fail(error, -EINVAL, "%s ends after %" PRIu64 " frames, before the video does",
                       mask->media.path, mask->media.frames);
    if (status > 0) {
        av_frame_free(&mask->frame);
        mask->frame = item.frame;
        /* 8 bits stay 8, since converting them would leave white just short of 1. */
        enum AVPixelFormat format =
            nr_depth_of(item.frame->format) > 8 ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
        status = nr_convert(&mask->scaler, &mask->frame, nr_shape_in(item.frame, format), error);
    }
    if (status < 0)
        return status;
    if (!(*frame = av_frame_clone(mask->frame)))
        return nr_fail_memory(error, "the mask");
    nr_picture picture = nr_picture_of(*frame);
    *plane = (nr_plane){picture.data[0], picture.format.type, 3, picture.size, .stride = picture.stride[0]};
    return 0;
}
