/* The settings, as arguments of a VapourSynth function. */
#pragma once

#include "base/settings_text.h"

#include <VapourSynth4.h>

/* Adds them to a function's signature. */
void nr_vs_declare_settings(char *signature, size_t size);

/* Returns 0 or -EINVAL. */
int nr_vs_read_settings(const VSMap *arguments, const VSAPI *api, nr_setting_changes *changes,
                        nr_error *error);
