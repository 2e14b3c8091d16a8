#include "base/picture.h"

#include "base/util.h"

/* From the primaries' published coordinates. P3 has a D65 white, and that of ACES is adapted by Bradford's
 * method. */
const double nr_to_bt709[NR_ACES + 1][3][3] = {
    [NR_PRIMARIES_BT709] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
    [NR_PRIMARIES_BT2020] = {{1.6604910, -0.5876411, -0.0728499},
                             {-0.1245505, 1.1328999, -0.0083494},
                             {-0.0181508, -0.1005789, 1.1187297}},
    [NR_PRIMARIES_P3] = {{1.2249402, -0.2249402, 0},
                         {-0.0420570, 1.0420570, 0},
                         {-0.0196376, -0.0786360, 1.0982736}},
    [NR_ACESCG] = {{1.7050510, -0.6217921, -0.0832589},
                   {-0.1302564, 1.1408047, -0.0105483},
                   {-0.0240034, -0.1289690, 1.1529724}},
    [NR_ACES] = {{2.5216862, -1.1341309, -0.3875553},
                 {-0.2764799, 1.3727191, -0.0962392},
                 {-0.0153781, -0.1529753, 1.1683534}},
};

size_t nr_sample_bytes(nr_sample_type type)
{
    return type == NR_U8 ? 1 : type == NR_F32 ? 4 : 2;
}

bool nr_format_is_planar(const nr_format *format)
{
    return format->layout != NR_RGB && format->layout != NR_RGBA && format->layout != NR_BGRA;
}

bool nr_format_has_alpha(const nr_format *format)
{
    return format->layout == NR_RGBA || format->layout == NR_BGRA || format->layout == NR_YUVA;
}

bool nr_format_equal(const nr_format *a, const nr_format *b)
{
    return a->layout == b->layout && a->type == b->type && a->bits == b->bits &&
           a->premultiplied == b->premultiplied && a->chroma_shift_x == b->chroma_shift_x &&
           a->chroma_shift_y == b->chroma_shift_y && a->siting == b->siting && a->matrix == b->matrix &&
           a->range == b->range && a->transfer == b->transfer && a->primaries == b->primaries;
}

uint32_t nr_format_planes(const nr_format *format)
{
    return format->layout == NR_YUVA ? 4 : format->layout == NR_YUV ? 3 : 1;
}

nr_size nr_format_plane_size(const nr_format *format, nr_size size, uint32_t plane)
{
    if (plane != 1 && plane != 2)
        return size;
    return (nr_size){(uint32_t)nr_divide_up(size.width, 1U << format->chroma_shift_x),
                     (uint32_t)nr_divide_up(size.height, 1U << format->chroma_shift_y)};
}

size_t nr_format_row_bytes(const nr_format *format, nr_size size, uint32_t plane)
{
    size_t channels = nr_format_is_planar(format) ? 1 : nr_format_has_alpha(format) ? 4 : 3;
    return nr_format_plane_size(format, size, plane).width * channels * nr_sample_bytes(format->type);
}

static size_t packed_plane_bytes(const nr_format *format, nr_size size, uint32_t plane)
{
    return nr_format_row_bytes(format, size, plane) * nr_format_plane_size(format, size, plane).height;
}

size_t nr_picture_packed_bytes(const nr_format *format, nr_size size)
{
    size_t bytes = 0;
    for (uint32_t plane = 0; plane < nr_format_planes(format); plane++)
        bytes += packed_plane_bytes(format, size, plane);
    return bytes;
}

nr_picture nr_picture_packed(const nr_format *format, nr_size size, uint8_t *data)
{
    nr_picture picture = {.format = *format, .size = size};
    for (uint32_t plane = 0; plane < nr_format_planes(format); plane++) {
        picture.data[plane] = data;
        picture.stride[plane] = nr_format_row_bytes(format, size, plane);
        data += packed_plane_bytes(format, size, plane);
    }
    return picture;
}

void nr_copy_rows(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride, size_t row_bytes,
                  size_t rows)
{
    if (to_stride == row_bytes && from_stride == row_bytes)
        memcpy(to, from, rows * row_bytes);
    else
        for (size_t row = 0; row < rows; row++)
            memcpy(to + row * to_stride, from + row * from_stride, row_bytes);
}

void nr_picture_copy(const nr_picture *to, const nr_picture *from)
{
    for (uint32_t i = 0; i < nr_format_planes(&to->format); i++)
        nr_copy_rows(to->data[i], to->stride[i], from->data[i], from->stride[i],
                     nr_format_row_bytes(&to->format, to->size, i),
                     nr_format_plane_size(&to->format, to->size, i).height);
}

nr_rect nr_rect_resolve(nr_rect rect, nr_size resource)
{
    bool whole = !rect.x && !rect.y && !rect.width && !rect.height;
    return whole ? (nr_rect){0, 0, resource.width, resource.height} : rect;
}

int nr_size_check(nr_size size, const char *name, nr_error *error)
{
    if (!size.width || !size.height || size.width > NR_MAX_SIDE || size.height > NR_MAX_SIDE)
        return nr_fail(error, -EINVAL, "a %ux%u %s is outside the limits of 1x1 to %dx%d", size.width,
                       size.height, name, NR_MAX_SIDE, NR_MAX_SIDE);
    return 0;
}

int nr_rect_check(nr_rect rect, nr_size resource, const char *name, nr_error *error)
{
    rect = nr_rect_resolve(rect, resource);
    if (!rect.width || !rect.height || (uint64_t)rect.x + rect.width > resource.width ||
        (uint64_t)rect.y + rect.height > resource.height)
        return nr_fail(error, -EINVAL, "the %ux%u rectangle at %u,%u is not inside the %ux%u %s", rect.width,
                       rect.height, rect.x, rect.y, resource.width, resource.height, name);
    return 0;
}

int nr_format_check(const nr_format *format, nr_error *error)
{
    if ((unsigned)format->layout > NR_BGRA || (unsigned)format->type > NR_F32 ||
        (unsigned)format->siting > NR_SITING_TOP_LEFT || (unsigned)format->matrix > NR_BT2020 ||
        (unsigned)format->range > NR_RANGE_FULL || (unsigned)format->transfer > NR_HLG ||
        (unsigned)format->primaries > NR_ACES)
        return nr_fail(error, -EINVAL, "the picture's format is unknown");
    if ((format->type == NR_U8 && format->bits != 8) ||
        (format->type == NR_U16 && (format->bits < 9 || format->bits > 16)))
        return nr_fail(error, -EINVAL, "%u bits do not suit a %zu-byte sample", format->bits,
                       nr_sample_bytes(format->type));
    if (nr_format_is_planar(format) && format->type != NR_U8 && format->type != NR_U16)
        return nr_fail(error, -EINVAL, "YUV and grey pictures take integer samples");

    bool has_chroma = nr_format_planes(format) > 1;
    if (format->chroma_shift_x > (has_chroma ? 2 : 0) || format->chroma_shift_y > (has_chroma ? 1 : 0))
        return nr_fail(error, -EINVAL, "the chroma subsampling does not suit the picture's format");
    if (format->premultiplied && !nr_format_has_alpha(format))
        return nr_fail(error, -EINVAL, "a picture with no alpha cannot be premultiplied");
    return 0;
}

/* Devices address a plane with 32-bit offsets. */
static int check_stride(size_t stride, size_t row_bytes, uint32_t rows, const char *name, nr_error *error)
{
    if (stride < row_bytes || stride > INT32_MAX / rows)
        return nr_fail(error, -EINVAL, "the %s's stride of %zu bytes is outside %zu to %u", name, stride,
                       row_bytes, INT32_MAX / rows);
    return 0;
}

int nr_picture_check(const nr_picture *picture, const char *name, nr_error *error)
{
    const nr_format *format = &picture->format;
    if (nr_format_check(format, error) || nr_size_check(picture->size, name, error) ||
        nr_rect_check(picture->rect, picture->size, name, error))
        return -EINVAL;
    for (uint32_t plane = 0; plane < nr_format_planes(format); plane++) {
        if (!picture->data[plane])
            return nr_fail(error, -EINVAL, "plane %u of the %s is missing", plane, name);
        if (check_stride(picture->stride[plane], nr_format_row_bytes(format, picture->size, plane),
                         picture->size.height, name, error))
            return -EINVAL;
    }
    return 0;
}

int nr_plane_check(const nr_plane *plane, uint32_t least_channels, const char *name, nr_error *error)
{
    if (!plane->data)
        return 0;
    if ((unsigned)plane->type > NR_F32)
        return nr_fail(error, -EINVAL, "the %s's sample type is unknown", name);
    if (plane->channels < least_channels || plane->channels > 4)
        return nr_fail(error, -EINVAL, "the %s has %u channels, and needs %u to 4", name, plane->channels,
                       least_channels);
    if (nr_size_check(plane->size, name, error) || nr_rect_check(plane->rect, plane->size, name, error))
        return -EINVAL;
    size_t row_bytes = (size_t)plane->size.width * plane->channels * nr_sample_bytes(plane->type);
    return check_stride(plane->stride, row_bytes, plane->size.height, name, error);
}
