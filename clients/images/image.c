#include "clients/images/image.h"

#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/exr.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { LARGE_FILE = 64 << 20 };

static const nr_image_codec *const codecs[] = {&nr_avif_codec, &nr_exr_codec, &nr_gif_codec,  &nr_heic_codec,
                                               &nr_jpeg_codec, &nr_png_codec, &nr_tiff_codec, &nr_webp_codec};

const nr_image_codec *nr_codec_for(const char *path)
{
    const char *dot = strrchr(path, '.');
    char extension[16];
    snprintf(extension, sizeof extension, "%.8s.", dot ? dot : "none");
    for (size_t i = 0; i < NR_COUNT(codecs); i++)
        if (strcasestr(codecs[i]->extensions, extension))
            return codecs[i];
    return NULL;
}

const nr_image_codec *nr_codec_of(nr_mapping file)
{
    for (size_t i = 0; i < NR_COUNT(codecs); i++)
        if (codecs[i]->recognises(file))
            return codecs[i];
    return NULL;
}

bool nr_has_bytes_at(nr_mapping file, size_t offset, const char *bytes, size_t count)
{
    return file.bytes >= offset + count && memcmp(file.data + offset, bytes, count) == 0;
}

static void close_codec(nr_image *image)
{
    if (image->codec && image->state)
        image->codec->close(image);
    nr_page_free(&image->page);
}

/* Mapping the file spares the memory of a copy. */
static int check_header(const char *path, nr_error *error)
{
    nr_image image = {0};
    if (nr_map_file(path, "the picture", &image.file, NULL))
        return 0;
    image.codec = nr_codec_of(image.file);
    int status = image.codec ? image.codec->open(&image, error) : 0;
    close_codec(&image);
    nr_unmap(&image.file);
    if (status != -EINVAL)
        return 0;
    nr_error_prefix(error, "%s", path);
    return status;
}

int nr_image_read(nr_image *image, const char *path, nr_error *error)
{
    *image = (nr_image){0};
    struct stat about;
    int status = stat(path, &about) == 0 && about.st_size > LARGE_FILE ? check_header(path, error) : 0;
    if (status || (status = nr_read_file(path, &image->file, error)))
        return status;
    const nr_image_codec *by_name = nr_codec_for(path), *by_content = nr_codec_of(image->file);
    image->codec = by_content ? by_content : by_name;
    return image->codec ? 0 : nr_fail(error, -EINVAL, "%s is no picture of a known format", path);
}

int nr_image_open(nr_image *image, nr_error *error)
{
    image->page_count = image->view_count = 1;
    if (!image->codec->recognises(image->file))
        return nr_fail(error, -ENODATA, image->file.bytes ? "it does not begin like one" : "it is empty");
    return image->codec->open(image, error);
}

int nr_image_read_page(nr_image *image, uint32_t number, nr_page *page, nr_error *error)
{
    *page = (nr_page){0};
    int status = image->codec->read_page(image, number, page, error);
    if (!page->orientation)
        page->orientation = nr_exif_orientation(page->metadata[NR_EXIF]);
    if (page->dpi[0] == 0)
        nr_exif_resolution(page->metadata[NR_EXIF], page->dpi);
    return status;
}

static int name_channels(nr_image *image, nr_error *error)
{
    static const char *const grey[4] = {"Y", "A"}, *const rgb[4] = {"R", "G", "B", "A"};
    nr_page *page = &image->page;
    int status = nr_image_read_page(image, 0, page, error);
    if (status)
        return status;
    if (image->page_count > 1)
        return nr_fail(error, -EINVAL, "it has %u pictures, and a frame is one; nr-client video renders all",
                       image->page_count);
    const nr_plane *pixels = &page->pixels;
    image->channels = image->interleaved;
    image->channel_count = page->colours + page->has_alpha;
    image->display.size = pixels->size;
    for (size_t i = 0; i < image->channel_count; i++)
        image->channels[i] =
            (nr_image_channel){"",
                               (page->colours == 1 ? grey : rgb)[i],
                               "",
                               .bare = true,
                               .view = -1,
                               .type = pixels->type,
                               .window = image->display,
                               .data = nr_row_of(pixels, 0) + i * nr_sample_bytes(pixels->type),
                               .step = nr_pixel_bytes(pixels),
                               .stride = pixels->stride};
    return 0;
}

int nr_image_decode(nr_image *image, const char *path, nr_error *error)
{
    int status = nr_image_open(image, error);
    if (!status)
        status =
            image->codec == &nr_exr_codec ? nr_exr_check_whole(image, error) : name_channels(image, error);
    if (status == -ENODATA)
        nr_error_prefix(error, "%s is still being written, or is no sound %s file", path, image->codec->name);
    else if (status)
        nr_error_prefix(error, "%s", path);
    return status;
}

static int give_page(void *context, const nr_page **page, nr_error *error)
{
    (void)error;
    *page = context;
    return 0;
}

int nr_image_encode(nr_image *image, const char *record, bool keeps_lossy, nr_mapping *file, nr_error *error)
{
    if (image->codec == &nr_exr_codec)
        return nr_exr_encode(image, record, keeps_lossy, file, error);
    nr_page page = image->page;
    page.record = (nr_mapping){(uint8_t *)record, strlen(record)};
    FILE *stream = fdopen(memfd_create("frame", MFD_CLOEXEC), "w+");
    if (!stream)
        return nr_fail_memory(error, "a frame");
    nr_document document = {1, .hurries = true, .next_page = give_page, .context = &page};
    int status = image->codec->write(&document, stream, error);
    if (!status)
        status = fflush(stream) || ferror(stream)
                     ? nr_fail_memory(error, "a frame")
                     : nr_read_descriptor_whole(fileno(stream), "a frame", file, error);
    fclose(stream);
    return status;
}

void nr_image_close(nr_image *image)
{
    close_codec(image);
    free(image->file.data);
    *image = (nr_image){0};
}
