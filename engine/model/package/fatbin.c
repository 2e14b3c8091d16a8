#include "engine/model/package/fatbin.h"

#include "base/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <zstd.h>

/* The format is not documented. These are the fields that nvcc 12 and 13 agree on. */
enum {
    HEADER_BYTES = 16,
    TOTAL_AT = 8,
    LEAST_ENTRY_HEADER = 64,
    ENTRY_HEADER_AT = 4,
    CODE_BYTES_AT = 8,
    TARGET_AT = 28,
    FLAGS_AT = 40,
    KIND_PTX = 1,
    FLAG_LZ4 = 0x2000,
    LARGEST_PTX = 256 << 20,
};

/* The magic number, version 1, and the header's size. */
static const uint8_t signature[] = {0x50, 0xed, 0x55, 0xba, 1, 0, HEADER_BYTES, 0};

static void skip(nr_span *span, size_t bytes)
{
    *span = (nr_span){span->data + bytes, span->bytes - bytes};
}

bool nr_fatbin_next_entry(nr_span *entries, nr_fatbin_entry *entry)
{
    const uint8_t *at = entries->data;
    if (entries->bytes < LEAST_ENTRY_HEADER)
        return false;
    uint64_t header = nr_load_le(at + ENTRY_HEADER_AT, 4), code = nr_load_le(at + CODE_BYTES_AT, 8);
    if (header < LEAST_ENTRY_HEADER || header > entries->bytes || code > entries->bytes - header)
        return false;
    *entry = (nr_fatbin_entry){nr_load_le(at, 2) == KIND_PTX,
                               (uint32_t)nr_load_le(at + TARGET_AT, 4),
                               {at + header, code},
                               nr_load_le(at + FLAGS_AT, 8) & FLAG_LZ4};
    skip(entries, header + code);
    return true;
}

nr_span nr_fatbin_entries(nr_span fatbin)
{
    skip(&fatbin, HEADER_BYTES);
    return fatbin;
}

static bool is_sound(nr_span fatbin)
{
    nr_span entries = nr_fatbin_entries(fatbin);
    nr_fatbin_entry entry;
    size_t count = 0;
    while (nr_fatbin_next_entry(&entries, &entry))
        count++;
    return count > 0 && entries.bytes == 0;
}

bool nr_fatbin_next(nr_span *rest, nr_span *fatbin)
{
    for (const uint8_t *found; (found = memmem(rest->data, rest->bytes, signature, sizeof signature));) {
        skip(rest, (size_t)(found - rest->data));
        if (rest->bytes < HEADER_BYTES)
            return false;
        uint64_t total = nr_load_le(found + TOTAL_AT, 8);
        *fatbin = (nr_span){found, HEADER_BYTES + total};
        bool sound = total <= rest->bytes - HEADER_BYTES && is_sound(*fatbin);
        skip(rest, sound ? fatbin->bytes : sizeof signature);
        if (sound)
            return true;
    }
    return false;
}

char *nr_fatbin_ptx(const nr_fatbin_entry *entry)
{
    const nr_span code = entry->code;
    if (!entry->is_ptx || entry->is_lz4)
        return NULL;
    if (code.bytes < 4 || nr_load_le(code.data, 4) != ZSTD_MAGICNUMBER)
        return strndup((const char *)code.data, code.bytes);

    /* Padding follows the frame. */
    size_t packed = ZSTD_findFrameCompressedSize(code.data, code.bytes);
    unsigned long long bytes = ZSTD_getFrameContentSize(code.data, code.bytes);
    char *text = !ZSTD_isError(packed) && bytes <= LARGEST_PTX ? calloc(1, bytes + 1) : NULL;
    if (text && ZSTD_decompress(text, bytes, code.data, packed) == bytes)
        return text;
    free(text);
    return NULL;
}

bool nr_ptx_next_kernel(const char **text, nr_span *name)
{
    for (const char *at; (at = strstr(*text, ".entry"));) {
        at += strlen(".entry");
        size_t gap = strspn(at, " \t\n"), length = 0;
        while (isalnum((unsigned char)at[gap + length]) || at[gap + length] == '_' || at[gap + length] == '$')
            length++;
        *name = (nr_span){(const uint8_t *)at + gap, length};
        *text = at + gap + length;
        if (gap && length)
            return true;
    }
    return false;
}
