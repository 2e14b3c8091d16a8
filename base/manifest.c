#include "base/manifest.h"

#include "base/digest.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_MANIFEST = 1 << 20 };

int nr_manifest_read(const char *folder, cJSON **manifest, nr_error *error)
{
    nr_mapping file = {0};
    int status = nr_map_in(folder, NR_MANIFEST, &file, error);
    if (status)
        return status;
    size_t mark = file.bytes >= 3 && memcmp(file.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (file.bytes > LARGEST_MANIFEST)
        status = nr_fail(error, -EINVAL, NR_MANIFEST " is larger than the limit of 1 MiB");
    else if (!(*manifest = nr_parse_json_bytes(file.data + mark, file.bytes - mark)))
        status = nr_fail(error, -EINVAL, NR_MANIFEST " is not a JSON object");
    nr_unmap(&file);
    return status;
}

int nr_manifest_write(const char *folder, const cJSON *manifest, nr_error *error)
{
    char *text = cJSON_Print(manifest);
    if (!text)
        return nr_fail_memory(error, "the manifest");
    size_t length = strlen(text);
    text[length] = '\n';
    int status = length < LARGEST_MANIFEST
                     ? nr_write_file(nr_path_in(folder, NR_MANIFEST).text, text, length + 1, error)
                     : nr_fail(error, -EFBIG, NR_MANIFEST " would be larger than the limit of 1 MiB");
    cJSON_free(text);
    return status;
}

static bool stays_in_folder(const char *name, bool nested)
{
    size_t length = strcspn(name, "/");
    bool is_dots = length <= 2 && strspn(name, ".") >= length;
    if (is_dots || !nr_is_printable(name) || strchr(name, '\\'))
        return false;
    return !name[length] || (nested && !strstr(name, "/.."));
}

int nr_manifest_map(const char *folder, const cJSON *entry, bool nested, nr_mapping *file, nr_error *error)
{
    const char *name = nr_member_text(entry, "file");
    if (!stays_in_folder(name, nested))
        return nr_fail(error, -EINVAL,
                       NR_MANIFEST " names a file '%s', which is not a plain name in its folder",
                       nr_is_printable(name) ? name : "?");
    int status = nr_map_in(folder, name, file, error);
    if (!status && strcmp(nr_sha256_of(file->data, file->bytes).hex, nr_member_text(entry, "sha256")) != 0) {
        nr_unmap(file);
        return nr_fail(error, -EINVAL,
                       "%s does not have the SHA-256 in " NR_MANIFEST "; copy or download it again", name);
    }
    return status;
}

const char *nr_member_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(nr_member(object, key));
    return text ? text : "";
}

bool nr_json_count(const cJSON *item, size_t *count)
{
    if (!cJSON_IsNumber(item) || !(item->valuedouble >= 0 && item->valuedouble <= 0x1p53))
        return false;
    *count = (size_t)item->valuedouble;
    return (double)*count == item->valuedouble;
}
