/* A folder whose manifest.json names its other files, each with a digest. */
#pragma once

#include "base/file.h"
#include "base/json.h"

#include <stdbool.h>

#define NR_MANIFEST "manifest.json"

/* The caller deletes the document. */
int nr_manifest_read(const char *folder, cJSON **manifest, nr_error *error);
int nr_manifest_write(const char *folder, const cJSON *manifest, nr_error *error);

/* Maps the `file` of an entry, if it has the entry's `sha256`. Only a `nested` name may have slashes. */
int nr_manifest_map(const char *folder, const cJSON *entry, bool nested, nr_mapping *file, nr_error *error);

/* A member of an object, or NULL. The object may be NULL too. */
static inline const cJSON *nr_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* "" unless the member is a string. */
const char *nr_member_text(const cJSON *object, const char *key);

/* Whether the item is a whole number from 0 to 2^53. */
bool nr_json_count(const cJSON *item, size_t *count);
