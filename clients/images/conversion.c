#include "clients/images/conversion.h"

#include "base/util.h"

#include <half.h>
#include <math.h>

/* Diffuse white is 1 in linear light. ITU-R BT.2408 puts it at 203 nits, and at three quarters of HLG's
 * signal. */
#define PQ_PEAK (10000.0F / 203)
#define HLG_WHITE 0.26496F

enum { ALPHA = 3 };

nr_page_format nr_format_of_page(const nr_page *page)
{
    return (nr_page_format){page->pixels.type,   page->colours,  page->has_alpha,
                            page->premultiplied, page->transfer, page->primaries};
}

static float load(const uint8_t *at, nr_sample_type type)
{
    float value;
    if (type == NR_U8)
        return (float)*at / UINT8_MAX;
    if (type == NR_U16)
        return (float)nr_load_le(at, 2) / UINT16_MAX;
    if (type == NR_F16)
        return imath_half_to_float((uint16_t)nr_load_le(at, 2));
    memcpy(&value, at, sizeof value);
    return value;
}

static float clipped(float value)
{
    return value > 0 ? NR_MIN(value, 1) : 0;
}

static void store(uint8_t *at, nr_sample_type type, float value)
{
    if (type == NR_U8)
        *at = (uint8_t)lrintf(clipped(value) * UINT8_MAX);
    else if (type == NR_U16)
        nr_store_le(at, (uint64_t)lrintf(clipped(value) * UINT16_MAX), 2);
    else if (type == NR_F16)
        nr_store_le(at, imath_float_to_half(value), 2);
    else
        memcpy(at, &value, sizeof value);
}

static float to_linear(float signal, nr_transfer transfer)
{
    if (transfer == NR_SDR)
        return signal <= 0.04045F ? signal / 12.92F : powf((signal + 0.055F) / 1.055F, 2.4F);
    if (transfer == NR_HLG)
        return (signal <= 0.5F ? signal * signal / 3
                               : (expf((signal - 0.55991073F) / 0.17883277F) + 0.28466892F) / 12) /
               HLG_WHITE;
    if (transfer == NR_LINEAR)
        return signal;
    float root = powf(clipped(signal), 1 / 78.84375F);
    return PQ_PEAK * powf(fmaxf(root - 0.8359375F, 0) / (18.8515625F - 18.6875F * root), 1 / 0.15930176F);
}

static float to_srgb(float light)
{
    return light <= 0.0031308F ? light * 12.92F : 1.055F * powf(light, 1 / 2.4F) - 0.055F;
}

static void change_light(float pixel[4], const nr_page_format *from, const nr_page_format *to)
{
    const double(*matrix)[3] =
        nr_to_bt709[from->primaries == to->primaries ? NR_PRIMARIES_BT709 : from->primaries];
    float light[3];
    for (int c = 0; c < 3; c++)
        light[c] = to_linear(pixel[c], from->transfer);
    for (int c = 0; c < 3; c++) {
        pixel[c] = (float)(matrix[c][0] * light[0] + matrix[c][1] * light[1] + matrix[c][2] * light[2]);
        pixel[c] = to->transfer == NR_SDR ? to_srgb(pixel[c]) : pixel[c];
    }
}

static void convert_pixel(uint8_t *out, const nr_page_format *to, const uint8_t *in,
                          const nr_page_format *from)
{
    size_t from_bytes = nr_sample_bytes(from->type), to_bytes = nr_sample_bytes(to->type);
    float pixel[4] = {[ALPHA] = from->has_alpha ? load(in + from->colours * from_bytes, from->type) : 1};
    float divisor = from->premultiplied && pixel[ALPHA] > 0 ? pixel[ALPHA] : 1;
    for (uint32_t c = 0; c < 3; c++)
        pixel[c] = load(in + c % from->colours * from_bytes, from->type) / divisor;
    if (to->transfer != from->transfer || to->primaries != from->primaries)
        change_light(pixel, from, to);
    if (to->colours == 1)
        pixel[0] = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
    /* Premultiplied colour with no alpha is a glow, and stays. */
    float weight = from->premultiplied && pixel[ALPHA] <= 0 ? 1 : pixel[ALPHA];
    for (uint32_t c = 0; c < to->colours; c++)
        store(out + c * to_bytes, to->type,
              !to->has_alpha      ? pixel[c] * weight + to->background * (1 - pixel[ALPHA])
              : to->premultiplied ? pixel[c] * weight
                                  : pixel[c]);
    if (to->has_alpha)
        store(out + to->colours * to_bytes, to->type, pixel[ALPHA]);
}

int nr_page_convert(nr_page *page, nr_page_format wanted, nr_error *error)
{
    const nr_page_format own = nr_format_of_page(page);
    wanted.premultiplied &= wanted.has_alpha;
    if (own.type == wanted.type && own.colours == wanted.colours && own.has_alpha == wanted.has_alpha &&
        own.premultiplied == wanted.premultiplied && own.transfer == wanted.transfer &&
        own.primaries == wanted.primaries)
        return 0;
    nr_page made = {0};
    const nr_plane *from = &page->pixels, *to = &made.pixels;
    int status = nr_page_allocate(&made, from->size, wanted.type, wanted.colours + wanted.has_alpha, error);
    if (status)
        return status;
    size_t from_step = nr_pixel_bytes(from), to_step = nr_pixel_bytes(to);
    for (uint32_t y = 0; y < from->size.height; y++)
        for (size_t x = 0; x < from->size.width; x++)
            convert_pixel(nr_row_of(to, y) + x * to_step, &wanted, nr_row_of(from, y) + x * from_step, &own);
    nr_page_free_pixels(page);
    page->pixels = made.pixels;
    page->colours = wanted.colours;
    page->has_alpha = wanted.has_alpha;
    page->premultiplied = wanted.premultiplied;
    page->transfer = wanted.transfer;
    page->primaries = wanted.primaries;
    return 0;
}
