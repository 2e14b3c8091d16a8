/* The options that describe a stream of frames and how to render it. */
#pragma once

#include "base/settings_text.h"
#include "media/cadence.h"

typedef enum nr_raw_format {
    NR_RAW_NONE,
    NR_RAW_RGB24,
    NR_RAW_RGBA,
    NR_RAW_RGB48,
    NR_RAW_RGBF32
} nr_raw_format;

typedef struct nr_guide_options {
    const char *path;
    nr_size size; /* 0x0 means the frame's */
    nr_rect rect;
} nr_guide_options;

typedef enum nr_mask_kind { NR_FIND_NOTHING, NR_FIND_PEOPLE, NR_FIND_FACES, NR_FIND_BACKGROUND } nr_mask_kind;
#define NR_MASK_KIND_WORDS "none", "people", "faces", "background"

typedef struct nr_mask_search {
    nr_mask_kind kind;
    const char *model, *classes; /* or NULL */
} nr_mask_search;

typedef struct nr_stream_options {
    nr_raw_format raw;
    nr_size size;
    bool premultiplied;
    int matrix, range, transfer, primaries; /* or NR_NOT_GIVEN */

    nr_guide_options guides[NR_GUIDE_COUNT];
    nr_mask_search mask_search;
    bool motion_given;
    const char *jitter;
    nr_reprojection reprojection;
    uint32_t first_index;

    nr_ratio input_rate, output_rate; /* or 0:0 */
    bool slow_motion;

    nr_setting_changes changes;
    bool quiet;
} nr_stream_options;

/* Offsets into nr_stream_options. */
extern const nr_option nr_raw_options[], nr_yuv_options[], nr_colour_options[], nr_rate_options[],
    nr_motion_options[], nr_guide_file_options[], nr_mask_search_options[], nr_message_options[];

/* The groups of any command that renders. `given` is as in nr_option_group. */
#define NR_RENDER_OPTION_GROUPS(options, given)                                                         \
    {"Colour", nr_colour_options, (options), (given)},                                                  \
        {"Look", nr_setting_options(), &(options)->changes, (given)},                                   \
        {"Look", nr_rate_options, (options), (given)}, {"Look", nr_motion_options, (options), (given)}, \
        {"Guides: masks, motion and depth from files", nr_guide_file_options, (options), (given)},      \
    {                                                                                                   \
        "Messages", nr_message_options, (options)                                                       \
    }

#define NR_MASK_SEARCH_GROUP(options)                               \
    {                                                               \
        "Masks that find people", nr_mask_search_options, (options) \
    }

nr_stream_options nr_default_stream_options(void);

/* Refuses options that contradict one another. Returns 0 or -EINVAL. */
int nr_stream_options_check(const nr_stream_options *options, nr_error *error);

nr_controls nr_stream_controls(const nr_stream_options *options);
nr_format nr_stream_raw_format(const nr_stream_options *options);
nr_stream_settings nr_stream_settings_of(const nr_stream_options *options, bool live);

nr_cadence_options nr_stream_cadence(const nr_stream_options *options);

/* Overrides what the options name. */
void nr_stream_override_format(const nr_stream_options *options, nr_format *format);

/* `model` is what --interpolation-model has named, or NULL. */
void nr_warn_of_idle_model(const nr_stream_options *options, const char *model);

/* Says what the built-in model does, unless the options are quiet, and warns of each option that it ignores.
 */
void nr_announce_builtin(const nr_stream_options *options);
