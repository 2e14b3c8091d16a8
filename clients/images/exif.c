#include "clients/images/exif.h"

#include "base/util.h"
#include "clients/images/page.h"

enum {
    ORIENTATION = 0x112,
    X_RESOLUTION = 0x11a,
    Y_RESOLUTION = 0x11b,
    RESOLUTION_UNIT = 0x128,
    THUMBNAIL = 0x201,
    THUMBNAIL_BYTES = 0x202,
    PIXEL_WIDTH = 0xa002,
    PIXEL_HEIGHT = 0xa003,
    INTEROPERABILITY_DIRECTORY = 0xa005,
};

enum { LONG = 4, RATIONAL = 5, LAST_CLASSIC_TYPE = 13, ENTRY_BYTES = 12, MOST_ENTRIES = 1024 };
enum { MOST_EXIF_BYTES = 1 << 24 };

/* Document name, description, make, model, position, software, date, artist, computer, rating, Pixar's full
 * size, copyright, and Windows' five texts. */
const uint16_t nr_descriptive_tags[] = {269,   270,   271,   272,   286,   287,   305,   306,   315,   316,
                                        18246, 33300, 33301, 33432, 40091, 40092, 40093, 40094, 40095, 0};

static size_t place_of_byte(nr_mapping tiff, size_t index, size_t bytes)
{
    return tiff.data[0] == 'M' ? bytes - 1 - index : index;
}

static bool has_range(nr_mapping tiff, uint64_t offset, uint64_t bytes)
{
    return offset <= tiff.bytes && bytes <= tiff.bytes - offset;
}

uint64_t nr_tiff_load(nr_mapping tiff, uint64_t offset, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && has_range(tiff, offset, bytes); i++)
        value |= (uint64_t)tiff.data[offset + place_of_byte(tiff, i, bytes)] << 8 * i;
    return value;
}

static void store(nr_mapping tiff, uint64_t offset, size_t bytes, uint64_t value)
{
    for (size_t i = 0; i < bytes && has_range(tiff, offset, bytes); i++)
        tiff.data[offset + place_of_byte(tiff, i, bytes)] = (uint8_t)(value >> 8 * i);
}

/* BigTIFF has wider offsets and counts. */
static size_t offset_bytes(nr_mapping tiff)
{
    return nr_tiff_load(tiff, 2, 2) == 43 ? 8 : 4;
}

uint64_t nr_tiff_first_directory(nr_mapping tiff)
{
    return nr_tiff_load(tiff, offset_bytes(tiff), offset_bytes(tiff));
}

static uint64_t count_entries(nr_mapping tiff, uint64_t directory)
{
    uint64_t count = directory ? nr_tiff_load(tiff, directory, offset_bytes(tiff) == 8 ? 8 : 2) : 0;
    return NR_MIN(count, MOST_ENTRIES);
}

static uint64_t place_of_entry(nr_mapping tiff, uint64_t directory, uint64_t index)
{
    return directory + (offset_bytes(tiff) == 8 ? 8 + 20 * index : 2 + ENTRY_BYTES * index);
}

static bool read_entry(nr_mapping tiff, uint64_t directory, uint64_t index, nr_tiff_entry *entry)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    size_t wide = offset_bytes(tiff);
    uint64_t at = place_of_entry(tiff, directory, index);
    *entry = (nr_tiff_entry){(uint16_t)nr_tiff_load(tiff, at, 2), (uint16_t)nr_tiff_load(tiff, at + 2, 2),
                             nr_tiff_load(tiff, at + 4, wide)};
    if (entry->type >= NR_COUNT(sizes) || entry->count > tiff.bytes)
        return false;
    uint64_t bytes = entry->count * sizes[entry->type];
    at = bytes <= wide ? at + 4 + wide : nr_tiff_load(tiff, at + 4 + wide, wide);
    if (!bytes || !has_range(tiff, at, bytes))
        return false;
    entry->value = (nr_mapping){tiff.data + at, bytes};
    return true;
}

bool nr_tiff_find(nr_mapping tiff, uint64_t directory, uint16_t tag, nr_tiff_entry *entry)
{
    for (uint64_t i = 0; i < count_entries(tiff, directory); i++)
        if (read_entry(tiff, directory, i, entry) && entry->tag == tag)
            return true;
    return false;
}

static uint64_t place_of_value(nr_mapping tiff, const nr_tiff_entry *entry)
{
    return (uint64_t)(entry->value.data - tiff.data);
}

static uint64_t whole_number(nr_mapping tiff, uint64_t directory, uint16_t tag)
{
    nr_tiff_entry entry;
    return nr_tiff_find(tiff, directory, tag, &entry)
               ? nr_tiff_load(tiff, place_of_value(tiff, &entry), entry.value.bytes / entry.count)
               : 0;
}

double nr_tiff_number(nr_mapping tiff, uint64_t directory, uint16_t tag)
{
    nr_tiff_entry entry;
    if (!nr_tiff_find(tiff, directory, tag, &entry) || entry.type != RATIONAL)
        return (double)whole_number(tiff, directory, tag);
    uint64_t at = place_of_value(tiff, &entry), divisor = nr_tiff_load(tiff, at + 4, 4);
    return divisor ? (double)nr_tiff_load(tiff, at, 4) / (double)divisor : 0;
}

static bool is_directory(uint16_t tag, int depth)
{
    return depth == 0 ? tag == NR_EXIF_DIRECTORY || tag == NR_GPS_DIRECTORY
                      : depth == 1 && tag == INTEROPERABILITY_DIRECTORY;
}

static bool is_copied(const nr_tiff_entry *entry, int depth)
{
    bool is_wanted = depth > 0;
    for (const uint16_t *tag = nr_descriptive_tags; *tag; tag++)
        is_wanted |= *tag == entry->tag;
    return is_directory(entry->tag, depth) || (is_wanted && entry->type <= LAST_CLASSIC_TYPE);
}

/* Returns how many entries it has added at the end of `exif`. */
/* NOLINTNEXTLINE(misc-no-recursion): is_directory() limits the depth */
static int copy_directory(nr_mapping tiff, uint64_t directory, int depth, nr_mapping *exif, nr_error *error)
{
    static const uint8_t zeros[2 + ENTRY_BYTES * MOST_ENTRIES + 4];
    nr_tiff_entry entry;
    size_t count = 0, at = exif->bytes + 2;
    for (uint64_t i = 0; i < count_entries(tiff, directory); i++)
        count += read_entry(tiff, directory, i, &entry) && is_copied(&entry, depth);
    int status = nr_block_append(exif, zeros, 2 + ENTRY_BYTES * count + 4, error);
    store(*exif, at - 2, 2, count);
    for (uint64_t i = 0; status >= 0 && i < count_entries(tiff, directory); i++) {
        if (!read_entry(tiff, directory, i, &entry) || !is_copied(&entry, depth))
            continue;
        if (exif->bytes + entry.value.bytes > MOST_EXIF_BYTES)
            return nr_fail(error, -EINVAL, "its EXIF data has more than %d MiB", MOST_EXIF_BYTES >> 20);
        bool leads_on = is_directory(entry.tag, depth);
        store(*exif, at, 2, entry.tag);
        store(*exif, at + 2, 2, leads_on ? LONG : entry.type);
        store(*exif, at + 4, 4, leads_on ? 1 : entry.count);
        if (leads_on || entry.value.bytes > 4)
            store(*exif, at + 8, 4, exif->bytes);
        if (leads_on)
            status = copy_directory(tiff, whole_number(tiff, directory, entry.tag), depth + 1, exif, error);
        else if (entry.value.bytes <= 4)
            memcpy(exif->data + at + 8, entry.value.data, entry.value.bytes);
        else if (!(status = nr_block_append(exif, entry.value.data, entry.value.bytes, error)))
            status = nr_block_append(exif, zeros, entry.value.bytes % 2, error);
        at += ENTRY_BYTES;
    }
    return status < 0 ? status : (int)count;
}

int nr_exif_from_tiff(nr_mapping tiff, uint64_t directory, nr_mapping *exif, nr_error *error)
{
    bool is_big_endian = tiff.bytes && tiff.data[0] == 'M';
    int count = nr_block_append(exif, is_big_endian ? "MM\0*\0\0\0\10" : "II*\0\10\0\0\0", 8, error);
    if (count < 0 || (count = copy_directory(tiff, directory, 0, exif, error)) <= 0)
        nr_block_free(exif);
    return NR_MIN(count, 0);
}

int nr_exif_keep(nr_mapping *exif, const uint8_t *data, size_t bytes, nr_error *error)
{
    for (; bytes >= 6 && memcmp(data, "Exif\0", 5) == 0; bytes -= 6)
        data += 6;
    bool is_exif = bytes >= 8 && (memcmp(data, "II*\0", 4) == 0 || memcmp(data, "MM\0*", 4) == 0);
    return is_exif && !exif->data ? nr_block_append(exif, data, bytes, error) : 0;
}

int nr_exif_orientation(nr_mapping exif)
{
    uint64_t orientation = whole_number(exif, nr_tiff_first_directory(exif), ORIENTATION);
    return orientation <= 8 ? (int)orientation : 0;
}

void nr_exif_resolution(nr_mapping exif, double dpi[2])
{
    enum { NO_UNIT = 1, CENTIMETRE = 3 };
    uint64_t first = nr_tiff_first_directory(exif), unit = whole_number(exif, first, RESOLUTION_UNIT);
    double per_inch = unit == CENTIMETRE ? 2.54 : unit != NO_UNIT;
    dpi[0] = nr_tiff_number(exif, first, X_RESOLUTION) * per_inch;
    dpi[1] = nr_tiff_number(exif, first, Y_RESOLUTION) * per_inch;
}

int nr_exif_of_resolution(const double dpi[2], nr_mapping *exif, nr_error *error)
{
    enum { DIRECTORY = 8, VALUES = DIRECTORY + 2 + 2 * ENTRY_BYTES + 4, DIVISOR = 100 };
    uint8_t data[VALUES + 2 * 8] = {'I', 'I', '*', 0, DIRECTORY, [DIRECTORY] = 2};
    for (size_t i = 0; i < 2; i++) {
        uint8_t *entry = data + DIRECTORY + 2 + i * ENTRY_BYTES;
        nr_store_le(entry, X_RESOLUTION + i, 2);
        nr_store_le(entry + 2, RATIONAL, 2);
        nr_store_le(entry + 4, 1, 4);
        nr_store_le(entry + 8, VALUES + 8 * i, 4);
        nr_store_le(data + VALUES + 8 * i, (uint64_t)NR_MIN(dpi[i] * DIVISOR + 0.5, UINT32_MAX), 4);
        nr_store_le(data + VALUES + 8 * i + 4, DIVISOR, 4);
    }
    return nr_block_append(exif, data, sizeof data, error);
}

static void set_number(nr_mapping exif, uint64_t directory, uint16_t tag, uint32_t value)
{
    nr_tiff_entry entry;
    if (nr_tiff_find(exif, directory, tag, &entry) && entry.count == 1)
        store(exif, place_of_value(exif, &entry), entry.value.bytes, value);
}

void nr_exif_set_upright(nr_mapping exif, nr_size size)
{
    uint64_t first = nr_tiff_first_directory(exif), own = whole_number(exif, first, NR_EXIF_DIRECTORY);
    if (!first)
        return;
    set_number(exif, first, ORIENTATION, 1);
    set_number(exif, own, PIXEL_WIDTH, size.width);
    set_number(exif, own, PIXEL_HEIGHT, size.height);

    uint64_t link = place_of_entry(exif, first, count_entries(exif, first)),
             next = nr_tiff_load(exif, link, 4);
    uint64_t start = whole_number(exif, next, THUMBNAIL), bytes = whole_number(exif, next, THUMBNAIL_BYTES);
    if (start && has_range(exif, start, bytes))
        memset(exif.data + start, 0, bytes);
    store(exif, link, 4, 0);
}

void nr_xmp_set_upright(nr_mapping xmp)
{
    static const char name[] = "tiff:Orientation";
    char *found = xmp.data ? strstr((char *)xmp.data, name) : NULL;
    char *value = found ? found + strlen(name) + strspn(found + strlen(name), "=\"'> ") : NULL;
    if (value && *value >= '2' && *value <= '8')
        *value = '1';
}
