#include "base/util.h"
#include "clients/images/exif.h"
#include "clients/images/heif_tiles.h"
#include "clients/images/image.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

enum { MOST_SIDE = 64, MOST_PAGES = 4 };

/* The linker puts this in place of nr_size_check(), since large pictures only cost time. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_nr_size_check(nr_size size, const char *name, nr_error *error);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_nr_size_check(nr_size size, const char *name, nr_error *error)
{
    return size.width - 1 < MOST_SIDE && size.height - 1 < MOST_SIDE
               ? 0
               : nr_fail(error, -EINVAL, "the %s is too large", name);
}

static int give_page(void *context, const nr_page **page, nr_error *error)
{
    (void)error;
    *page = context;
    return 0;
}

/* Its writer reads the metadata again. */
static void write_again(const nr_image_codec *codec, nr_page *page)
{
    FILE *file = fdopen(memfd_create("still", 0), "w+");
    require(file);
    codec->write(&(nr_document){1, .hurries = true, .next_page = give_page, .context = page}, file,
                 &(nr_error){""});
    fclose(file);
}

static void read_pages(nr_image *image)
{
    nr_error error = {""};
    int status = nr_image_open(image, &error);
    for (uint32_t i = 0; !status && i < NR_MIN(image->page_count, MOST_PAGES); i++) {
        nr_page page;
        if (!(status = nr_image_read_page(image, i, &page, &error))) {
            require(page.pixels.data && (page.colours == 1 || page.colours == 3) &&
                    page.pixels.channels >= page.colours + page.has_alpha);
            require(page.orientation >= 0 && page.orientation <= 8 &&
                    (!image->is_animation || page.delay.denominator));
            nr_exif_set_upright(page.metadata[NR_EXIF], page.pixels.size);
            nr_xmp_set_upright(page.metadata[NR_XMP]);
            if (i == 0 && image->codec != &nr_gif_codec && image->codec != &nr_webp_codec)
                write_again(image->codec, &page);
        }
        nr_page_free(&page);
    }
}

/* OpenEXR and HEIF are parsed by their libraries alone, but for the list of tiles. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nr_image image = {0};
    require(!nr_block_append(&image.file, data, size, NULL));
    if (size >= 4)
        nr_heif_is_tile(image.file, 1);
    const nr_image_codec *const codecs[] = {&nr_gif_codec, &nr_jpeg_codec, &nr_png_codec, &nr_tiff_codec,
                                            &nr_webp_codec};
    for (size_t i = 0; i < NR_COUNT(codecs); i++)
        image.codec = codecs[i]->recognises(image.file) ? codecs[i] : image.codec;
    if (image.codec)
        read_pages(&image);
    nr_image_close(&image);
    return 0;
}
