/* Strict JSON, for text that comes from another program. */
#pragma once

#include <cjson/cJSON.h>
#include <stddef.h>

/* Parses `length` bytes and a terminating zero as one object, or returns NULL. Beyond cJSON's own checks it
 * refuses what is not JSON but would pass: invalid UTF-8, raw control characters and malformed numbers. It
 * also refuses \u0000, which would cut a string short. */
cJSON *nr_parse_json_object(const char *text, size_t length);
