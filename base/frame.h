/* One frame as the engine takes it: the colour, its guides and its controls. See docs/frame.md. */
#pragma once

#include "base/settings.h"

enum { NR_NOT_GIVEN = -1 };

typedef enum nr_motion_units { NR_MOTION_PIXEL, NR_MOTION_UV } nr_motion_units;
typedef enum nr_depth_mode { NR_DEPTH_UNUSED, NR_DEPTH_CLOSEST } nr_depth_mode;

/* How the history is carried to this frame. Start from nr_default_reprojection(). */
typedef struct nr_reprojection {
    nr_motion_units units;
    float scale[2];  /* pixel units only; signed */
    float jitter[2]; /* pixel units only; the previous frame's jitter minus this one's, not scaled */
    nr_depth_mode depth_mode;
    bool depth_inverted;  /* larger is closer */
    nr_rect history_rect; /* the part of the history that the previous picture filled */
} nr_reprojection;

typedef enum nr_guide { NR_MOTION, NR_DEPTH, NR_MASK, NR_CONFIDENCE, NR_GUIDE_COUNT } nr_guide;

typedef struct nr_frame {
    uint32_t index;          /* seeds the noise; anything but the last index plus 1 drops the history */
    bool reset;              /* drop the history */
    uint32_t dropped_before; /* for lateness; estimated motion carries the history across these */
    nr_controls controls;
    nr_reprojection reprojection;
    nr_picture colour;
    nr_plane guides[NR_GUIDE_COUNT]; /* all optional */
} nr_frame;

/* Why a frame was made without a history. */
typedef enum nr_reset {
    NR_RESET_NONE,
    NR_RESET_FIRST_FRAME,
    NR_RESET_REQUESTED,
    NR_RESET_SIZE,
    NR_RESET_INDEX,
    NR_RESET_CUT,
} nr_reset;

/* All that a stream carries from one frame to the next. */
typedef struct nr_history {
    bool present;
    uint32_t last_index;
    uint8_t *bytes; /* nr_history_bytes() of the caller's; zeros when not present */
} nr_history;

/* The bytes hold each pass's history as RGBA halves, and then the last frame as 8-bit RGB and luma. */
enum { NR_HISTORY_PIXEL_BYTES = 8, NR_REMEMBERED_PIXEL_BYTES = 4 };
size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size);

nr_reprojection nr_default_reprojection(void);

/* Frame 0 of the standard profile, with no guides. */
nr_frame nr_default_frame(nr_picture colour);

bool nr_estimates_motion(const nr_stream_settings *settings, const nr_frame *frame);

const char *nr_guide_name(nr_guide guide);
uint32_t nr_guide_channels(nr_guide guide);

/* Checks everything in a frame that will be rendered at `size`. Returns 0 or -EINVAL. */
int nr_frame_check(const nr_frame *frame, nr_size size, nr_error *error);
