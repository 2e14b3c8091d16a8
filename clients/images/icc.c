#include "clients/images/icc.h"

#include "base/util.h"
#include "clients/images/image.h"

#include <lcms2.h>
#include <stdlib.h>

enum { COLOUR_SPACE = 16 };

bool nr_icc_is_grey(nr_mapping icc)
{
    return nr_has_bytes_at(icc, COLOUR_SPACE, "GRAY", 4);
}

bool nr_icc_is_rgb(nr_mapping icc)
{
    return nr_has_bytes_at(icc, COLOUR_SPACE, "RGB ", 4);
}

static cmsHPROFILE open_profile(nr_mapping icc)
{
    return icc.data ? cmsOpenProfileFromMem(icc.data, (uint32_t)icc.bytes) : NULL;
}

/* Closes the profile, and returns whether it could be used. Samples beyond the colours are left as they are.
 */
static bool transform(cmsHPROFILE own, uint32_t space, uint32_t colours, const nr_plane *from,
                      const nr_plane *to)
{
    uint32_t bytes = BYTES_SH((uint32_t)nr_sample_bytes(from->type));
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform =
        own && srgb ? cmsCreateTransform(
                          own, space | CHANNELS_SH(colours) | EXTRA_SH(from->channels - colours) | bytes,
                          srgb, COLORSPACE_SH(PT_RGB) | CHANNELS_SH(3) | EXTRA_SH(to->channels - 3) | bytes,
                          INTENT_PERCEPTUAL, cmsFLAGS_BLACKPOINTCOMPENSATION)
                    : NULL;
    for (uint32_t y = 0; transform && y < from->size.height; y++)
        cmsDoTransform(transform, nr_row_of(from, y), nr_row_of(to, y), from->size.width);
    if (transform)
        cmsDeleteTransform(transform);
    cmsCloseProfile(own);
    cmsCloseProfile(srgb);
    return transform != NULL;
}

void nr_icc_to_srgb(nr_mapping icc, const nr_plane *pixels)
{
    bool is_grey = nr_icc_is_grey(icc);
    transform(open_profile(icc), COLORSPACE_SH(is_grey ? PT_GRAY : PT_RGB), is_grey ? 1 : 3, pixels, pixels);
}

int nr_lab_to_srgb(const nr_plane *pixels, bool is_signed, nr_error *error)
{
    size_t bytes = nr_sample_bytes(pixels->type);
    for (size_t at = 0; is_signed && at < pixels->stride * pixels->size.height; at += nr_pixel_bytes(pixels))
        for (size_t c = 1; c < 3; c++)
            nr_row_of(pixels, 0)[at + c * bytes + bytes - 1] ^= 0x80;
    return transform(cmsCreateLab4Profile(NULL), COLORSPACE_SH(PT_Lab), 3, pixels, pixels)
               ? 0
               : nr_fail_memory(error, "a profile");
}

int nr_page_from_cmyk(nr_page *page, bool inverted, nr_error *error)
{
    enum { BLACK = 3, INKS = 4 };
    nr_page inks = {page->pixels};
    const nr_plane *from = &inks.pixels, *to = &page->pixels;
    page->pixels.data = NULL;
    page->colours = 3;
    int status = nr_page_allocate(page, from->size, from->type, 3 + page->has_alpha, error);
    size_t bytes = nr_sample_bytes(from->type);
    uint64_t most = (1U << 8 * bytes) - 1, flip = inverted ? 0 : most;
    for (size_t i = 0; !status && i < nr_size_area(from->size); i++) {
        const uint8_t *in = from->data + i * nr_pixel_bytes(from);
        uint8_t *out = nr_row_of(to, 0) + i * nr_pixel_bytes(to);
        uint64_t light = nr_load_le(in + BLACK * bytes, bytes) ^ flip;
        for (size_t c = 0; c < 3; c++)
            nr_store_le(out + c * bytes,
                        ((nr_load_le(in + c * bytes, bytes) ^ flip) * light + most / 2) / most, bytes);
        memcpy(out + 3 * bytes, in + INKS * bytes, page->has_alpha * bytes);
    }
    if (!status)
        transform(open_profile(page->metadata[NR_ICC]), COLORSPACE_SH(PT_CMYK) | FLAVOR_SH(inverted), INKS,
                  from, to);
    nr_block_free(&page->metadata[NR_ICC]);
    nr_page_free(&inks);
    return status;
}

int nr_icc_of_primaries(nr_primaries primaries, nr_mapping *icc, nr_error *error)
{
    const cmsCIExyYTRIPLE p3 = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}},
                          bt2020 = {{0.708, 0.292, 1}, {0.17, 0.797, 1}, {0.131, 0.046, 1}};
    const double srgb_curve[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    cmsToneCurve *curve = cmsBuildParametricToneCurve(NULL, 4, srgb_curve);
    cmsHPROFILE profile = curve ? cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1},
                                                      primaries == NR_PRIMARIES_P3 ? &p3 : &bt2020,
                                                      (cmsToneCurve *[]){curve, curve, curve})
                                : NULL;
    uint8_t data[4096];
    uint32_t bytes = sizeof data;
    int status = profile && cmsSaveProfileToMem(profile, data, &bytes)
                     ? nr_block_append(icc, data, bytes, error)
                     : nr_fail_memory(error, "a profile");
    cmsCloseProfile(profile);
    cmsFreeToneCurve(curve);
    return status;
}
