#include "clients/video/output/fitted_page.h"

#include "base/util.h"
#include "clients/images/conversion.h"
#include "clients/images/exif.h"
#include "clients/images/icc.h"
#include "clients/video/input/transparency.h"

static nr_page_format format_for(const nr_page *page, const nr_origin *origin, const nr_target *target)
{
    unsigned holds = target->holds;
    nr_page_format wanted = nr_format_of_page(page);
    if (origin && origin->page.colours == 1 && !origin->file)
        wanted.colours = 1;
    if (!(holds & NR_HOLDS_GREY))
        wanted.colours = 3;
    wanted.has_alpha &= (holds & NR_HOLDS_CLEAR) != 0;
    wanted.background = 1;
    bool was_float = wanted.type == NR_F32;
    if (was_float && origin && !origin->file)
        wanted.type = origin->page.pixels.type;
    if (target->codec == &nr_exr_codec && !was_float)
        return (nr_page_format){NR_F16, 3, wanted.has_alpha, true, NR_LINEAR, wanted.primaries};
    if (!was_float && wanted.transfer != NR_SDR && !(holds & NR_HOLDS_HDR))
        wanted.transfer = NR_SDR;
    if (!was_float && (wanted.transfer != page->transfer || !(holds & 1 << NR_ICC)))
        wanted.primaries = NR_PRIMARIES_BT709;
    wanted.premultiplied |= target->codec == &nr_exr_codec;
    wanted.type = holds & NR_HOLDS_DEPTH ? wanted.type : NR_U8;
    return wanted;
}

/* TIFF's channels beyond alpha go back beside the new colours. */
static int restore_further_samples(nr_page *page, const nr_origin *origin, nr_error *error)
{
    const nr_plane *old = &origin->page.pixels;
    nr_page rendered = {page->pixels};
    page->pixels.data = NULL;
    int status = nr_page_allocate(page, old->size, old->type, old->channels, error);
    if (!status) {
        size_t own = nr_pixel_bytes(&rendered.pixels);
        memcpy(nr_row_of(&page->pixels, 0), old->data, old->stride * old->size.height);
        nr_copy_rows(nr_row_of(&page->pixels, 0), nr_pixel_bytes(old), rendered.pixels.data, own, own,
                     nr_size_area(old->size));
    }
    nr_page_free(&rendered);
    return status;
}

static int take_metadata(nr_page *page, const nr_origin *origin, unsigned holds, nr_error *error)
{
    const nr_page *old = &origin->page;
    int status = 0;
    for (int kind = 0; !status && kind < NR_METADATA_KINDS; kind++)
        if (old->metadata[kind].data && holds & 1U << kind)
            status = nr_block_append(&page->metadata[kind], old->metadata[kind].data,
                                     old->metadata[kind].bytes, error);
    if (origin->is_changed) {
        nr_exif_set_upright(page->metadata[NR_EXIF], page->pixels.size);
        nr_xmp_set_upright(page->metadata[NR_XMP]);
    }
    memcpy(page->dpi, old->dpi, sizeof page->dpi);
    page->tiff_compression = old->tiff_compression;
    page->delay = old->delay;
    /* Where the format has no other place for the resolution. */
    if (!status && !page->metadata[NR_EXIF].data && holds & 1 << NR_EXIF && !(holds & NR_HOLDS_RESOLUTION) &&
        old->dpi[0] > 0)
        status = nr_exif_of_resolution(old->dpi, &page->metadata[NR_EXIF], error);
    return status;
}

/* Viewers take a still with no profile for sRGB. */
static int settle_profile(nr_page *page, const AVFrame *frame, unsigned holds, nr_error *error)
{
    nr_mapping *icc = &page->metadata[NR_ICC];
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
    int status =
        own && !icc->data && holds & 1 << NR_ICC ? nr_block_append(icc, own->data, own->size, error) : 0;
    if (page->colours == 1 ? nr_icc_is_rgb(*icc) : nr_icc_is_grey(*icc))
        nr_block_free(icc);
    bool needs_one = page->transfer == NR_SDR && page->primaries != NR_PRIMARIES_BT709 && page->colours == 3;
    return status || icc->data || !needs_one ? status : nr_icc_of_primaries(page->primaries, icc, error);
}

int nr_fitted_page(nr_page *page, AVFrame **frame, const nr_target *target, struct SwsContext **scaler,
                   nr_error *error)
{
    *page = (nr_page){0};
    if (!(target->holds & NR_HOLDS_CLEAR) && !target->options->drop_unfit &&
        nr_transparency_of(*frame) != NR_OPAQUE)
        return nr_refuse_loss(target, "the alpha that a later frame has", "a sequence of .png", error);
    int status = nr_page_from_frame(page, frame, scaler, error);
    const nr_origin *origin = nr_origin_of(*frame);
    if (status || (status = nr_page_convert(page, format_for(page, origin, target), error)))
        return status;
    const nr_page *old = origin ? &origin->page : NULL;
    if (old && old->pixels.data && !origin->is_changed && target->codec == &nr_tiff_codec &&
        old->pixels.type == page->pixels.type && old->colours == page->colours &&
        old->has_alpha == page->has_alpha)
        status = restore_further_samples(page, origin, error);
    if (!status && origin)
        status = take_metadata(page, origin, target->holds, error);
    return status ? status : settle_profile(page, *frame, target->holds, error);
}
