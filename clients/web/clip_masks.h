/* The masks that are found in a preview's frames. They are kept, so that moving a slider finds none again. */
#pragma once

#include "clients/common/mask_finder.h"
#include "clients/web/clip.h"

/* Start from zeros. */
typedef struct nr_clip_masks {
    nr_mask_finder *finder;
    nr_mask_kind kind;
    nr_plane planes[NR_MOST_HISTORY + 1]; /* as the clip's frames */
} nr_clip_masks;

/* Finds the masks of the clip's frames, unless it has them. With NR_FIND_NOTHING, the planes
 * have no data. `floats` is room for a frame of floats. */
int nr_clip_masks_find(nr_clip_masks *masks, const nr_clip *clip, nr_mask_kind kind, void *floats,
                       nr_interruption interruption, nr_error *error);

/* For when the clip has other frames. */
void nr_clip_masks_forget(nr_clip_masks *masks);
void nr_clip_masks_close(nr_clip_masks *masks);
