/* The masks that are found in one video. Each depends on a few earlier frames, so a run that resumes looks at
 * those again. */
#pragma once

#include "clients/video/job.h"

/* Start from zeros, with a job and a reader. Without a finder in the job, it does nothing. */
typedef struct nr_found_masks {
    const nr_video_job *job;
    const nr_reader *reader;
    uint32_t seen_views; /* a bit for each */
    uint64_t count;
    nr_entry_point entries[NR_MOST_EARLIER_FRAMES * NR_MOST_VIEWS]; /* of the latest frames */
} nr_found_masks;

/* Whether a frame that an earlier run has finished must be taken again. */
bool nr_found_masks_need(const nr_found_masks *masks, const nr_media_item *item, uint64_t finished);

/* It also moves the item's entry point back, to where a run that resumes after it has to begin decoding. A
 * float frame's pixels are `floats`. */
int nr_found_masks_take(nr_found_masks *masks, nr_media_item *item, void *floats, nr_plane *mask,
                        nr_error *error);
