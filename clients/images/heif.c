/* AVIF and HEIC, through libheif, which turns the picture upright and joins its tiles. */
#include "base/util.h"
#include "clients/images/colour_codes.h"
#include "clients/images/exif.h"
#include "clients/images/heif_tiles.h"
#include "clients/images/image.h"

#include <libheif/heif.h>
#include <stdlib.h>

#define XMP_TYPE "application/rdf+xml"
#define RECORD_TYPE "application/x-" NR_RECORD_NAME

enum { MOST_BLOCKS = 16 };

typedef struct reader {
    struct heif_context *file;
    heif_item_id *pages;
} reader;

static int result_of(struct heif_error result, nr_error *error)
{
    if (result.code == heif_error_Ok)
        return 0;
    bool is_damage =
        result.code == heif_error_Invalid_input || result.code == heif_error_Decoder_plugin_error;
    return nr_fail(error, is_damage ? -ENODATA : -EINVAL, "%s", result.message);
}

static bool has_brand(nr_mapping file, const char *brand)
{
    enum { MOST_BRAND_BYTES = 256 };
    return nr_has_bytes_at(file, 4, "ftyp", 4) &&
           (nr_has_bytes_at(file, 8, brand, 4) ||
            heif_has_compatible_brand(file.data, (int)NR_MIN(file.bytes, MOST_BRAND_BYTES), brand) == 1);
}

/* An animated AVIF is a video. */
static bool is_avif(nr_mapping file)
{
    return has_brand(file, "avif") && !has_brand(file, "avis");
}

static bool is_heic(nr_mapping file)
{
    return (has_brand(file, "heic") || has_brand(file, "heix") || has_brand(file, "mif1")) &&
           !has_brand(file, "avif") && !has_brand(file, "avis") && !has_brand(file, "msf1");
}

static int check_page(nr_image *image, heif_item_id id, nr_error *error)
{
    struct heif_image_handle *page = NULL;
    int status = result_of(heif_context_get_image_handle(((reader *)image->state)->file, id, &page), error);
    if (status)
        return status;
    nr_size size = {(uint32_t)heif_image_handle_get_width(page),
                    (uint32_t)heif_image_handle_get_height(page)};
    if (heif_image_handle_get_number_of_auxiliary_images(page, LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA) > 0)
        image->unread = "depth or gain map";
    heif_image_handle_release(page);
    return nr_size_check(size, "picture", error);
}

static int open_heif(nr_image *image, nr_error *error)
{
    reader *r = image->state = calloc(1, sizeof *r);
    if (!r || !(r->file = heif_context_alloc()))
        return nr_fail_memory(error, "a picture");
    heif_item_id primary;
    int status = result_of(
        heif_context_read_from_memory_without_copy(r->file, image->file.data, image->file.bytes, NULL),
        error);
    if (status || (status = result_of(heif_context_get_primary_image_ID(r->file, &primary), error)))
        return status;
    int count = heif_context_get_number_of_top_level_images(r->file);
    if (!(r->pages = calloc((size_t)count + 1, sizeof *r->pages)))
        return nr_fail_memory(error, "a picture");
    heif_context_get_list_of_top_level_image_IDs(r->file, r->pages + 1, count);
    r->pages[0] = primary;
    image->page_count = 1;
    for (int i = 1; i <= count; i++)
        if (r->pages[i] != primary && !nr_heif_is_tile(image->file, r->pages[i]))
            r->pages[image->page_count++] = r->pages[i];
    for (uint32_t i = 0; !status && i < image->page_count; i++)
        status = check_page(image, r->pages[i], error);
    return status;
}

/* EXIF data comes after the offset of its header. */
static int read_block(const struct heif_image_handle *handle, heif_item_id id, nr_page *page, nr_error *error)
{
    const char *type = heif_image_handle_get_metadata_content_type(handle, id);
    size_t bytes = heif_image_handle_get_metadata_size(handle, id);
    uint8_t *data = malloc(bytes + 1);
    int status = data ? result_of(heif_image_handle_get_metadata(handle, id, data), error)
                      : nr_fail_memory(error, "a picture");
    if (!status && strcmp(heif_image_handle_get_metadata_type(handle, id), "Exif") == 0 && bytes > 4)
        status = nr_exif_keep(&page->metadata[NR_EXIF], data + 4, bytes - 4, error);
    else if (!status && strcmp(type, XMP_TYPE) == 0 && !page->metadata[NR_XMP].data)
        status = nr_block_append(&page->metadata[NR_XMP], data, bytes, error);
    else if (!status && strcmp(type, RECORD_TYPE) == 0)
        status = nr_block_append(&page->record, data, bytes, error);
    free(data);
    return status;
}

static int read_metadata(const struct heif_image_handle *handle, nr_page *page, nr_error *error)
{
    struct heif_color_profile_nclx *codes = NULL;
    if (heif_image_handle_get_nclx_color_profile(handle, &codes).code == heif_error_Ok) {
        page->primaries = nr_primaries_of_code(codes->color_primaries);
        page->transfer = nr_transfer_of_code(codes->transfer_characteristics);
        heif_nclx_color_profile_free(codes);
    }
    nr_mapping *icc = &page->metadata[NR_ICC];
    if ((icc->bytes = heif_image_handle_get_raw_color_profile_size(handle)) &&
        !(icc->data = malloc(icc->bytes)))
        return nr_fail_memory(error, "a picture");
    int status = icc->data ? result_of(heif_image_handle_get_raw_color_profile(handle, icc->data), error) : 0;
    heif_item_id ids[MOST_BLOCKS];
    int count = heif_image_handle_get_list_of_metadata_block_IDs(handle, NULL, ids, MOST_BLOCKS);
    for (int i = 0; !status && i < count; i++)
        status = read_block(handle, ids[i], page, error);
    /* The file's own rotation is the one that counts, and has been applied. */
    if (nr_exif_orientation(page->metadata[NR_EXIF]) > 1)
        nr_exif_set_upright(page->metadata[NR_EXIF], page->pixels.size);
    nr_xmp_set_upright(page->metadata[NR_XMP]);
    return status;
}

static enum heif_chroma chroma_of(const nr_page *page, bool is_deep)
{
    if (is_deep)
        return page->has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE;
    return page->has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
}

static void copy_samples(const nr_plane *to, int to_bits, const nr_plane *from, int from_bits)
{
    uint64_t to_most = (1U << to_bits) - 1, from_most = (1U << from_bits) - 1;
    size_t bytes = nr_sample_bytes(to->type);
    for (uint32_t y = 0; y < to->size.height; y++)
        for (size_t at = 0; at < nr_pixel_bytes(to) * to->size.width; at += bytes)
            nr_store_le(nr_row_of(to, y) + at,
                        (nr_load_le(nr_row_of(from, y) + at, bytes) * to_most + from_most / 2) / from_most,
                        bytes);
}

static nr_plane plane_of(struct heif_image *picture, const nr_plane *like)
{
    int stride = 0;
    nr_plane plane = *like;
    plane.data = heif_image_get_plane(picture, heif_channel_interleaved, &stride);
    plane.stride = (size_t)stride;
    return plane;
}

static int read_pixels(const struct heif_image_handle *handle, nr_page *page, nr_error *error)
{
    bool is_deep = heif_image_handle_get_luma_bits_per_pixel(handle) > 8;
    page->colours = 3;
    page->has_alpha = heif_image_handle_has_alpha_channel(handle);
    page->premultiplied = page->has_alpha && heif_image_handle_is_premultiplied_alpha(handle);
    struct heif_image *picture = NULL;
    int status = result_of(
        heif_decode_image(handle, &picture, heif_colorspace_RGB, chroma_of(page, is_deep), NULL), error);
    if (status)
        return status;
    nr_size size = {(uint32_t)heif_image_get_width(picture, heif_channel_interleaved),
                    (uint32_t)heif_image_get_height(picture, heif_channel_interleaved)};
    if (!(status = nr_page_allocate(page, size, is_deep ? NR_U16 : NR_U8, 3 + page->has_alpha, error))) {
        nr_plane decoded = plane_of(picture, &page->pixels);
        copy_samples(&page->pixels, is_deep ? 16 : 8, &decoded,
                     is_deep ? heif_image_get_bits_per_pixel_range(picture, heif_channel_interleaved) : 8);
    }
    heif_image_release(picture);
    return status;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    const reader *r = image->state;
    struct heif_image_handle *handle = NULL;
    int status = result_of(heif_context_get_image_handle(r->file, r->pages[number], &handle), error);
    if (!status && !(status = read_pixels(handle, page, error)))
        status = read_metadata(handle, page, error);
    heif_image_handle_release(handle);
    return status;
}

static void close_heif(nr_image *image)
{
    reader *r = image->state;
    heif_context_free(r->file);
    free(r->pages);
    free(r);
}

static int make_picture(const nr_page *page, const struct heif_color_profile_nclx *codes, int deep_bits,
                        struct heif_image **picture, nr_error *error)
{
    bool is_deep = page->pixels.type == NR_U16;
    int width = (int)page->pixels.size.width, height = (int)page->pixels.size.height,
        bits = is_deep ? deep_bits : 8;
    int status = result_of(
        heif_image_create(width, height, heif_colorspace_RGB, chroma_of(page, is_deep), picture), error);
    if (status || (status = result_of(
                       heif_image_add_plane(*picture, heif_channel_interleaved, width, height, bits), error)))
        return status;
    nr_plane plane = plane_of(*picture, &page->pixels);
    copy_samples(&plane, bits, &page->pixels, is_deep ? 16 : 8);
    nr_mapping icc = page->metadata[NR_ICC];
    if (icc.data)
        status = result_of(heif_image_set_raw_color_profile(*picture, "prof", icc.data, icc.bytes), error);
    return status ? status : result_of(heif_image_set_nclx_color_profile(*picture, codes), error);
}

static int add_metadata(struct heif_context *file, const struct heif_image_handle *handle,
                        const nr_page *page, nr_error *error)
{
    nr_mapping exif = page->metadata[NR_EXIF], xmp = page->metadata[NR_XMP], record = page->record;
    int status = 0;
    if (exif.data)
        status = result_of(heif_context_add_exif_metadata(file, handle, exif.data, (int)exif.bytes), error);
    if (!status && xmp.data)
        status = result_of(heif_context_add_XMP_metadata(file, handle, xmp.data, (int)xmp.bytes), error);
    if (!status && record.data)
        status = result_of(heif_context_add_generic_metadata(file, handle, record.data, (int)record.bytes,
                                                             "mime", RECORD_TYPE),
                           error);
    return status;
}

static int add_page(struct heif_context *file, struct heif_encoder *encoder, const nr_page *page,
                    bool is_lossless, nr_error *error)
{
    struct heif_color_profile_nclx codes = {
        1, nr_code_of_primaries(page->primaries), nr_code_of_transfer(page->transfer),
        is_lossless ? heif_matrix_coefficients_RGB_GBR : heif_matrix_coefficients_ITU_R_BT_601_6, true};
    struct heif_encoding_options *options = heif_encoding_options_alloc();
    if (!options)
        return nr_fail_memory(error, "a picture");
    options->output_nclx_profile = &codes;
    options->macOS_compatibility_workaround_no_nclx_profile = false;
    options->save_two_colr_boxes_when_ICC_and_nclx_available = true;
    struct heif_image *picture = NULL;
    struct heif_image_handle *handle = NULL;
    int status = make_picture(page, &codes, is_lossless ? 12 : 10, &picture, error);
    if (!status &&
        !(status = result_of(heif_context_encode_image(file, picture, encoder, options, &handle), error)))
        status = add_metadata(file, handle, page, error);
    heif_image_handle_release(handle);
    heif_image_release(picture);
    heif_encoding_options_free(options);
    return status;
}

static struct heif_error write_bytes(struct heif_context *file, const void *data, size_t bytes, void *stream)
{
    (void)file;
    fwrite(data, 1, bytes, stream);
    return (struct heif_error){.message = ""};
}

/* Phones decode only 4:2:0 HEVC. An encoder that lacks one of these parameters does without it. */
static void set_quality(struct heif_encoder *encoder, enum heif_compression_format format, nr_quality quality)
{
    static const int avif_qualities[NR_QUALITIES] = {92, 55, 75, 92, 100},
                     heic_qualities[] = {70, 40, 55, 70, 100};
    bool is_hevc = format == heif_compression_HEVC, is_lossless = quality == NR_QUALITY_LOSSLESS;
    heif_encoder_set_lossy_quality(encoder, (is_hevc ? heic_qualities : avif_qualities)[quality]);
    heif_encoder_set_lossless(encoder, is_lossless);
    heif_encoder_set_parameter(encoder, "chroma",
                               is_lossless || (!is_hevc && quality != NR_QUALITY_LOW) ? "444" : "420");
    heif_encoder_set_parameter(encoder, "lossless-alpha", "true");
}

static int write_heif(const nr_document *document, enum heif_compression_format format, FILE *stream,
                      nr_error *error)
{
    struct heif_context *file = heif_context_alloc();
    struct heif_encoder *encoder = NULL;
    int status = file ? 0 : nr_fail_memory(error, "a picture");
    if (!status && heif_context_get_encoder_for_format(file, format, &encoder).code != heif_error_Ok)
        status =
            nr_fail(error, -EINVAL, "libheif has no encoder for it; install its plugins, or write a .png");
    if (!status)
        set_quality(encoder, format, document->quality);
    for (uint32_t i = 0; !status && i < document->page_count; i++) {
        const nr_page *page;
        if (!(status = document->next_page(document->context, &page, error)))
            status = add_page(file, encoder, page, document->quality == NR_QUALITY_LOSSLESS, error);
    }
    if (!status)
        status = result_of(heif_context_write(file, &(struct heif_writer){1, write_bytes}, stream), error);
    heif_encoder_release(encoder);
    heif_context_free(file);
    return status;
}

static int write_avif(const nr_document *document, FILE *file, nr_error *error)
{
    return write_heif(document, heif_compression_AV1, file, error);
}

static int write_heic(const nr_document *document, FILE *file, nr_error *error)
{
    return write_heif(document, heif_compression_HEVC, file, error);
}

#define HOLDS                                                                                      \
    (1 << NR_ICC | 1 << NR_EXIF | 1 << NR_XMP | NR_HOLDS_CLEAR | NR_HOLDS_ALPHA | NR_HOLDS_DEPTH | \
     NR_HOLDS_HDR | NR_HOLDS_PAGES | NR_HOLDS_RECORD | NR_HOLDS_LOSSLESS)

const nr_image_codec nr_avif_codec = {"AVIF",    ".avif.",  HOLDS,      is_avif,
                                      open_heif, read_page, close_heif, write_avif};
const nr_image_codec nr_heic_codec = {"HEIC",    ".heic.heif.hif.", HOLDS,      is_heic,
                                      open_heif, read_page,         close_heif, write_heic};
