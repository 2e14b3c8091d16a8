/* What is done to a stream beyond the network itself. It is fixed when the stream opens. See docs/frame.md.
 */
#pragma once

#include "base/picture.h"

typedef enum nr_missing_motion { NR_MOTION_AUTO, NR_MOTION_ZERO } nr_missing_motion;
typedef enum nr_black_bars { NR_BARS_KEEP, NR_BARS_RENDER } nr_black_bars;

typedef enum nr_view {
    NR_VIEW_RESULT,
    NR_VIEW_SIDE_BY_SIDE,
    NR_VIEW_SPLIT,
    NR_VIEW_DIFFERENCE,
    NR_VIEW_FLOW,
    NR_VIEW_CONFIDENCE,
} nr_view;

enum { NR_MAX_WARMUP = 16, NR_MAX_PASSES = 8, NR_MAX_STRENGTH = 8, NR_MAX_NITS = 10000 };

#define NR_LEAST_SCALE 0.25
#define NR_MOST_SCALE 4
#define NR_USUAL_PAPER_WHITE 203

/* Start from nr_default_stream_settings() or nr_bare_stream_settings(). */
typedef struct nr_stream_settings {
    nr_missing_motion motion; /* for frames with no motion plane */
    float scene_cut;          /* 0 (off) to 1 */
    uint32_t warmup, passes;
    float scale;
    float detail_strength, colour_strength, transfer_strength; /* 0 to NR_MAX_STRENGTH */
    float paper_white;                                         /* in nits, from 1 */
    nr_black_bars bars;
    nr_view view;
} nr_stream_settings;

/* A live stream has no warm-up, which would make the frames after a cut late. */
nr_stream_settings nr_default_stream_settings(bool live);

/* As the vendor's runtime: no estimated motion, cuts, warm-up or bars. */
nr_stream_settings nr_bare_stream_settings(void);

/* The size that the network sees. */
nr_size nr_processing_size(const nr_stream_settings *settings, nr_size size);

/* A stream remembers each pass's history as RGBA halves, and then its last frame as 8-bit RGB and luma. */
enum { NR_HISTORY_PIXEL_BYTES = 8, NR_REMEMBERED_PIXEL_BYTES = 4 };
size_t nr_history_bytes(const nr_stream_settings *settings, nr_size size);

/* Returns 0 or -EINVAL. */
int nr_stream_settings_check(const nr_stream_settings *settings, nr_size size, nr_error *error);
