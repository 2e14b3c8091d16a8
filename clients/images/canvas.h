/* The picture on which GIF and APNG draw their frames. */
#pragma once

#include "clients/images/page.h"

/* What becomes of a frame's area before the next is drawn. The order is APNG's. */
typedef enum nr_disposal { NR_DISPOSE_NONE, NR_DISPOSE_CLEAR, NR_DISPOSE_RESTORE } nr_disposal;

typedef struct nr_canvas_frame {
    nr_plane pixels; /* of the canvas's type and channels; what lies outside it is cut off */
    uint32_t x, y;
    bool blends; /* by its alpha, rather than replacing what is there */
    nr_disposal disposal;
} nr_canvas_frame;

/* Gives `shown` the pixels of the canvas with the frame on it. */
int nr_canvas_draw(nr_page *canvas, const nr_canvas_frame *frame, nr_page *shown, nr_error *error);
