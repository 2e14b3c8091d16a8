/* The protocol's words for formats. Each list is in its enum's order and ends with NULL. */
#pragma once

#include "base/frame.h"
#include "base/gpu_memory.h"
#include "protocol/fields.h"

extern const char *const nr_layout_names[], *const nr_sample_names[], *const nr_siting_names[];
extern const char *const nr_matrix_names[], *const nr_range_names[];
extern const char *const nr_guide_keys[], *const nr_units_names[], *const nr_depth_mode_names[];
extern const char *const nr_transfer_names[], *const nr_primaries_names[], *const nr_reset_names[];

const char *nr_subsampling_name(const nr_format *format);

/* Reads the members of a colour object that give its format, and checks them. */
nr_format nr_get_format(nr_fields *colour);

/* An object of those members. NULL when memory has run out. */
cJSON *nr_format_json(const nr_format *format);

/* Reads the members that are settings of that scope. */
nr_setting_changes nr_get_changes(nr_fields *fields, nr_setting_scope scope);

/* Reads and checks the members of an "open" that give its stream settings. */
nr_stream_settings nr_get_stream_settings(nr_fields *open, nr_size size, bool live);

/* The "gpu" object of an "attach", which has no descriptor yet. */
nr_gpu_memory nr_get_gpu_memory(nr_fields *gpu);
