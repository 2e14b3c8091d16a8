/* Reads what nr-masks says. */
#pragma once

#include "base/digest.h"
#include "media/input.h"

#include <stdint.h>

typedef struct nr_mask_greeting {
    uint32_t earlier_frames; /* that a mask depends on */
    nr_sha256 digest;        /* of the models */
} nr_mask_greeting;

int nr_read_mask_greeting(nr_input *input, nr_mask_greeting *greeting, nr_error *error);
int nr_read_mask(nr_input *input, uint8_t *mask, size_t bytes, nr_error *error);

int nr_fail_masks_gone(nr_error *error);
