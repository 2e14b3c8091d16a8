/* The settings that decide how a frame is rendered, and the one table that declares them. Flags, range
 * checks, JSON, saved states, batch records and the plugins' arguments all read that table. docs/frame.md has
 * the formulas. */
#pragma once

#include "base/json.h"
#include "base/picture.h"

typedef enum nr_profile {
    NR_PROFILE_STANDARD,
    NR_PROFILE_NATURAL,
    NR_PROFILE_CINEMATIC,
    NR_PROFILE_NEUTRAL,
} nr_profile;

/* The settings that may change with each frame. */
typedef struct nr_controls {
    uint32_t style;
    float tone;
    float structure;
    float skin;     /* used with auto_mask; a negative value means `structure` */
    bool auto_mask; /* a mask plane switches it off, unless mask_is_skin */
    float intensity;
} nr_controls;

typedef enum nr_missing_motion { NR_MOTION_AUTO, NR_MOTION_ZERO } nr_missing_motion;
typedef enum nr_black_bars { NR_BARS_KEEP, NR_BARS_RENDER } nr_black_bars;

typedef enum nr_padding { NR_PADDING_VENDOR, NR_PADDING_LEAST } nr_padding;

typedef enum nr_view {
    NR_VIEW_RESULT,
    NR_VIEW_SIDE_BY_SIDE,
    NR_VIEW_SPLIT,
    NR_VIEW_DIFFERENCE,
    NR_VIEW_FLOW,
    NR_VIEW_CONFIDENCE,
    NR_VIEW_MASK,
} nr_view;

/* The settings that are fixed when a stream opens. */
typedef struct nr_stream_settings {
    nr_missing_motion motion; /* for frames with no motion plane */
    float scene_cut;
    uint32_t warmup, passes;
    float scale;
    float detail_strength, colour_strength, transfer_strength;
    float paper_white;
    nr_black_bars bars;
    nr_view view;
    uint32_t interpolate; /* the most pictures that one frame gives, its own included */
    bool no_render;
    float blend_scale; /* below 0, the model's own */
    nr_padding padding;
    bool mask_is_skin, strict_mask;
} nr_stream_settings;

typedef struct nr_settings {
    nr_profile profile; /* only in changes, where it resets the controls before the others apply */
    nr_controls controls;
    nr_stream_settings stream;
} nr_settings;

enum { NR_USUAL_PAPER_WHITE = 203, NR_MAX_INTERPOLATION = 16 };

/* The table */

/* Their fields are a bool, a uint32_t, a float and an enum. */
typedef enum nr_setting_type { NR_FLAG, NR_INTEGER, NR_FLOAT, NR_CHOICE } nr_setting_type;
typedef enum nr_setting_scope { NR_PER_FRAME, NR_PER_STREAM } nr_setting_scope;
typedef enum nr_builtin_use { NR_USED, NR_IGNORED, NR_USED_BY_GRADE } nr_builtin_use;

typedef struct nr_setting {
    const char *key; /* in JSON and in text; its flag has dashes for the underscores */
    nr_setting_type type;
    nr_setting_scope scope;
    size_t offset; /* in nr_settings */
    double low, high, initial;
    const char *const *words; /* a choice's, in the order of its enum, up to a NULL */
    const char *help;         /* NULL makes no flag. The range and the default are added to it */
    nr_builtin_use builtin;   /* what the built-in model does with it */

    /* Version 1 of the protocol, the state and the record always states these. They leave any other out while
     * it has its initial value, so that older daemons, states and results still match. Never set it on a new
     * row. */
    bool in_version_1;
} nr_setting;

/* It ends with a row that has no key. */
extern const nr_setting nr_setting_table[];
enum { NR_MAX_SETTINGS = 64 };

#define NR_FOR_SETTINGS(row) for (const nr_setting *(row) = nr_setting_table; (row)->key; (row)++)

/* NULL if there is none. */
const nr_setting *nr_setting_find(const char *key);

typedef struct nr_setting_name {
    char text[40];
} nr_setting_name;

/* The key, with `separator` for its underscores. */
nr_setting_name nr_setting_spelt(const nr_setting *row, char separator);

double nr_setting_get(const nr_setting *row, const nr_settings *settings);
cJSON *nr_setting_json(const nr_setting *row, const nr_settings *settings);

/* Whole settings */

nr_controls nr_profile_controls(nr_profile profile);

/* A live stream has no warm-up, which would make the frames after a cut late. */
nr_stream_settings nr_default_stream_settings(bool live);

/* As the vendor's runtime: no estimated motion, cuts, warm-up or bars. */
nr_stream_settings nr_bare_stream_settings(void);

/* Both return 0 or -EINVAL. */
int nr_controls_check(const nr_controls *controls, nr_error *error);
int nr_stream_settings_check(const nr_stream_settings *settings, nr_size size, nr_error *error);

/* Whether the style also grades the result. */
bool nr_is_graded(const nr_controls *controls);

/* How many times a frame goes through the network, and so how many histories a stream has. */
uint32_t nr_render_passes(const nr_stream_settings *settings);

/* The size that the network sees. A frame that is not rendered is only searched for cuts, for which half
 * its size is enough. */
nr_size nr_processing_size(const nr_stream_settings *settings, nr_size size);

/* Changes: some of the settings, as a user or a message gives them */

/* All zero changes nothing. */
typedef struct nr_setting_changes {
    uint64_t given; /* a bit for each row */
    nr_settings values;
} nr_setting_changes;

void nr_change(nr_setting_changes *changes, const nr_setting *row, double value);
bool nr_is_given(const nr_setting_changes *changes, const nr_setting *row);

nr_controls nr_controls_changed(nr_controls controls, const nr_setting_changes *changes);
nr_stream_settings nr_stream_settings_changed(nr_stream_settings settings, const nr_setting_changes *changes);

/* The changes that state these settings. Either may be NULL. */
nr_setting_changes nr_changes_to(const nr_controls *controls, const nr_stream_settings *stream);

/* Adds the changes of one scope to a JSON object, over any members of the same keys. */
void nr_changes_to_json(cJSON *object, const nr_setting_changes *changes, nr_setting_scope scope);

/* Whether the row is given, and the built-in model ignores it among these controls. */
bool nr_builtin_ignores(const nr_setting_changes *changes, const nr_setting *row,
                        const nr_controls *controls);
