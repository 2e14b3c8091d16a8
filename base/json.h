/* Strict JSON, for text that comes from another program. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>

/* Parses `length` bytes and a terminating zero as one object, or returns NULL. Beyond cJSON's own checks it
 * refuses what is not JSON but would pass: invalid UTF-8, raw control characters and malformed numbers. It
 * also refuses \u0000, which would cut a string short. */
cJSON *nr_parse_json_object(const char *text, size_t length);

/* The same for bytes with no terminator. */
cJSON *nr_parse_json_bytes(const void *bytes, size_t length);

/* Whether a string from such text is fit for a message of one line. */
bool nr_is_printable(const char *text);

/* Adds text that may not be UTF-8, such as a file's name. Each stray byte becomes U+FFFD. */
void nr_json_add_bytes(cJSON *object, const char *key, const char *text);

/* A number with the fewest digits that tell it from every other float. */
cJSON *nr_json_float(float value);

/* Takes the item over, even if the object is NULL or memory has run out. */
void nr_json_add(cJSON *object, const char *key, cJSON *item);
