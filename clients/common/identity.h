/* The settings that a result depends on, as JSON, so that work is never mixed with work of other settings. */
#pragma once

#include "base/json.h"
#include "media/stream_options.h"

/* Adds the controls, the stream settings but for motion, how the colour is read, and the rate. */
void nr_describe_look(cJSON *json, const nr_stream_options *stream);

/* The settings of a session that names each model which the options use. The first is for a cadence that
 * needs `interpolate`, and the second for a session that is opened only to ask. */
nr_stream_settings nr_identified_settings(const nr_stream_options *stream, uint32_t interpolate);
nr_stream_settings nr_identifying_settings(const nr_stream_options *stream);

/* Both return -EEXIST for a difference, and a sentence that lacks its subject. */
int nr_compare_member(const cJSON *found, const cJSON *wanted, const char *key, nr_error *error);
int nr_compare_members(const cJSON *found, const cJSON *wanted, nr_error *error);
