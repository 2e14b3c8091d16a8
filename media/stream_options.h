/* The options that describe a stream of frames and how to render it. */
#pragma once

#include "base/frame.h"
#include "base/options.h"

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

typedef struct nr_stream_options {
    nr_raw_format raw;
    nr_size size;
    bool premultiplied;
    int matrix, range, transfer, primaries; /* or NR_NOT_GIVEN */

    nr_guide_options guides[NR_GUIDE_COUNT];
    bool motion_given;
    const char *jitter;
    nr_reprojection reprojection;
    uint32_t first_index;

    nr_control_changes controls;
    nr_stream_settings settings; /* read it through nr_stream_settings_of() */
    bool quiet;
} nr_stream_options;

/* Offsets into nr_stream_options. The first is for streams in pipes, and the second for any video. */
extern const nr_option nr_stream_option_table[], nr_look_option_table[], nr_message_option_table[];

nr_stream_options nr_default_stream_options(void);

/* Refuses options that contradict one another. Returns 0 or -EINVAL. */
int nr_stream_options_check(const nr_stream_options *options, nr_error *error);

nr_controls nr_stream_controls(const nr_stream_options *options);
nr_format nr_stream_raw_format(const nr_stream_options *options);
nr_stream_settings nr_stream_settings_of(const nr_stream_options *options, bool live);

/* Overrides what the options name. */
void nr_stream_override_format(const nr_stream_options *options, nr_format *format);
