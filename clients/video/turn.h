/* The quarter turns and flips by which phones and cameras store their pictures. */
#pragma once

#include "clients/video/pixels.h"

/* Rows and columns change places first, and then each axis may be reversed. All false is no turn. */
typedef struct nr_turn {
    bool transposes, flips_across, flips_down;
} nr_turn;

/* The turn that shows a picture upright, from its display matrix, which may be NULL. */
nr_turn nr_turn_of(const uint8_t *display_matrix);
nr_turn nr_turn_back(nr_turn turn);
bool nr_turns(nr_turn turn);

/* Replaces a frame in a working format, unless there is no turn. */
int nr_turn_frame(AVFrame **frame, nr_turn turn, nr_error *error);
