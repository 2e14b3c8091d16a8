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

/* The pictures to make between the previous frame's output and this one's. Nothing is blended across a reset
 * or a cut: a phase below 0.5 then repeats the previous output, and any other this one. So do all phases if
 * there is no previous output of this size and format. */
typedef struct nr_between {
    uint32_t count;                         /* below the stream's `interpolate` */
    float phases[NR_MAX_INTERPOLATION - 1]; /* each between 0, the previous frame, and 1 */
    uint8_t *pictures; /* room for them, packed one after another, in the output's size and format */
} nr_between;

/* The phases that divide the time between two frames into `factor` equal parts. */
nr_between nr_evenly_between(uint32_t factor);

typedef struct nr_frame {
    uint32_t index;          /* seeds the noise; anything but the last index plus 1 drops the history */
    bool reset;              /* drop the history */
    uint32_t dropped_before; /* for lateness; estimated motion carries the history across these */
    nr_controls controls;
    nr_reprojection reprojection;
    nr_picture colour;
    nr_plane guides[NR_GUIDE_COUNT]; /* all optional */
    nr_between between;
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
    uint8_t *bytes; /* nr_history_room() of the caller's; zeros when not present */
    bool has_kept;  /* the last output and its tracks, which a stream keeps if it interpolates */
    nr_format kept_format;
} nr_history;

/* The bytes hold each pass's history as RGBA halves, and then the last frame as 8-bit RGB and luma. */
enum { NR_HISTORY_PIXEL_BYTES = 8, NR_REMEMBERED_PIXEL_BYTES = 4 };
size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size);

/* A stream that interpolates keeps the tracks that led to its last output: shaders/common/acceleration.h has
 * their form. They are sought at a size that halving has bounded, so any large frame costs about the same. */
enum { NR_MOST_TRACKED_TEXELS = 600000, NR_KEPT_GRIDS = 3, NR_KEPT_TRACK_BYTES = 6 };
nr_size nr_size_halved(nr_size size, int times); /* rounded up */
int nr_tracking_halvings(nr_size size);
size_t nr_kept_track_bytes(nr_size size);

/* Those tracks follow the history's bytes, and then the output, packed. The first gives the size of both, and
 * the second all the room that a history of any format needs. */
size_t nr_kept_bytes(const nr_history *history, nr_size size);
size_t nr_history_room(const nr_stream_settings *settings, nr_size size);

nr_reprojection nr_default_reprojection(void);

/* Frame 0 of the standard profile, with no guides. */
nr_frame nr_default_frame(nr_picture colour);

bool nr_estimates_motion(const nr_stream_settings *settings, const nr_frame *frame);

const char *nr_guide_name(nr_guide guide);
uint32_t nr_guide_channels(nr_guide guide);

/* Checks everything in a frame that will be rendered at `size`. Returns 0 or -EINVAL. */
int nr_frame_check(const nr_frame *frame, nr_size size, nr_error *error);

/* Checks the count and the phases. Returns 0 or -EINVAL. */
int nr_between_check(const nr_between *between, const nr_stream_settings *settings, nr_error *error);
