/* TIFF's pages and tags, through libtiff. */
#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/icc.h"
#include "clients/images/tiff_library.h"

#include <stdlib.h>

const uint32_t nr_tiff_block_tags[NR_METADATA_KINDS] = {[NR_ICC] = TIFFTAG_ICCPROFILE,
                                                        [NR_XMP] = TIFFTAG_XMLPACKET,
                                                        [NR_PHOTOSHOP] = TIFFTAG_PHOTOSHOP,
                                                        [NR_IPTC] = TIFFTAG_RICHTIFFIPTC};

typedef struct reader {
    TIFF *tiff;
    nr_mapping file;
    uint64_t position;
} reader;

static _Thread_local char complaint[256];

char *nr_tiff_complaint(void)
{
    return complaint;
}

static void note_error(const char *module, const char *format, va_list arguments)
{
    (void)module;
    vsnprintf(complaint, sizeof complaint, format, arguments);
}

__attribute__((constructor)) static void silence_libtiff(void)
{
    TIFFSetErrorHandler(note_error);
    TIFFSetWarningHandler(NULL);
}

static tmsize_t read_bytes(thandle_t context, void *to, tmsize_t wanted)
{
    reader *r = context;
    size_t start = NR_MIN(r->position, r->file.bytes), bytes = NR_MIN((size_t)wanted, r->file.bytes - start);
    memcpy(to, r->file.data + start, bytes);
    r->position += bytes;
    return (tmsize_t)bytes;
}

static toff_t size_of(thandle_t context)
{
    return ((reader *)context)->file.bytes;
}

static toff_t seek(thandle_t context, toff_t offset, int from)
{
    reader *r = context;
    return r->position = offset + (from == SEEK_CUR ? r->position : from == SEEK_END ? r->file.bytes : 0);
}

static int leave_open(thandle_t context)
{
    (void)context;
    return 0;
}

static bool recognises(nr_mapping file)
{
    return nr_has_bytes_at(file, 0, "II*\0", 4) || nr_has_bytes_at(file, 0, "MM\0*", 4) ||
           nr_has_bytes_at(file, 0, "II+\0", 4) || nr_has_bytes_at(file, 0, "MM\0+", 4);
}

/* Thumbnails and the levels of a pyramid are no pages. */
static bool is_page(TIFF *tiff)
{
    return !(nr_tiff_long(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static bool is_camera_raw(const reader *r)
{
    nr_tiff_entry entry;
    uint64_t first = nr_tiff_first_directory(r->file);
    return nr_has_bytes_at(r->file, 8, "CR\2", 3) ||
           nr_tiff_find(r->file, first, TIFFTAG_DNGVERSION, &entry) ||
           (!is_page(r->tiff) && nr_tiff_find(r->file, first, TIFFTAG_SUBIFD, &entry));
}

static int open_tiff(nr_image *image, nr_error *error)
{
    reader *r = image->state = calloc(1, sizeof *r);
    if (!r)
        return nr_fail_memory(error, "a picture");
    r->file = image->file;
    if (!(r->tiff = TIFFClientOpen("the file", "r", r, read_bytes, read_bytes, seek, leave_open, size_of,
                                   NULL, NULL)))
        return nr_fail(error, -ENODATA, "%s", complaint);
    if (is_camera_raw(r))
        return nr_fail(error, -EINVAL, "it is a camera's raw file; develop it to a TIFF first");
    image->page_count = 0;
    do {
        if (is_page(r->tiff) && nr_size_check(nr_tiff_size(r->tiff), "picture", error))
            return -EINVAL;
        image->page_count += is_page(r->tiff);
        complaint[0] = '\0';
    } while (TIFFReadDirectory(r->tiff));
    /* The last directory is missing, rather than the end reached. */
    image->page_count = NR_MAX(image->page_count + (complaint[0] != '\0'), 1);
    return 0;
}

static int read_metadata(const reader *r, nr_page *page, nr_error *error)
{
    uint64_t directory = TIFFCurrentDirOffset(r->tiff);
    int status = nr_exif_from_tiff(r->file, directory, &page->metadata[NR_EXIF], error);
    nr_tiff_entry entry;
    for (int kind = 0; !status && kind < NR_METADATA_KINDS; kind++)
        if (nr_tiff_block_tags[kind] &&
            nr_tiff_find(r->file, directory, (uint16_t)nr_tiff_block_tags[kind], &entry))
            status = nr_block_append(&page->metadata[kind], entry.value.data, entry.value.bytes, error);
    const char *name;
    if (!status && TIFFGetField(r->tiff, NR_TIFF_RECORD_TAG, &name))
        status = nr_block_append(&page->record, name, strlen(name), error);
    uint16_t unit = nr_tiff_short(r->tiff, TIFFTAG_RESOLUTIONUNIT);
    double per_inch = unit == RESUNIT_CENTIMETER ? 2.54 : unit == RESUNIT_INCH;
    page->dpi[0] = nr_tiff_number(r->file, directory, TIFFTAG_XRESOLUTION) * per_inch;
    page->dpi[1] = nr_tiff_number(r->file, directory, TIFFTAG_YRESOLUTION) * per_inch;
    page->orientation = nr_tiff_short(r->tiff, TIFFTAG_ORIENTATION);
    page->tiff_compression = nr_tiff_short(r->tiff, TIFFTAG_COMPRESSION);
    return status;
}

/* Writers that do not say what a further sample is mean alpha. */
static void find_alpha(const reader *r, nr_page *page)
{
    nr_tiff_entry entry;
    uint64_t directory = TIFFCurrentDirOffset(r->tiff);
    double kind = nr_tiff_find(r->file, directory, TIFFTAG_EXTRASAMPLES, &entry)
                      ? nr_tiff_number(r->file, directory, TIFFTAG_EXTRASAMPLES)
                      : EXTRASAMPLE_UNASSALPHA;
    page->has_alpha = page->pixels.channels > page->colours && kind != EXTRASAMPLE_UNSPECIFIED;
    page->premultiplied = page->has_alpha && kind == EXTRASAMPLE_ASSOCALPHA;
}

static int read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    reader *r = image->state;
    bool is_found = number == 0 ? TIFFSetDirectory(r->tiff, 0) : TIFFReadDirectory(r->tiff);
    while (is_found && !is_page(r->tiff) && (number > 0 || !TIFFLastDirectory(r->tiff)))
        is_found = TIFFReadDirectory(r->tiff);
    if (!is_found)
        return nr_fail(error, -ENODATA, "%s", complaint);
    int status = nr_tiff_read_pixels(r->tiff, page, error);
    if (status || (status = read_metadata(r, page, error)))
        return status;
    find_alpha(r, page);
    page->transfer = page->pixels.type >= NR_F16 ? NR_LINEAR : NR_SDR;
    return page->colours == 4 ? nr_page_from_cmyk(page, false, error) : 0;
}

static void close_tiff(nr_image *image)
{
    reader *r = image->state;
    if (r->tiff)
        TIFFClose(r->tiff);
    free(r);
}

const nr_image_codec nr_tiff_codec = {
    "TIFF",
    ".tif.tiff.",
    1 << NR_ICC | 1 << NR_EXIF | 1 << NR_XMP | 1 << NR_PHOTOSHOP | 1 << NR_IPTC | NR_HOLDS_GREY |
        NR_HOLDS_CLEAR | NR_HOLDS_ALPHA | NR_HOLDS_PREMULTIPLIED | NR_HOLDS_DEPTH | NR_HOLDS_FLOATS |
        NR_HOLDS_PAGES | NR_HOLDS_RESOLUTION | NR_HOLDS_RECORD | NR_HOLDS_LOSSLESS,
    recognises,
    open_tiff,
    read_page,
    close_tiff,
    nr_tiff_write};
