#include "clients/images/png_chunks.h"

#include "base/util.h"
#include "clients/images/colour_codes.h"
#include "clients/images/exif.h"
#include "clients/images/image.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#define XMP_KEYWORD "XML:com.adobe.xmp"
#define INCHES_PER_METRE 39.37007874

enum { FRAMING = 12, MOST_INFLATED_BYTES = 64 << 20 };

static nr_mapping after(nr_mapping all, size_t count)
{
    count = NR_MIN(count, all.bytes);
    return (nr_mapping){all.data + count, all.bytes - count};
}

static nr_mapping after_text(nr_mapping all)
{
    return after(all, strnlen((const char *)all.data, all.bytes) + 1);
}

bool nr_png_next_chunk(nr_mapping *rest, nr_png_chunk *chunk)
{
    if (rest->bytes < FRAMING || nr_load_be(rest->data, 4) > rest->bytes - FRAMING)
        return false;
    size_t bytes = nr_load_be(rest->data, 4);
    *chunk = (nr_png_chunk){"", {rest->data + 8, bytes}, {rest->data, bytes + FRAMING}};
    memcpy(chunk->name, rest->data + 4, 4);
    *rest = after(*rest, chunk->whole.bytes);
    return true;
}

bool nr_png_chunk_is(const nr_png_chunk *chunk, const char *name)
{
    return strcmp(chunk->name, name) == 0;
}

static bool is_among(const nr_png_chunk *chunk, const char *names)
{
    return strlen(chunk->name) == 4 && !strchr(chunk->name, ' ') && strstr(names, chunk->name);
}

bool nr_png_chunk_is_sound(const nr_png_chunk *chunk)
{
    return crc32_z(0, chunk->whole.data + 4, chunk->data.bytes + 4) ==
           nr_load_be(chunk->data.data + chunk->data.bytes, 4);
}

void nr_png_put_chunk(FILE *file, const char *name, nr_mapping head, nr_mapping body)
{
    uint8_t number[4];
    const nr_mapping parts[] = {{(uint8_t *)name, 4}, head, body};
    nr_store_be(number, (uint32_t)(head.bytes + body.bytes), 4);
    fwrite(number, 1, 4, file);
    uLong sum = 0;
    for (size_t i = 0; i < NR_COUNT(parts); i++) {
        if (!parts[i].bytes)
            continue;
        sum = crc32_z(sum, parts[i].data, parts[i].bytes);
        fwrite(parts[i].data, 1, parts[i].bytes, file);
    }
    nr_store_be(number, (uint32_t)sum, 4);
    fwrite(number, 1, 4, file);
}

/* What cannot be inflated stays as it is, among the other chunks. */
static int keep_inflated(nr_page *page, nr_metadata_kind kind, const nr_png_chunk *chunk, nr_mapping packed,
                         nr_error *error)
{
    enum { MOST_GROWTH = 1032 };
    uLongf bytes = NR_MIN(packed.bytes * MOST_GROWTH, MOST_INFLATED_BYTES);
    uint8_t *room = malloc(bytes + 1);
    if (!room)
        return nr_fail_memory(error, "a picture");
    int status =
        uncompress(room, &bytes, packed.data, packed.bytes) == Z_OK
            ? nr_block_append(&page->metadata[kind], room, bytes, error)
            : nr_block_append(&page->metadata[NR_PNG_CHUNKS], chunk->whole.data, chunk->whole.bytes, error);
    free(room);
    return status;
}

static int keep_xmp(nr_page *page, const nr_png_chunk *chunk, nr_error *error)
{
    nr_mapping flags = after_text(chunk->data), text = after_text(after_text(after(flags, 2)));
    return flags.bytes && flags.data[0]
               ? keep_inflated(page, NR_XMP, chunk, text, error)
               : nr_block_append(&page->metadata[NR_XMP], text.data, text.bytes, error);
}

static bool has_keyword(const nr_png_chunk *chunk, const char *name, const char *keyword)
{
    return nr_png_chunk_is(chunk, name) && nr_has_bytes_at(chunk->data, 0, keyword, strlen(keyword) + 1);
}

static int keep_chunk(nr_page *page, const nr_png_chunk *chunk, nr_error *error)
{
    nr_mapping data = chunk->data;
    if (has_keyword(chunk, "tEXt", NR_RECORD_NAME) && !page->record.data)
        return nr_block_append(&page->record, after_text(data).data, after_text(data).bytes, error);
    if (has_keyword(chunk, "iTXt", XMP_KEYWORD) && !page->metadata[NR_XMP].data)
        return keep_xmp(page, chunk, error);
    if (nr_png_chunk_is(chunk, "iCCP") && !page->metadata[NR_ICC].data)
        return keep_inflated(page, NR_ICC, chunk, after(after_text(data), 1), error);
    if (nr_png_chunk_is(chunk, "eXIf"))
        return nr_exif_keep(&page->metadata[NR_EXIF], data.data, data.bytes, error);
    if (nr_png_chunk_is(chunk, "pHYs") && data.bytes == 9 && data.data[8] == 1) {
        page->dpi[0] = nr_load_be(data.data, 4) / INCHES_PER_METRE;
        page->dpi[1] = nr_load_be(data.data + 4, 4) / INCHES_PER_METRE;
        return 0;
    }
    if (nr_png_chunk_is(chunk, "cICP") && data.bytes >= 2) {
        page->primaries = nr_primaries_of_code(data.data[0]);
        page->transfer = nr_transfer_of_code(data.data[1]);
    }
    bool is_hint = is_among(chunk, "bKGD cHRM cICP gAMA pHYs sBIT sRGB tIME");
    return nr_block_append(&page->metadata[is_hint ? NR_PNG_HINTS : NR_PNG_CHUNKS], chunk->whole.data,
                           chunk->whole.bytes, error);
}

int nr_png_read_metadata(nr_mapping chunks, bool is_expanded, nr_page *page, nr_error *error)
{
    int status = 0;
    /* Apple's iDOT holds offsets into the pixels' chunks. */
    for (nr_png_chunk chunk;
         !status && nr_png_next_chunk(&chunks, &chunk) && !nr_png_chunk_is(&chunk, "IEND");)
        if (!is_among(&chunk, "IHDR PLTE IDAT tRNS hIST acTL fcTL fdAT iDOT") &&
            !(is_expanded && is_among(&chunk, "bKGD sBIT")) && nr_png_chunk_is_sound(&chunk))
            status = keep_chunk(page, &chunk, error);
    return status;
}

static int put_profile(FILE *file, nr_mapping icc, nr_error *error)
{
    static const char head[] = "ICC profile\0";
    uLongf bytes = compressBound(icc.bytes);
    uint8_t *packed = malloc(bytes);
    bool is_packed = packed && compress(packed, &bytes, icc.data, icc.bytes) == Z_OK;
    if (is_packed)
        nr_png_put_chunk(file, "iCCP", (nr_mapping){(uint8_t *)head, sizeof head},
                         (nr_mapping){packed, bytes});
    free(packed);
    return is_packed ? 0 : nr_fail_memory(error, "a profile");
}

static bool suits(const nr_png_chunk *chunk, const nr_page *page)
{
    return !(nr_png_chunk_is(chunk, "bKGD") && chunk->data.bytes != (size_t)2 * page->colours) &&
           !(nr_png_chunk_is(chunk, "sBIT") && chunk->data.bytes != page->pixels.channels);
}

int nr_png_write_metadata(const nr_page *page, FILE *file, nr_error *error)
{
    static const char record_head[] = NR_RECORD_NAME, xmp_head[] = XMP_KEYWORD "\0\0\0\0";
    const nr_mapping *metadata = page->metadata, none = {0};
    bool has_codes = false, has_density = false;
    if (page->record.data)
        nr_png_put_chunk(file, "tEXt", (nr_mapping){(uint8_t *)record_head, sizeof record_head},
                         page->record);
    nr_png_chunk chunk;
    for (int kind = NR_PNG_HINTS; kind <= NR_PNG_CHUNKS; kind++)
        for (nr_mapping rest = metadata[kind]; nr_png_next_chunk(&rest, &chunk);) {
            has_codes |= nr_png_chunk_is(&chunk, "cICP");
            has_density |= nr_png_chunk_is(&chunk, "pHYs");
            if (suits(&chunk, page))
                fwrite(chunk.whole.data, 1, chunk.whole.bytes, file);
        }
    uint8_t codes[] = {nr_code_of_primaries(page->primaries), nr_code_of_transfer(page->transfer), 0, 1};
    if (!has_codes && page->transfer != NR_SDR)
        nr_png_put_chunk(file, "cICP", none, (nr_mapping){codes, sizeof codes});
    uint8_t density[9] = {[8] = 1};
    for (size_t i = 0; i < 2; i++)
        nr_store_be(density + 4 * i, (uint32_t)fmin(round(page->dpi[i] * INCHES_PER_METRE), INT32_MAX), 4);
    if (!has_density && page->dpi[0] > 0)
        nr_png_put_chunk(file, "pHYs", none, (nr_mapping){density, sizeof density});
    if (metadata[NR_EXIF].data)
        nr_png_put_chunk(file, "eXIf", none, metadata[NR_EXIF]);
    if (metadata[NR_XMP].data)
        nr_png_put_chunk(file, "iTXt", (nr_mapping){(uint8_t *)xmp_head, sizeof xmp_head}, metadata[NR_XMP]);
    return metadata[NR_ICC].data ? put_profile(file, metadata[NR_ICC], error) : 0;
}
