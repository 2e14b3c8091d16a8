#include "clients/video/input/transparency.h"

#include "base/util.h"

#include <sys/stat.h>

nr_transparency nr_transparency_of(const AVFrame *frame)
{
    if (!nr_has_alpha(frame->format))
        return NR_OPAQUE;
    if (nr_is_float(frame->format))
        return NR_TRANSLUCENT;
    const AVComponentDescriptor *alpha = &av_pix_fmt_desc_get(frame->format)->comp[3];
    /* Codecs that widen 8 bits by a shift leave the lowest ones empty. */
    uint64_t most = (1U << alpha->depth) - 1, slack = most >> 8;
    nr_transparency found = NR_OPAQUE;
    for (ptrdiff_t y = 0; y < frame->height; y++)
        for (ptrdiff_t x = 0; x < frame->width; x++) {
            uint64_t value = nr_load_le(frame->data[alpha->plane] + y * frame->linesize[alpha->plane] +
                                            x * alpha->step + alpha->offset,
                                        alpha->depth > 8 ? 2 : 1);
            if (value > slack && value < most - slack)
                return NR_TRANSLUCENT;
            found = value <= slack ? NR_CLEAR_OR_OPAQUE : found;
        }
    return found;
}

int nr_find_transparency(const nr_reader *reader, nr_transparency enough, nr_error *error)
{
    struct stat about;
    nr_transparency found = nr_transparency_of(reader->first);
    if (found >= enough || !reader->has_several ||
        (!reader->is_stills && !nr_has_alpha(reader->stored_format)))
        return (int)found;
    if (stat(reader->path, &about) == 0 && !S_ISREG(about.st_mode))
        return NR_TRANSLUCENT;
    nr_reader_options options = reader->options;
    options.is_quiet = true;
    options.stills = reader->stills.options;
    options.stills.colour = NULL;
    nr_reader again;
    int status = nr_reader_open(&again, reader->path, &options, error);
    for (nr_media_item item;
         status >= 0 && found < enough && (status = nr_reader_read(&again, &item, error)) > 0;) {
        nr_transparency own = item.frame ? nr_transparency_of(item.frame) : NR_OPAQUE;
        found = NR_MAX(found, own);
        nr_media_item_free(&item);
    }
    nr_reader_close(&again);
    return status < 0 ? status : (int)found;
}
