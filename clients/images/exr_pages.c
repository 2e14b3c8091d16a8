/* OpenEXR as pages: the colour of each view. */
#include "base/util.h"
#include "clients/images/exr.h"
#include "clients/images/passes.h"

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, "v/1\1", 4);
}

static int find_colour(nr_pass *pass, const nr_image *image, uint32_t view, nr_error *error)
{
    return nr_pass_find(pass, image, (nr_pass_query){NR_COLOUR, image->colour_pass, .view = (int)view},
                        error);
}

static int open_exr(nr_image *image, nr_error *error)
{
    int status = nr_exr_open(image, error);
    image->page_count = status ? 1 : nr_count_views(image, image->colour_pass);
    return status;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    nr_pass pass;
    int status = number == 0 ? nr_exr_check_whole(image, error) : 0;
    if (status || (status = find_colour(&pass, image, number, error)) ||
        (status = nr_pass_gather(&pass, image, error)))
        return status;
    *page = image->page;
    page->record = (nr_mapping){0};
    page->colours = 3;
    page->has_alpha = page->premultiplied = pass.count == 4;
    page->pixels = pass.plane;
    if (image->unusable || image->channel_count > (size_t)pass.count * image->page_count)
        image->unread = "other layers";
    if (image->keeps_overscan)
        return 0;
    const nr_window *shown = &image->display;
    size_t pixel = nr_pixel_bytes(&pass.plane);
    if (!(status = nr_page_allocate(page, shown->size, pass.plane.type, pass.count, error)))
        nr_copy_rows(nr_row_of(&page->pixels, 0), page->pixels.stride,
                     nr_row_of(&pass.plane, (uint32_t)(shown->y - pass.canvas.y)) +
                         (size_t)(shown->x - pass.canvas.x) * pixel,
                     pass.plane.stride, page->pixels.stride, shown->size.height);
    nr_pass_free(&pass);
    return status;
}

int nr_exr_replace_page(nr_image *image, uint32_t number, const nr_page *page, bool with_alpha,
                        nr_error *error)
{
    nr_pass pass;
    int status = find_colour(&pass, image, number, error);
    if (status)
        return status;
    if (!nr_size_equal(pass.canvas.size, page->pixels.size) || pass.count != page->pixels.channels)
        return nr_fail(error, -EINVAL, "the picture has another size or other channels than the first");
    pass.plane = page->pixels;
    nr_pass_scatter(&pass, page->pixels.data, with_alpha);
    return 0;
}

const nr_image_codec nr_exr_codec = {"OpenEXR",
                                     ".exr.",
                                     NR_HOLDS_CLEAR | NR_HOLDS_ALPHA | NR_HOLDS_PREMULTIPLIED |
                                         NR_HOLDS_DEPTH | NR_HOLDS_FLOATS | NR_HOLDS_HDR | NR_HOLDS_RECORD |
                                         NR_HOLDS_LOSSLESS,
                                     recognises,
                                     open_exr,
                                     read_page,
                                     nr_exr_close,
                                     nr_exr_write};
