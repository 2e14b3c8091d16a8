#include "clients/images/image.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

const nr_image_codec *nr_codec_for(const char *path)
{
    const nr_image_codec *const codecs[] = {&nr_exr_codec, &nr_png_codec, &nr_tiff_codec};
    const char *dot = strrchr(path, '.');
    char extension[16];
    snprintf(extension, sizeof extension, "%.8s.", dot ? dot : "none");
    for (size_t i = 0; i < NR_COUNT(codecs); i++)
        if (strcasestr(codecs[i]->extensions, extension))
            return codecs[i];
    return NULL;
}

int nr_image_read(nr_image *image, const char *path, nr_error *error)
{
    *image = (nr_image){nr_codec_for(path)};
    return nr_read_file(path, &image->file, error);
}

int nr_image_decode(nr_image *image, const char *path, nr_error *error)
{
    int status =
        image->file.bytes ? image->codec->open(image, error) : nr_fail(error, -ENODATA, "it is empty");
    if (status == -ENODATA)
        nr_error_prefix(error, "%s is still being written, or is no sound %s file", path, image->codec->name);
    else if (status)
        nr_error_prefix(error, "%s", path);
    return status;
}

void nr_image_close(nr_image *image)
{
    if (image->state)
        image->codec->close(image);
    free(image->file.data);
    *image = (nr_image){0};
}

void nr_image_interleave(nr_image *image, nr_image_channel channels[4], nr_plane pixels, uint8_t *data,
                         uint32_t named)
{
    static const char *const grey[4] = {"Y", "A"}, *const rgb[4] = {"R", "G", "B", "A"};
    size_t bytes = nr_sample_bytes(pixels.type);
    image->channels = channels;
    image->channel_count = named;
    image->display.size = pixels.size;
    for (uint32_t i = 0; i < named; i++)
        channels[i] = (nr_image_channel){"",
                                         (named < 3 ? grey : rgb)[i],
                                         .bare = true,
                                         .type = pixels.type,
                                         .window = image->display,
                                         .data = data + i * bytes,
                                         .step = pixels.channels * bytes,
                                         .stride = pixels.stride};
}
