/* Finds masks through nr-masks, an optional program that holds the models and their runtimes. */
#pragma once

#include "base/digest.h"
#include "media/stream_options.h"

enum { NR_MOST_EARLIER_FRAMES = 8 };

typedef struct nr_mask_finder nr_mask_finder;

/* Gives NULL if nothing is to be found. Returns -ENOTSUP, and says what to install, if nr-masks is missing.
 */
int nr_mask_finder_open(nr_mask_finder **finder, const nr_mask_search *search, nr_error *error);
void nr_mask_finder_close(nr_mask_finder *finder);

/* A mask depends on its frame, on so many before it, and on nothing else. A NULL finder needs none. */
uint32_t nr_mask_earlier_frames(const nr_mask_finder *finder);

/* Adds what is found, and with which model, unless the finder is NULL. */
void nr_describe_mask_finder(cJSON *json, const nr_mask_finder *finder);

typedef struct nr_mask_request {
    nr_picture picture;
    uint32_t view;   /* each has earlier frames of its own */
    bool reset;      /* forget those */
    int orientation; /* as in EXIF, or 0 */
} nr_mask_request;

/* The mask has the picture's size. The caller frees it with nr_found_mask_free(), on failure too. With no
 * `mask`, the picture only serves as an earlier frame. */
int nr_find_mask(nr_mask_finder *finder, const nr_mask_request *request, nr_plane *mask, nr_error *error);
void nr_found_mask_free(nr_plane *mask);
