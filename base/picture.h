/* Pictures and guide planes in host memory. Rows run from the top, and samples are little-endian. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NR_MAX_SIDE = 8192, NR_MAX_PLANES = 4 };

typedef struct nr_size {
    uint32_t width, height;
} nr_size;

/* The part of a larger resource that is in use. All zero means the whole of it. */
typedef struct nr_rect {
    uint32_t x, y, width, height;
} nr_rect;

typedef enum nr_sample_type { NR_U8, NR_U16, NR_F16, NR_F32 } nr_sample_type;

/* RGB, RGBA and BGRA are interleaved. The others are planar, in the order Y, Cb, Cr, alpha. */
typedef enum nr_layout { NR_RGB, NR_RGBA, NR_GREY, NR_YUV, NR_YUVA, NR_BGRA } nr_layout;

typedef enum nr_matrix { NR_BT601, NR_BT709, NR_BT2020 } nr_matrix;
typedef enum nr_range { NR_RANGE_LIMITED, NR_RANGE_FULL } nr_range;

/* The network sees an SDR picture as it is, whatever its curve and primaries, and any other as a proxy. */
typedef enum nr_transfer { NR_SDR, NR_LINEAR, NR_PQ, NR_HLG } nr_transfer;
typedef enum nr_primaries {
    NR_PRIMARIES_BT709,
    NR_PRIMARIES_BT2020,
    NR_PRIMARIES_P3,
    NR_ACESCG,
    NR_ACES /* AP0 */
} nr_primaries;

/* Where a chroma sample lies among the pixels that it covers. */
typedef enum nr_siting { NR_SITING_CENTRE, NR_SITING_LEFT, NR_SITING_TOP_LEFT } nr_siting;

typedef struct nr_format {
    nr_layout layout;
    nr_sample_type type;
    uint32_t bits;      /* low bits in use: 8 for NR_U8, 9 to 16 for NR_U16; ignored for floats */
    bool premultiplied; /* the colour has been multiplied by alpha */

    /* Planar layouts only. They take integer samples. */
    uint32_t chroma_shift_x, chroma_shift_y; /* log2 of the subsampling: up to 2 and 1 */
    nr_siting siting;
    nr_matrix matrix;
    nr_range range;

    nr_transfer transfer;
    nr_primaries primaries;
} nr_format;

typedef struct nr_picture {
    nr_format format;
    nr_size size;
    nr_rect rect;
    uint8_t *data[NR_MAX_PLANES];
    size_t stride[NR_MAX_PLANES]; /* bytes from one row to the next */
} nr_picture;

/* Interleaved samples that guide a frame. Integers stand for 0 to 1. With no data, there is no plane. */
typedef struct nr_plane {
    const uint8_t *data;
    nr_sample_type type;
    uint32_t channels;
    nr_size size;
    nr_rect rect;
    size_t stride;
} nr_plane;

/* Linear RGB in each of the primaries, as BT.709. */
extern const double nr_to_bt709[NR_ACES + 1][3][3];

size_t nr_sample_bytes(nr_sample_type type);
bool nr_format_is_planar(const nr_format *format);
bool nr_format_has_alpha(const nr_format *format);
bool nr_format_equal(const nr_format *a, const nr_format *b);
uint32_t nr_format_planes(const nr_format *format);

/* One plane of a picture of `size`. Chroma sizes round up. */
nr_size nr_format_plane_size(const nr_format *format, nr_size size, uint32_t plane);
size_t nr_format_row_bytes(const nr_format *format, nr_size size, uint32_t plane);

/* A picture whose rows and planes follow one another without gaps. */
size_t nr_picture_packed_bytes(const nr_format *format, nr_size size);
nr_picture nr_picture_packed(const nr_format *format, nr_size size, uint8_t *data);

/* Copies the pixels between pictures of one format and size. */
void nr_picture_copy(const nr_picture *to, const nr_picture *from);
void nr_copy_rows(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride, size_t row_bytes,
                  size_t rows);

/* The rectangle itself, or the whole resource in place of an all-zero one. */
nr_rect nr_rect_resolve(nr_rect rect, nr_size resource);

/* Each returns 0, or -EINVAL with a sentence that calls the thing `name`. */
int nr_size_check(nr_size size, const char *name, nr_error *error);
int nr_rect_check(nr_rect rect, nr_size resource, const char *name, nr_error *error);
int nr_format_check(const nr_format *format, nr_error *error);
int nr_picture_check(const nr_picture *picture, const char *name, nr_error *error);
int nr_plane_check(const nr_plane *plane, uint32_t least_channels, const char *name, nr_error *error);

static inline bool nr_size_equal(nr_size a, nr_size b)
{
    return a.width == b.width && a.height == b.height;
}

static inline size_t nr_size_area(nr_size size)
{
    return (size_t)size.width * size.height;
}
