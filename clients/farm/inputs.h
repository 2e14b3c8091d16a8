/* Reads all that goes into one frame. */
#pragma once

#include "base/digest.h"
#include "clients/farm/job.h"
#include "media/guides.h"

#include <stdatomic.h>

typedef struct nr_known_digest {
    int32_t number;
    nr_sha256 digest; /* or zeros */
} nr_known_digest;

typedef struct nr_inputs {
    const nr_farm_job *job;
    int32_t first; /* every frame must be like this one */
    nr_size size;
    nr_format format;
    uint32_t views;
    nr_guides guides;
    nr_known_digest latest[NR_MOST_EARLIER_FRAMES + 1]; /* of the frames' own files */
    bool has_warned_of_zeros;
    atomic_bool stops; /* ends the wait for a frame */
} nr_inputs;

typedef struct nr_input_view {
    nr_pass passes[NR_PASS_KINDS];
    nr_plane found_mask;
    nr_frame frame;
} nr_input_view;

typedef struct nr_input_frame {
    int32_t number;
    nr_sha256 digest; /* of the files' bytes, and with a found mask, of those that it depends on */
    nr_image images[NR_PASS_KINDS];
    uint8_t *planes;
    nr_input_view views[NR_MOST_VIEWS];
} nr_input_frame;

/* Close them on failure too. */
int nr_inputs_open(nr_inputs *inputs, const nr_farm_job *job, int32_t first, nr_error *error);
void nr_inputs_close(nr_inputs *inputs);

/* Both wait as long as the job allows for a frame that is not whole, and then return -ENODATA. */
int nr_inputs_read(nr_inputs *inputs, int32_t number, nr_input_frame *input, nr_error *error);
int nr_inputs_digest(nr_inputs *inputs, int32_t number, nr_sha256 *digest, nr_error *error);

/* Finds the masks of a frame that has been read, if the job asks for that. Unless it `follows` the last frame
 * given, the few before it are read again. */
int nr_inputs_find_masks(nr_inputs *inputs, nr_input_frame *input, bool follows, nr_error *error);

void nr_input_frame_free_guides(nr_input_frame *input);
void nr_input_frame_free(nr_input_frame *input);
