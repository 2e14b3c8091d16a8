/* The settings that a result depends on, as JSON, so that work is never mixed with work of other settings. */
#pragma once

#include "base/json.h"
#include "media/stream_options.h"

/* Adds the controls, the stream settings but for motion, and how the colour is read. */
void nr_describe_look(cJSON *json, const nr_stream_options *stream);

/* Both return -EEXIST for a difference, and a sentence that lacks its subject. */
int nr_compare_member(const cJSON *found, const cJSON *wanted, const char *key, nr_error *error);
int nr_compare_members(const cJSON *found, const cJSON *wanted, nr_error *error);
