#include "clients/video/input/mask.h"

#include "clients/video/scaler.h"

#include <inttypes.h>

int nr_mask_open(nr_mask *mask, const char *path, const nr_reader_options *video, nr_error *error)
{
    /* A mask's samples are weights, so no colour is converted. */
    nr_reader_options options = {video->span, .stills = {video->stills.rate, .holds = ~0U}, NR_MAIN_STREAM};
    *mask = (nr_mask){0};
    int status = nr_reader_open(&mask->reader, path, &options, error);
    return status ? status : nr_reader_start(&mask->reader, error);
}

void nr_mask_close(nr_mask *mask)
{
    av_frame_free(&mask->frame);
    sws_freeContext(mask->scaler);
    nr_reader_close(&mask->reader);
    *mask = (nr_mask){0};
}

static int advance(nr_mask *mask, nr_error *error)
{
    nr_media_item item;
    int status;
    while ((status = nr_reader_read(&mask->reader, &item, error)) > 0 && !item.frame)
        nr_media_item_free(&item);
    if (status == 0)
        return nr_fail(error, -EINVAL, "%s ends after %" PRIu64 " frames, before the video does",
                       mask->reader.path, mask->frames_read);
    if (status < 0)
        return status;
    av_frame_free(&mask->frame);
    mask->frame = item.frame;
    mask->frames_read++;
    return 0;
}

int nr_mask_read(nr_mask *mask, uint64_t number, AVFrame **frame, nr_plane *plane, nr_error *error)
{
    int status = 0;
    while (!status && mask->frames_read <= (mask->reader.has_several ? number : 0))
        status = advance(mask, error);
    if (status)
        return status;
    /* 8 bits stay 8, since converting them would leave white just short of 1. */
    enum AVPixelFormat format = nr_depth_of(mask->frame->format) > 8 ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
    if ((status = nr_convert(&mask->scaler, &mask->frame, nr_shape_in(mask->frame, format), error)))
        return status;
    if (!(*frame = av_frame_clone(mask->frame)))
        return nr_fail_memory(error, "the mask");
    nr_picture picture = nr_picture_of(*frame);
    *plane = (nr_plane){picture.data[0], picture.format.type, 3, picture.size, .stride = picture.stride[0]};
    return 0;
}
