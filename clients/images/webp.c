/* WebP, still or animated, through libwebp. */
#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/image.h"

#include <math.h>
#include <stdlib.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#define RECORD_CHUNK "NRSV"

static const struct {
    const char *name;
    nr_metadata_kind kind;
} chunks[] = {{"ICCP", NR_ICC}, {"EXIF", NR_EXIF}, {"XMP ", NR_XMP}};

typedef struct reader {
    WebPBitstreamFeatures features;
    WebPAnimDecoder *decoder;
    int milliseconds; /* at the end of the last frame */
} reader;

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, "RIFF", 4) && nr_has_bytes_at(file, 8, "WEBP", 4);
}

static int open_webp(nr_image *image, nr_error *error)
{
    reader *r = image->state = calloc(1, sizeof *r);
    if (!r)
        return nr_fail_memory(error, "a picture");
    if (WebPGetFeatures(image->file.data, image->file.bytes, &r->features) != VP8_STATUS_OK)
        return nr_fail(error, -ENODATA, "it has no header");
    if (nr_size_check((nr_size){(uint32_t)r->features.width, (uint32_t)r->features.height}, "picture", error))
        return -EINVAL;
    WebPAnimInfo info;
    r->decoder = WebPAnimDecoderNew(&(WebPData){image->file.data, image->file.bytes}, NULL);
    if (!r->decoder || !WebPAnimDecoderGetInfo(r->decoder, &info))
        return nr_fail(error, -ENODATA, "its chunks are not whole");
    image->page_count = info.frame_count;
    image->is_animation = r->features.has_animation;
    image->plays = info.loop_count;
    return 0;
}

static nr_mapping find_chunk(const reader *r, const char *name)
{
    WebPChunkIterator found;
    return WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(r->decoder), name, 1, &found)
               ? (nr_mapping){(uint8_t *)found.chunk.bytes, found.chunk.size}
               : (nr_mapping){0};
}

static int read_metadata(const reader *r, nr_page *page, nr_error *error)
{
    nr_mapping found = find_chunk(r, RECORD_CHUNK);
    int status = found.bytes ? nr_block_append(&page->record, found.data, found.bytes, error) : 0;
    for (size_t i = 0; !status && i < NR_COUNT(chunks); i++) {
        nr_mapping *block = &page->metadata[chunks[i].kind];
        if ((found = find_chunk(r, chunks[i].name)).bytes)
            status = chunks[i].kind == NR_EXIF ? nr_exif_keep(block, found.data, found.bytes, error)
                                               : nr_block_append(block, found.data, found.bytes, error);
    }
    return status;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    reader *r = image->state;
    uint8_t *canvas;
    int end;
    if (!WebPAnimDecoderGetNext(r->decoder, &canvas, &end))
        return nr_fail(error, -ENODATA, "its pixels cannot be decoded");
    page->delay = (nr_delay){(uint32_t)end - (uint32_t)r->milliseconds, 1000};
    r->milliseconds = end;
    page->colours = 3;
    /* An animation may leave parts of its canvas clear, whatever its header says. */
    page->has_alpha = r->features.has_alpha || image->is_animation;
    nr_size size = {(uint32_t)r->features.width, (uint32_t)r->features.height};
    int status = nr_page_allocate(page, size, NR_U8, 3 + page->has_alpha, error);
    if (status)
        return status;
    size_t pixel = page->pixels.channels;
    nr_copy_rows(nr_row_of(&page->pixels, 0), pixel, canvas, 4, pixel, nr_size_area(size));
    return number == 0 ? read_metadata(r, page, error) : 0;
}

static void close_webp(nr_image *image)
{
    reader *r = image->state;
    WebPAnimDecoderDelete(r->decoder);
    free(r);
}

static bool encode(const nr_page *page, nr_quality quality, WebPMemoryWriter *coded)
{
    static const float qualities[NR_QUALITIES] = {75, 70, 85, 95, 75};
    const nr_plane *pixels = &page->pixels;
    WebPConfig settings;
    WebPPicture picture;
    if (!WebPConfigPreset(&settings, WEBP_PRESET_DEFAULT, qualities[quality]) || !WebPPictureInit(&picture))
        return false;
    settings.lossless = quality == NR_QUALITY_DEFAULT || quality == NR_QUALITY_LOSSLESS;
    settings.exact = settings.use_sharp_yuv = picture.use_argb = true;
    picture.width = (int)pixels->size.width;
    picture.height = (int)pixels->size.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = coded;
    bool is_coded = (page->has_alpha ? WebPPictureImportRGBA : WebPPictureImportRGB)(&picture, pixels->data,
                                                                                     (int)pixels->stride) &&
                    WebPEncode(&settings, &picture);
    WebPPictureFree(&picture);
    return is_coded;
}

static bool set_chunk(WebPMux *mux, const char *name, nr_mapping block)
{
    return !block.bytes ||
           WebPMuxSetChunk(mux, name, &(WebPData){block.data, block.bytes}, true) == WEBP_MUX_OK;
}

static bool set_metadata(WebPMux *mux, const nr_page *page)
{
    bool is_set = set_chunk(mux, RECORD_CHUNK, page->record);
    for (size_t i = 0; i < NR_COUNT(chunks); i++)
        is_set &= set_chunk(mux, chunks[i].name, page->metadata[chunks[i].kind]);
    return is_set;
}

/* Whole frames, since libwebp's animation encoder joins those that are alike. */
static bool add_page(WebPMux *mux, const nr_document *document, const nr_page *page, double *milliseconds)
{
    WebPMemoryWriter coded;
    WebPMemoryWriterInit(&coded);
    bool is_added = encode(page, document->quality, &coded);
    WebPMuxFrameInfo frame = {
        {coded.mem, coded.size}, .id = WEBP_CHUNK_ANMF, .blend_method = WEBP_MUX_NO_BLEND};
    if (document->is_animation) {
        double start = *milliseconds;
        *milliseconds += 1000.0 * page->delay.numerator / page->delay.denominator;
        frame.duration = (int)fmin(round(*milliseconds) - round(start), (1 << 24) - 1);
    }
    is_added =
        is_added && (document->is_animation ? WebPMuxPushFrame(mux, &frame, true)
                                            : WebPMuxSetImage(mux, &frame.bitstream, true)) == WEBP_MUX_OK;
    WebPMemoryWriterClear(&coded);
    return is_added;
}

static int assemble(WebPMux *mux, const nr_document *document, WebPData *whole, nr_error *error)
{
    double milliseconds = 0;
    bool is_sound = mux != NULL;
    for (uint32_t i = 0; is_sound && i < document->page_count; i++) {
        const nr_page *page;
        int status = document->next_page(document->context, &page, error);
        if (status)
            return status;
        is_sound = add_page(mux, document, page, &milliseconds) && (i > 0 || set_metadata(mux, page));
    }
    WebPMuxAnimParams animation = {.loop_count = (int)NR_MIN(document->plays, UINT16_MAX)};
    if (is_sound && document->is_animation)
        is_sound = WebPMuxSetAnimationParams(mux, &animation) == WEBP_MUX_OK;
    return is_sound && WebPMuxAssemble(mux, whole) == WEBP_MUX_OK
               ? 0
               : nr_fail(error, -EIO, "libwebp cannot encode it");
}

static int write_webp(const nr_document *document, FILE *file, nr_error *error)
{
    WebPMux *mux = WebPMuxNew();
    WebPData whole = {0};
    int status = assemble(mux, document, &whole, error);
    if (!status)
        fwrite(whole.bytes, 1, whole.size, file);
    WebPDataClear(&whole);
    WebPMuxDelete(mux);
    return status;
}

const nr_image_codec nr_webp_codec = {"WebP",
                                      ".webp.",
                                      1 << NR_ICC | 1 << NR_EXIF | 1 << NR_XMP | NR_HOLDS_CLEAR |
                                          NR_HOLDS_ALPHA | NR_HOLDS_ANIMATION | NR_HOLDS_RECORD |
                                          NR_HOLDS_LOSSLESS,
                                      recognises,
                                      open_webp,
                                      read_page,
                                      close_webp,
                                      write_webp};
