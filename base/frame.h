/* One frame as the engine takes it: the colour, its guides and its controls. See docs/frame.md. */
#pragma once

#include "base/settings.h"

typedef enum nr_profile {
    NR_PROFILE_STANDARD,
    NR_PROFILE_NATURAL,
    NR_PROFILE_CINEMATIC,
    NR_PROFILE_NEUTRAL,
} nr_profile;

enum { NR_MAX_STYLE = 255, NR_MAX_CONTROL = 16 };

/* Start from nr_profile_controls(). The floats lie within +-NR_MAX_CONTROL. */
typedef struct nr_controls {
    uint32_t style; /* 1 and 2 also grade the result */
    float tone;
    float structure;
    float skin;     /* used with auto_mask; a negative value means `structure` */
    bool auto_mask; /* a mask plane switches it off */
    float intensity;
} nr_controls;

enum { NR_NOT_GIVEN = -1 };

/* Controls to set, on top of a profile or of those in force. Start from nr_no_control_changes(). */
typedef struct nr_control_changes {
    int profile, auto_mask; /* or NR_NOT_GIVEN */
    nr_controls values;     /* NaN, or for the style UINT32_MAX, changes nothing; its auto_mask is not used */
} nr_control_changes;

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

nr_controls nr_profile_controls(nr_profile profile);
nr_control_changes nr_no_control_changes(void);
nr_controls nr_controls_changed(nr_controls controls, const nr_control_changes *changes);
int nr_controls_check(const nr_controls *controls, nr_error *error);
nr_reprojection nr_default_reprojection(void);

/* Frame 0 of the standard profile, with no guides. */
nr_frame nr_default_frame(nr_picture colour);

bool nr_estimates_motion(const nr_stream_settings *settings, const nr_frame *frame);

const char *nr_guide_name(nr_guide guide);
uint32_t nr_guide_channels(nr_guide guide);

/* Checks everything in a frame that will be rendered at `size`. Returns 0 or -EINVAL. */
int nr_frame_check(const nr_frame *frame, nr_size size, nr_error *error);
