#include "protocol/fields.h"

#include "base/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TRACKED_MEMBERS = 64 };

nr_fields nr_fields_of(const cJSON *object, int *status, nr_error *error)
{
    return (nr_fields){.object = object, .status = status, .error = error};
}

static void fault(nr_fields *fields, const char *key, const char *verb, const char *rest)
{
    if (!*fields->status)
        *fields->status = nr_fail(fields->error, -EINVAL, "\"%s%.64s\" %s%s", fields->path, key, verb, rest);
}

void nr_reject(nr_fields *fields, const char *key, const char *wanted)
{
    fault(fields, key, "must be ", wanted);
}

const cJSON *nr_get(nr_fields *fields, const char *key)
{
    int place = 0;
    for (const cJSON *member = fields->object ? fields->object->child : NULL; member;
         member = member->next, place++) {
        if (strcmp(member->string, key) == 0) {
            fields->seen |= place < TRACKED_MEMBERS ? (uint64_t)1 << place : 0;
            return *fields->status ? NULL : member;
        }
    }
    return NULL;
}

void nr_require(nr_fields *fields, const char *key)
{
    if (!nr_get(fields, key))
        fault(fields, key, "is missing", "");
}

void nr_fields_finish(nr_fields *fields)
{
    int place = 0;
    for (const cJSON *member = fields->object ? fields->object->child : NULL; member && !*fields->status;
         member = member->next, place++) {
        if (place >= TRACKED_MEMBERS || !(fields->seen >> place & 1)) {
            bool repeated = cJSON_GetObjectItemCaseSensitive(fields->object, member->string) != member;
            fault(fields, member->string, repeated ? "is given twice" : "is not a known key", "");
        }
    }
}

/* The member if it is there and `suits`. If it does not, that is a fault. */
static const cJSON *accepted(nr_fields *fields, const char *key, const cJSON *member, bool suits,
                             const char *wanted)
{
    if (member && !suits)
        nr_reject(fields, key, wanted);
    return suits ? member : NULL;
}

bool nr_get_flag(nr_fields *fields, const char *key, bool fallback)
{
    const cJSON *member = nr_get(fields, key);
    return accepted(fields, key, member, cJSON_IsBool(member), "true or false") ? cJSON_IsTrue(member)
                                                                                : fallback;
}

static bool within(const cJSON *item, double low, double high)
{
    return item && cJSON_IsNumber(item) && item->valuedouble >= low && item->valuedouble <= high;
}

uint64_t nr_get_count(nr_fields *fields, const char *key, uint64_t fallback, uint64_t low, uint64_t high)
{
    const cJSON *member = nr_get(fields, key);
    if (within(member, (double)low, (double)high) && member->valuedouble == floor(member->valuedouble))
        return (uint64_t)member->valuedouble;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a whole number from %" PRIu64 " to %" PRIu64, low, high);
    accepted(fields, key, member, false, wanted);
    return fallback;
}

double nr_get_number(nr_fields *fields, const char *key, double fallback, double low, double high)
{
    const cJSON *member = nr_get(fields, key);
    if (within(member, low, high))
        return member->valuedouble;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a number from %g to %g", low, high);
    accepted(fields, key, member, false, wanted);
    return fallback;
}

const char *nr_get_text(nr_fields *fields, const char *key, const char *fallback)
{
    const cJSON *member = nr_get(fields, key);
    member = accepted(fields, key, member, cJSON_IsString(member), "a string");
    return member ? member->valuestring : fallback;
}

int nr_get_choice(nr_fields *fields, const char *key, int fallback, const char *const *words)
{
    const cJSON *member = nr_get(fields, key);
    char wanted[160] = "one of";
    for (int i = 0; member && words[i]; i++) {
        if (cJSON_IsString(member) && strcmp(member->valuestring, words[i]) == 0)
            return i;
        nr_append(wanted, sizeof wanted, "%s \"%s\"", i ? "," : "", words[i]);
    }
    accepted(fields, key, member, false, wanted);
    return fallback;
}

bool nr_get_numbers(nr_fields *fields, const char *key, double *values, int count, double bound)
{
    const cJSON *member = nr_get(fields, key);
    bool suits = cJSON_IsArray(member) && cJSON_GetArraySize(member) == count;
    for (int i = 0; suits && i < count; i++) {
        suits = within(cJSON_GetArrayItem(member, i), -bound, bound);
        values[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(member, i));
    }
    char wanted[80];
    snprintf(wanted, sizeof wanted, "an array of %d numbers within +-%g", count, bound);
    return accepted(fields, key, member, suits, wanted) != NULL;
}

nr_fields nr_element_object(nr_fields *fields, const char *key, const cJSON *element)
{
    nr_fields inner = nr_fields_of(accepted(fields, key, element, cJSON_IsObject(element), "an object"),
                                   fields->status, fields->error);
    snprintf(inner.path, sizeof inner.path, "%.46s%.46s.", fields->path, key);
    return inner;
}

nr_fields nr_get_object(nr_fields *fields, const char *key)
{
    return nr_element_object(fields, key, nr_get(fields, key));
}
