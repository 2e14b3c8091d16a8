/* A golden bundle: frames captured from the vendor's runtime, as MLX-DLSS stores them. See docs/models.md. */
#pragma once

#include "base/manifest.h"
#include "base/picture.h"

typedef enum nr_capture {
    NR_CAPTURE_COLOUR,
    NR_CAPTURE_MOTION,
    NR_CAPTURE_DEPTH,
    NR_CAPTURE_OUTPUT,
    NR_CAPTURE_COUNT
} nr_capture;

/* Each is a frame's key in the manifest, and begins its file's name. */
extern const char *const nr_capture_names[NR_CAPTURE_COUNT];

#define NR_BUNDLE_PIXEL_MOTION "pixel-current-to-previous"
#define NR_BUNDLE_UV_MOTION "normalized-history-uv-offset"

typedef struct nr_bundle {
    nr_size size, motion_size;
    bool depth_inverted, uv_motion;
    float motion_scale[2];
} nr_bundle;

/* Returns -EINVAL unless a capture's file has the size that the bundle calls for. */
int nr_bundle_check_size(const nr_bundle *bundle, nr_capture capture, const char *name, size_t bytes,
                         nr_error *error);

int nr_command_bundle_make(int argc, char **argv);
int nr_command_bundle_check(int argc, char **argv);
