/* Finds the least work that gives a frame the history that an unbroken run would. */
#pragma once

#include "clients/farm/frame_range.h"

/* A chained chunk takes the frames before it on trust from their checkpoint, rather than read them all. */
void nr_resume_trust_chain(nr_scan *scan, const nr_chunk *chunk);

/* Plans the needed frames from `first` on, as far as they follow one another, and restores a checkpoint if
 * one helps. The chunk's frames before `first` must be finished. */
int nr_resume(nr_scan *scan, const nr_chunk *chunk, int32_t first, nr_sessions *sessions,
              nr_frame_range *range, nr_error *error);
