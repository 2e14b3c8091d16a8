#include "clients/images/page.h"

#include <stdlib.h>
#include <string.h>

const char *const nr_metadata_titles[NR_METADATA_KINDS] = {
    [NR_ICC] = "colour profile",
    [NR_EXIF] = "EXIF data",
    [NR_XMP] = "XMP data",
    [NR_PHOTOSHOP] = "IPTC and Photoshop data",
    [NR_IPTC] = "IPTC data",
    [NR_COMMENT] = "comment",
    [NR_JPEG_SEGMENTS] = "JPEG application data",
    [NR_PNG_CHUNKS] = "PNG text and other chunks",
};

int nr_page_allocate(nr_page *page, nr_size size, nr_sample_type type, uint32_t channels, nr_error *error)
{
    if (nr_size_check(size, "picture", error))
        return -EINVAL;
    size_t stride = nr_sample_bytes(type) * channels * size.width;
    page->pixels = (nr_plane){calloc(size.height, stride), type, channels, size, .stride = stride};
    return page->pixels.data ? 0 : nr_fail_memory(error, "a picture");
}

int nr_block_append(nr_mapping *block, const void *data, size_t bytes, nr_error *error)
{
    uint8_t *larger = realloc(block->data, block->bytes + bytes + 1);
    if (!larger)
        return nr_fail_memory(error, "a picture");
    if (bytes)
        memcpy(larger + block->bytes, data, bytes);
    *block = (nr_mapping){larger, block->bytes + bytes};
    larger[block->bytes] = 0;
    return 0;
}

void nr_block_free(nr_mapping *block)
{
    free(block->data);
    *block = (nr_mapping){0};
}

void nr_page_free_pixels(nr_page *page)
{
    free((void *)page->pixels.data);
    page->pixels.data = NULL;
}

void nr_page_free(nr_page *page)
{
    nr_page_free_pixels(page);
    for (int kind = 0; kind < NR_METADATA_KINDS; kind++)
        free(page->metadata[kind].data);
    free(page->record.data);
    *page = (nr_page){0};
}
