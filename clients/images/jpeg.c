/* JPEG, through libjpeg. The views of a stereo camera's file are its pages. */
#include "base/program.h"
#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/icc.h"
#include "clients/images/image.h"

#include <jpeglib.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <jerror.h>

enum { MOST_SEGMENT_BYTES = 65533, RECORD_MARKER = JPEG_APP0 + 15 };

/* Segments that hold one kind of metadata, after their signature. */
static const struct {
    int marker;
    nr_metadata_kind kind;
    const char *signature;
    size_t signature_bytes;
} segments[] = {
    {JPEG_APP0 + 1, NR_EXIF, "Exif\0", 6},
    {JPEG_APP0 + 1, NR_XMP, "http://ns.adobe.com/xap/1.0/", 29},
    {JPEG_APP0 + 13, NR_PHOTOSHOP, "Photoshop 3.0", 14},
    {JPEG_COM, NR_COMMENT, "", 0},
};

typedef struct failure {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    nr_error *error;
} failure;

typedef struct reader {
    size_t starts[NR_MOST_VIEWS];
} reader;

static void fail(j_common_ptr jpeg)
{
    char text[JMSG_LENGTH_MAX];
    failure *own = (failure *)jpeg->err;
    jpeg->err->format_message(jpeg, text);
    nr_error_set(own->error, "%s", text);
    longjmp(own->jump, 1);
}

/* libjpeg fills in grey for what is lost, and only warns. */
static void fail_at_damage(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC ||
                      code == JWRN_HUFF_BAD_CODE))
        fail(jpeg);
}

static struct jpeg_error_mgr *catch_failures(failure *own, nr_error *error)
{
    jpeg_std_error(&own->manager);
    own->manager.error_exit = fail;
    own->manager.emit_message = fail_at_damage;
    own->error = error;
    return &own->manager;
}

static bool is_segment(jpeg_saved_marker_ptr segment, int marker, const char *signature, size_t bytes)
{
    return segment->marker == marker &&
           nr_has_bytes_at((nr_mapping){segment->data, segment->data_length}, 0, signature, bytes);
}

/* These tell of the coded bytes, or vouch for them. */
static bool is_outdated(jpeg_saved_marker_ptr segment)
{
    return segment->marker == JPEG_APP0 || segment->marker == JPEG_APP0 + 2 ||
           segment->marker == JPEG_APP0 + 11 || segment->marker == JPEG_APP0 + 14;
}

static int keep_segment(nr_page *page, jpeg_saved_marker_ptr segment, nr_error *error)
{
    size_t bytes = segment->data_length;
    if (is_segment(segment, RECORD_MARKER, NR_RECORD_NAME, sizeof NR_RECORD_NAME))
        return nr_block_append(&page->record, segment->data + sizeof NR_RECORD_NAME,
                               bytes - sizeof NR_RECORD_NAME, error);
    for (size_t i = 0; i < NR_COUNT(segments); i++) {
        nr_mapping *block = &page->metadata[segments[i].kind];
        size_t skipped = segments[i].signature_bytes;
        if (!is_segment(segment, segments[i].marker, segments[i].signature, skipped) || block->data)
            continue;
        return segments[i].kind == NR_EXIF
                   ? nr_exif_keep(block, segment->data, bytes, error)
                   : nr_block_append(block, segment->data + skipped, bytes - skipped, error);
    }
    if (is_outdated(segment))
        return 0;
    nr_mapping *others = &page->metadata[NR_JPEG_SEGMENTS];
    int status = nr_block_append(others, (uint8_t[]){segment->marker, (uint8_t)bytes, (uint8_t)(bytes >> 8)},
                                 3, error);
    return status ? status : nr_block_append(others, segment->data, bytes, error);
}

static int read_metadata(j_decompress_ptr jpeg, nr_page *page, nr_error *error)
{
    int status = 0;
    for (jpeg_saved_marker_ptr segment = jpeg->marker_list; !status && segment; segment = segment->next)
        status = keep_segment(page, segment, error);
    unsigned bytes = 0;
    if (jpeg_read_icc_profile(jpeg, &page->metadata[NR_ICC].data, &bytes))
        page->metadata[NR_ICC].bytes = bytes;
    double per_inch = jpeg->density_unit == 2 ? 2.54 : jpeg->density_unit == 1;
    page->dpi[0] = jpeg->X_density * per_inch;
    page->dpi[1] = jpeg->Y_density * per_inch;
    return status;
}

/* The index of a multi-picture file counts its offsets from itself. */
static void find_views(j_decompress_ptr jpeg, nr_image *image)
{
    enum { ENTRIES = 0xb002, ENTRY_BYTES = 16, PREVIEW = 1, VIEW = 2, PRIMARY = 3 };
    reader *r = image->state;
    jpeg_saved_marker_ptr found = jpeg->marker_list;
    while (found && !is_segment(found, JPEG_APP0 + 2, "MPF", 4))
        found = found->next;
    const uint8_t *own =
        found ? memmem(image->file.data, image->file.bytes, found->data, found->data_length) : NULL;
    if (!own)
        return;
    nr_mapping index = {found->data + 4, found->data_length - 4};
    nr_tiff_entry entries;
    if (!nr_tiff_find(index, nr_tiff_first_directory(index), ENTRIES, &entries))
        return;
    for (size_t i = 1; i < entries.value.bytes / ENTRY_BYTES; i++) {
        size_t at = (size_t)(entries.value.data - index.data) + i * ENTRY_BYTES;
        uint64_t kind = nr_tiff_load(index, at, 4) >> 16 & 0xff;
        size_t start = (size_t)(own + 4 - image->file.data) + nr_tiff_load(index, at + 8, 4);
        if ((kind == VIEW || kind == PRIMARY) && image->page_count < NR_MOST_VIEWS &&
            start < image->file.bytes)
            r->starts[image->page_count++] = start;
        else if (kind != PREVIEW)
            image->unread = "further pictures, such as a gain map";
    }
}

static int read_pixels(j_decompress_ptr jpeg, nr_page *page, nr_error *error)
{
    jpeg_start_decompress(jpeg);
    page->colours = (uint32_t)jpeg->output_components;
    if (page->colours != 1 && page->colours != 3 && jpeg->out_color_space != JCS_CMYK)
        return nr_fail(error, -EINVAL, "its %u components are neither grey, colour nor inks", page->colours);
    int status = nr_page_allocate(page, (nr_size){jpeg->output_width, jpeg->output_height}, NR_U8,
                                  page->colours, error);
    while (!status && jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, (JSAMPROW[]){nr_row_of(&page->pixels, jpeg->output_scanline)}, 1);
    if (status || (status = read_metadata(jpeg, page, error)) || jpeg->out_color_space != JCS_CMYK)
        return status;
    return nr_page_from_cmyk(page, jpeg->saw_Adobe_marker, error);
}

/* With no page, it reads the header alone. */
static int decode(j_decompress_ptr jpeg, nr_image *image, size_t start, nr_page *page, nr_error *error)
{
    if (setjmp(((failure *)jpeg->err)->jump))
        return jpeg->err->msg_code == JERR_BAD_PRECISION || jpeg->err->msg_code == JERR_SOF_UNSUPPORTED
                   ? -ENOTSUP
                   : -ENODATA;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, image->file.data + start, image->file.bytes - start);
    for (int marker = JPEG_APP0 + 1; marker <= RECORD_MARKER; marker++)
        jpeg_save_markers(jpeg, marker, UINT16_MAX);
    jpeg_save_markers(jpeg, JPEG_COM, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (nr_size_check((nr_size){jpeg->image_width, jpeg->image_height}, "picture", error))
        return -EINVAL;
    if (page)
        return read_pixels(jpeg, page, error);
    find_views(jpeg, image);
    if (!image->unread && (memmem(image->file.data, image->file.bytes, "ftypmp4", 7) ||
                           memmem(image->file.data, image->file.bytes, "ftypisom", 8)))
        image->unread = "motion clip";
    return 0;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    failure own;
    struct jpeg_decompress_struct jpeg = {.err = catch_failures(&own, error)};
    int status = decode(&jpeg, image, ((reader *)image->state)->starts[number], page, error);
    jpeg_destroy_decompress(&jpeg);
    return status;
}

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, "\xff\xd8\xff", 3);
}

static int open_jpeg(nr_image *image, nr_error *error)
{
    image->state = calloc(1, sizeof(reader));
    return image->state ? read_page(image, 0, NULL, error) : nr_fail_memory(error, "a picture");
}

static void close_jpeg(nr_image *image)
{
    free(image->state);
}

static bool put_segment(j_compress_ptr jpeg, int marker, const char *signature, size_t signature_bytes,
                        nr_mapping block)
{
    if (signature_bytes + block.bytes > MOST_SEGMENT_BYTES)
        return false;
    jpeg_write_m_header(jpeg, marker, (unsigned)(signature_bytes + block.bytes));
    for (size_t i = 0; i < signature_bytes + block.bytes; i++)
        jpeg_write_m_byte(jpeg, i < signature_bytes ? signature[i] : block.data[i - signature_bytes]);
    return true;
}

static void write_metadata(j_compress_ptr jpeg, const nr_page *page)
{
    for (size_t i = 0; i < NR_COUNT(segments); i++) {
        nr_mapping block = page->metadata[segments[i].kind];
        if (block.data &&
            !put_segment(jpeg, segments[i].marker, segments[i].signature, segments[i].signature_bytes, block))
            nr_say("warning: the %s is left out, since JPEG holds only 64 KiB of it; a .tif holds all",
                   nr_metadata_titles[segments[i].kind]);
    }
    const nr_mapping icc = page->metadata[NR_ICC], others = page->metadata[NR_JPEG_SEGMENTS];
    if (icc.bytes)
        jpeg_write_icc_profile(jpeg, icc.data, (unsigned)icc.bytes);
    for (size_t at = 0; at < others.bytes; at += 3 + nr_load_le(others.data + at + 1, 2))
        jpeg_write_marker(jpeg, others.data[at], others.data + at + 3,
                          (unsigned)nr_load_le(others.data + at + 1, 2));
    if (page->record.data)
        put_segment(jpeg, RECORD_MARKER, NR_RECORD_NAME, sizeof NR_RECORD_NAME, page->record);
}

static int encode(j_compress_ptr jpeg, const nr_page *page, nr_quality quality, FILE *file)
{
    static const int qualities[NR_QUALITIES] = {98, 75, 88, 98, 100};
    if (setjmp(((failure *)jpeg->err)->jump))
        return -EIO;
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, file);
    jpeg->image_width = page->pixels.size.width;
    jpeg->image_height = page->pixels.size.height;
    jpeg->input_components = (int)page->colours;
    jpeg->in_color_space = page->colours == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, qualities[quality], TRUE);
    jpeg->optimize_coding = TRUE;
    if (quality != NR_QUALITY_LOW && quality != NR_QUALITY_MEDIUM)
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    if (page->dpi[0] >= 1 && page->dpi[1] >= 1) {
        jpeg->density_unit = 1;
        jpeg->X_density = (UINT16)fmin(round(page->dpi[0]), UINT16_MAX);
        jpeg->Y_density = (UINT16)fmin(round(page->dpi[1]), UINT16_MAX);
    }
    jpeg_start_compress(jpeg, TRUE);
    write_metadata(jpeg, page);
    while (jpeg->next_scanline < jpeg->image_height)
        jpeg_write_scanlines(jpeg, (JSAMPROW[]){nr_row_of(&page->pixels, jpeg->next_scanline)}, 1);
    jpeg_finish_compress(jpeg);
    return 0;
}

static int write_jpeg(const nr_document *document, FILE *file, nr_error *error)
{
    const nr_page *page;
    failure own;
    struct jpeg_compress_struct jpeg = {.err = catch_failures(&own, error)};
    int status = document->next_page(document->context, &page, error);
    if (!status)
        status = encode(&jpeg, page, document->quality, file);
    jpeg_destroy_compress(&jpeg);
    return status;
}

const nr_image_codec nr_jpeg_codec = {"JPEG",
                                      ".jpg.jpeg.jpe.jfif.",
                                      1 << NR_ICC | 1 << NR_EXIF | 1 << NR_XMP | 1 << NR_PHOTOSHOP |
                                          1 << NR_COMMENT | 1 << NR_JPEG_SEGMENTS | NR_HOLDS_GREY |
                                          NR_HOLDS_RESOLUTION | NR_HOLDS_RECORD,
                                      recognises,
                                      open_jpeg,
                                      read_page,
                                      close_jpeg,
                                      write_jpeg};
