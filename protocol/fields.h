/* Reads the members of a JSON object, with their types and ranges checked.
 *
 * The first fault is kept, with the member's name, and from then on every read gives its fallback. So a
 * caller reads all that it wants and looks at the status once. An absent member gives the fallback too. */
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nr_fields {
    const cJSON *object; /* NULL when it is absent */
    char path[96];       /* as in "colour.planes." */
    uint64_t seen;
    int *status;
    nr_error *error;
} nr_fields;

/* The largest whole number that JSON carries exactly. */
#define NR_MAX_COUNT ((uint64_t)1 << 53)

nr_fields nr_fields_of(const cJSON *object, int *status, nr_error *error);

/* Makes it a fault that a member is absent. */
void nr_require(nr_fields *fields, const char *key);

/* Makes any member that has not been read a fault: it is unknown, or given twice. */
void nr_fields_finish(nr_fields *fields);

/* Records that a member's value is wrong. `wanted` completes "it must be". */
void nr_reject(nr_fields *fields, const char *key, const char *wanted);

const cJSON *nr_get(nr_fields *fields, const char *key);
bool nr_get_flag(nr_fields *fields, const char *key, bool fallback);
uint64_t nr_get_count(nr_fields *fields, const char *key, uint64_t fallback, uint64_t low, uint64_t high);
double nr_get_number(nr_fields *fields, const char *key, double fallback, double low, double high);
const char *nr_get_text(nr_fields *fields, const char *key, const char *fallback);

/* The value's place among `words`, which end with NULL. */
int nr_get_choice(nr_fields *fields, const char *key, int fallback, const char *const *words);

/* An array of exactly `count` numbers within +-`bound`. Returns whether it is there. */
bool nr_get_numbers(nr_fields *fields, const char *key, double *values, int count, double bound);

nr_fields nr_get_object(nr_fields *fields, const char *key);

/* The same for an element of the array `key`. */
nr_fields nr_element_object(nr_fields *fields, const char *key, const cJSON *element);
