#include "clients/layer/formats.h"

#include "base/picture.h"
#include "base/util.h"

#ifdef __x86_64__
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

static void copy_32(void *to, const void *from, size_t pixels)
{
    if (to != from)
        memcpy(to, from, 4 * pixels);
}

static void copy_64(void *to, const void *from, size_t pixels)
{
    copy_32(to, from, 2 * pixels);
}

/* Of 10, 10, 10 and 2 bits, from the lowest. */
WIDE static void unpack_10(void *restrict samples, const void *restrict packed, size_t pixels)
{
    uint16_t *to = samples;
    const uint32_t *from = packed;
    for (size_t i = 0; i < pixels; i++) {
        to[4 * i] = from[i] & 1023;
        to[4 * i + 1] = from[i] >> 10 & 1023;
        to[4 * i + 2] = from[i] >> 20 & 1023;
        to[4 * i + 3] = (uint16_t)((from[i] >> 30) * (1023 / 3));
    }
}

/* The server clamps integer samples only to their bits. */
WIDE static void pack_10(void *restrict packed, const void *restrict samples, size_t pixels)
{
    uint32_t *to = packed;
    const uint16_t *from = samples;
    for (size_t i = 0; i < pixels; i++)
        to[i] = from[4 * i] | (uint32_t)from[4 * i + 1] << 10 | (uint32_t)from[4 * i + 2] << 20 |
                (uint32_t)from[4 * i + 3] >> 8 << 30;
}

/* An _SRGB format holds the same codes as its twin. */
static const struct layout {
    VkFormat format, twin;
    size_t bytes;
    nr_sample_type sample;
    uint32_t bits;
    nr_conversion *to_server, *from_server;
    bool is_bgra;
} layouts[] = {
    {VK_FORMAT_B8G8R8A8_UNORM, VK_FORMAT_B8G8R8A8_SRGB, 4, NR_U8, 8, copy_32, copy_32, .is_bgra = true},
    {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB, 4, NR_U8, 8, copy_32, copy_32},
    {VK_FORMAT_A8B8G8R8_UNORM_PACK32, VK_FORMAT_A8B8G8R8_SRGB_PACK32, 4, NR_U8, 8, copy_32, copy_32},
    {VK_FORMAT_A2B10G10R10_UNORM_PACK32, VK_FORMAT_UNDEFINED, 4, NR_U16, 10, unpack_10, pack_10},
    {VK_FORMAT_A2R10G10B10_UNORM_PACK32, VK_FORMAT_UNDEFINED, 4, NR_U16, 10, unpack_10, pack_10,
     .is_bgra = true},
    {VK_FORMAT_R16G16B16A16_UNORM, VK_FORMAT_UNDEFINED, 8, NR_U16, 16, copy_64, copy_64},
    {VK_FORMAT_R16G16B16A16_SFLOAT, VK_FORMAT_UNDEFINED, 8, NR_F16, 0, copy_64, copy_64},
};

enum { SCRGB_NITS = 80 };

static const struct space {
    VkColorSpaceKHR space;
    nr_transfer transfer;
    nr_primaries primaries;
    uint32_t unit_nits;
} spaces[] = {
    {VK_COLOR_SPACE_SRGB_NONLINEAR_KHR, NR_SDR, NR_PRIMARIES_BT709},
    {VK_COLOR_SPACE_BT709_NONLINEAR_EXT, NR_SDR, NR_PRIMARIES_BT709},
    {VK_COLOR_SPACE_DISPLAY_P3_NONLINEAR_EXT, NR_SDR, NR_PRIMARIES_P3},
    {VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT, NR_LINEAR, NR_PRIMARIES_BT709, SCRGB_NITS},
    {VK_COLOR_SPACE_BT709_LINEAR_EXT, NR_LINEAR, NR_PRIMARIES_BT709},
    {VK_COLOR_SPACE_BT2020_LINEAR_EXT, NR_LINEAR, NR_PRIMARIES_BT2020},
    {VK_COLOR_SPACE_HDR10_ST2084_EXT, NR_PQ, NR_PRIMARIES_BT2020},
    {VK_COLOR_SPACE_HDR10_HLG_EXT, NR_HLG, NR_PRIMARIES_BT2020},
};

bool nr_describe_images(const VkSwapchainCreateInfoKHR *info, nr_image_format *format)
{
    const struct layout *layout = layouts;
    while (layout->format != info->imageFormat && layout->twin != info->imageFormat)
        if (++layout == layouts + NR_COUNT(layouts))
            return false;
    const struct space *space = spaces;
    while (space->space != info->imageColorSpace)
        if (++space == spaces + NR_COUNT(spaces))
            return false;

    size_t pixels = (size_t)info->imageExtent.width * info->imageExtent.height;
    *format = (nr_image_format){.sent = {info->imageExtent.width, info->imageExtent.height,
                                         layout->is_bgra ? NR_BGRA : NR_RGBA, layout->sample, layout->bits,
                                         info->compositeAlpha == VK_COMPOSITE_ALPHA_PRE_MULTIPLIED_BIT_KHR,
                                         space->transfer, space->primaries, space->unit_nits},
                                .pixels = pixels,
                                .image_bytes = pixels * layout->bytes,
                                .sent_bytes = pixels * (layout->sample == NR_U8 ? 4 : 8),
                                .to_server = layout->to_server,
                                .from_server = layout->from_server};
    return true;
}

bool nr_may_widen(const nr_image_format *format)
{
    return format->image_bytes < format->sent_bytes && !format->sent.premultiplied;
}

nr_image_format nr_widened(nr_image_format format)
{
    format.image_bytes = format.sent_bytes;
    format.to_server = format.from_server = copy_64;
    return format;
}
