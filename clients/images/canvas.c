#include "clients/images/canvas.h"

#include "base/util.h"

static void blend(uint8_t *under, const uint8_t *over, uint32_t channels, size_t bytes)
{
    size_t alpha = (channels - 1) * bytes;
    uint64_t most = (1U << 8 * bytes) - 1, top = nr_load_le(over + alpha, bytes) * most;
    uint64_t bottom = nr_load_le(under + alpha, bytes) * (most - top / most), sum = top + bottom;
    if (!top)
        return;
    for (size_t at = 0; at < alpha; at += bytes)
        nr_store_le(under + at,
                    (nr_load_le(over + at, bytes) * top + nr_load_le(under + at, bytes) * bottom + sum / 2) /
                        sum,
                    bytes);
    nr_store_le(under + alpha, (sum + most / 2) / most, bytes);
}

int nr_canvas_draw(nr_page *canvas, const nr_canvas_frame *frame, nr_page *shown, nr_error *error)
{
    const nr_plane *all = &canvas->pixels;
    int status = nr_page_allocate(shown, all->size, all->type, all->channels, error);
    if (status)
        return status;
    memcpy(nr_row_of(&shown->pixels, 0), all->data, all->stride * all->size.height);
    if (frame->x >= all->size.width || frame->y >= all->size.height)
        return 0;
    size_t pixel = nr_pixel_bytes(all);
    size_t width = pixel * NR_MIN(frame->pixels.size.width, all->size.width - frame->x);
    for (uint32_t y = 0; y < NR_MIN(frame->pixels.size.height, all->size.height - frame->y); y++) {
        uint8_t *row = nr_row_of(&shown->pixels, frame->y + y) + frame->x * pixel;
        uint8_t *kept = nr_row_of(all, frame->y + y) + frame->x * pixel;
        if (frame->blends && all->channels % 2 == 0)
            for (size_t at = 0; at < width; at += pixel)
                blend(row + at, nr_row_of(&frame->pixels, y) + at, all->channels, nr_sample_bytes(all->type));
        else
            memcpy(row, nr_row_of(&frame->pixels, y), width);
        if (frame->disposal == NR_DISPOSE_NONE)
            memcpy(kept, row, width);
        else if (frame->disposal == NR_DISPOSE_CLEAR)
            memset(kept, 0, width);
    }
    return 0;
}
