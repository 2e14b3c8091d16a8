/* Settings as people type them: as flags, and as key=value pairs. */
#pragma once

#include "base/options.h"
#include "base/settings.h"

/* A flag for each row that has help. Their target is an nr_setting_changes. */
const nr_option *nr_setting_options(void);

/* Reads one value, as an nr_option_reader does. A switch takes true, false, 1 or 0. */
bool nr_setting_read(const nr_setting *row, const char *text, nr_setting_changes *changes, nr_error *wanted);

/* Reads key=value pairs of one scope, with white space between them. NULL is none. Returns 0 or -EINVAL. */
int nr_changes_parse(const char *text, nr_setting_scope scope, nr_setting_changes *changes, nr_error *error);

typedef struct nr_settings_text {
    char text[NR_MAX_SETTINGS * 64];
} nr_settings_text;

/* Writes what nr_changes_parse() reads, and returns it. */
const char *nr_changes_format(const nr_setting_changes *changes, nr_setting_scope scope,
                              nr_settings_text *to);
