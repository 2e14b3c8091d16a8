#include "engine/model/pe.h"

#include "base/util.h"

#include <inttypes.h>

enum {
    DOS_HEADER_BYTES = 64,
    DOS_PE_OFFSET = 60,
    COFF_BYTES = 24, /* with the signature */
    PE32 = 0x10b,
    PE32_PLUS = 0x20b,
    RESOURCE_TABLE = 2,
    SECTION_BYTES = 40,
    DIRECTORY_BYTES = 16,
    ENTRY_BYTES = 8,
    RCDATA = 10,
    US_ENGLISH = 1033,
};

/* In a directory entry, it marks a name that is text and a target that is another directory. */
#define HIGH_BIT 0x80000000U

typedef struct image {
    const uint8_t *file;
    size_t bytes;
    const uint8_t *sections;
    uint32_t section_count;
    uint32_t resources; /* the tree's address, or 0 */
    nr_error *error;
} image;

static uint32_t u16(const uint8_t *at)
{
    return (uint32_t)nr_load_le(at, 2);
}

static uint32_t u32(const uint8_t *at)
{
    return (uint32_t)nr_load_le(at, 4);
}

static int need(const image *pe, uint64_t bytes)
{
    if (bytes > pe->bytes)
        return nr_fail(pe->error, -EINVAL,
                       "the DLL is cut short (%zu of at least %" PRIu64 " bytes); copy or download it again",
                       pe->bytes, bytes);
    return 0;
}

static int damaged(const image *pe, const char *what)
{
    return nr_fail(pe->error, -EINVAL, "the DLL is damaged: %s", what);
}

static int read_resource_address(image *pe, const uint8_t *optional, uint32_t optional_bytes)
{
    uint32_t magic = optional_bytes >= 2 ? u16(optional) : 0;
    uint32_t tables = magic == PE32 ? 96 : 112;
    if ((magic != PE32 && magic != PE32_PLUS) || optional_bytes < tables)
        return damaged(pe, "its optional header is neither PE32 nor PE32+");
    uint32_t entry = tables + RESOURCE_TABLE * ENTRY_BYTES;
    if (u32(optional + tables - 4) > RESOURCE_TABLE && entry + ENTRY_BYTES <= optional_bytes)
        pe->resources = u32(optional + entry);
    return 0;
}

static int read_headers(image *pe)
{
    if (need(pe, DOS_HEADER_BYTES))
        return -EINVAL;
    uint64_t coff = u32(pe->file + DOS_PE_OFFSET);
    if (need(pe, coff + COFF_BYTES))
        return -EINVAL;
    if (memcmp(pe->file + coff, "PE\0\0", 4) != 0)
        return damaged(pe, "it has no PE signature");

    pe->section_count = u16(pe->file + coff + 6);
    uint32_t optional_bytes = u16(pe->file + coff + 20);
    uint64_t sections = coff + COFF_BYTES + optional_bytes;
    if (need(pe, sections + (uint64_t)pe->section_count * SECTION_BYTES))
        return -EINVAL;
    pe->sections = pe->file + sections;

    uint64_t end = 0;
    for (size_t i = 0; i < pe->section_count; i++) {
        const uint8_t *section = pe->sections + i * SECTION_BYTES;
        if (u32(section + 16))
            end = NR_MAX(end, (uint64_t)u32(section + 20) + u32(section + 16));
    }
    if (need(pe, end))
        return -EINVAL;
    return read_resource_address(pe, pe->file + coff + COFF_BYTES, optional_bytes);
}

/* The file's bytes for a range of addresses, or NULL unless one section holds them all. */
static const uint8_t *locate(const image *pe, uint64_t address, uint64_t bytes)
{
    for (size_t i = 0; i < pe->section_count; i++) {
        const uint8_t *section = pe->sections + i * SECTION_BYTES;
        uint64_t start = u32(section + 12), size = u32(section + 16);
        if (size && address >= start && address + bytes <= start + size)
            return pe->file + u32(section + 20) + (address - start);
    }
    return NULL;
}

static const uint8_t *in_tree(const image *pe, uint64_t offset, uint64_t bytes)
{
    return locate(pe, pe->resources + offset, bytes);
}

static bool has_name(const image *pe, uint32_t key, const char *name)
{
    size_t length = strlen(name);
    const uint8_t *text = key & HIGH_BIT ? in_tree(pe, key & ~HIGH_BIT, 2 + 2 * length) : NULL;
    if (!text || u16(text) != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (u16(text + 2 + 2 * i) != (uint32_t)name[i])
            return false;
    return true;
}

/* Moves `node` to its child called `name`, or with no name to child `id`, or failing that to its first. */
static int descend(const image *pe, uint32_t *node, const char *name, uint32_t id, bool first_will_do)
{
    uint32_t offset = *node & ~HIGH_BIT;
    const uint8_t *directory = *node & HIGH_BIT ? in_tree(pe, offset, DIRECTORY_BYTES) : NULL;
    size_t count = directory ? u16(directory + 12) + u16(directory + 14) : 0;
    directory = directory ? in_tree(pe, offset, DIRECTORY_BYTES + count * ENTRY_BYTES) : NULL;
    if (!directory)
        return damaged(pe, "its resource tree leads nowhere");

    const uint8_t *entries = directory + DIRECTORY_BYTES;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = u32(entries + i * ENTRY_BYTES);
        if (name ? has_name(pe, key, name) : key == id) {
            *node = u32(entries + i * ENTRY_BYTES + 4);
            return 0;
        }
    }
    if (!first_will_do || count == 0)
        return -ENOENT;
    *node = u32(entries + 4);
    return 0;
}

bool nr_pe_recognise(const uint8_t *file, size_t file_bytes)
{
    return file_bytes >= 2 && memcmp(file, "MZ", 2) == 0;
}

int nr_pe_find_resource(const uint8_t *file, size_t file_bytes, const char *name, const uint8_t **data,
                        size_t *bytes, nr_error *error)
{
    image pe = {.file = file, .bytes = file_bytes, .error = error};
    if (read_headers(&pe))
        return -EINVAL;
    if (!pe.resources)
        return -ENOENT;

    uint32_t node = HIGH_BIT;
    int status = descend(&pe, &node, NULL, RCDATA, false);
    if (!status)
        status = descend(&pe, &node, name, 0, false);
    if (!status)
        status = descend(&pe, &node, NULL, US_ENGLISH, true);
    if (status)
        return status;

    const uint8_t *leaf = node & HIGH_BIT ? NULL : in_tree(&pe, node, ENTRY_BYTES);
    *data = leaf ? locate(&pe, u32(leaf), u32(leaf + 4)) : NULL;
    if (!*data)
        return damaged(&pe, "a resource lies outside its sections");
    *bytes = u32(leaf + 4);
    return 0;
}
