/* The options that a request may give: the rows of the option table, and a few of nr-client video. Each value
 * is a number or one of a list of words, so no request can name a path or reach FFmpeg with its own text. */
#pragma once

#include "media/stream_options.h"

typedef struct nr_web_option {
    nr_setting_name key;
    char value[24];
    bool is_switch; /* its value is "true" or "false" */
} nr_web_option;

enum { NR_MOST_WEB_OPTIONS = NR_MAX_SETTINGS + 16 };

/* Start from zeros. */
typedef struct nr_web_options {
    nr_web_option each[NR_MOST_WEB_OPTIONS];
    size_t count;
    nr_setting_changes changes; /* those that are rows of the table */
} nr_web_options;

/* The key may have dashes for its underscores, and a switch may have no value. Returns 0 or -EINVAL. */
int nr_web_options_set(nr_web_options *options, const char *key, const char *value, nr_error *error);

/* NULL if it was not given. */
const char *nr_web_options_get(const nr_web_options *options, const char *key);

nr_mask_kind nr_web_options_mask_kind(const nr_web_options *options);

/* An object of strings, and back. */
cJSON *nr_web_options_json(const nr_web_options *options);
int nr_web_options_from_json(nr_web_options *options, const cJSON *json, nr_error *error);

/* Every option with its range and its help, and the controls of each profile. */
cJSON *nr_web_options_describe(void);

/* The media type of a result, or NULL if no job writes that extension. */
const char *nr_media_type_of(const char *extension);
