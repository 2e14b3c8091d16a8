/* Finds a pass among a file's channels, and moves it to and from the engine's interleaved pixels. */
#pragma once

#include "base/frame.h"
#include "clients/images/image.h"

/* The guides, and then the colour. */
enum { NR_COLOUR = NR_GUIDE_COUNT, NR_PASS_KINDS };

typedef struct nr_pass {
    nr_image_channel *channels[4]; /* a grey pass has the same one three times */
    uint32_t count;                /* 0 if there is none */
    nr_window canvas;              /* the display window and the data window together */
    nr_plane plane;                /* once gathered, until it is freed */
} nr_pass;

typedef struct nr_pass_query {
    int kind;
    const char *name;   /* the user's: the end of a pass's name, or channels with commas; or NULL */
    const char *beside; /* the colour's stem, if it is in the same file: its layer is preferred */
    int view;
} nr_pass_query;

/* With no name, a guide beside the colour may be absent. */
int nr_pass_find(nr_pass *pass, const nr_image *image, nr_pass_query query, nr_error *error);

/* How many views have a colour of their own. The pass's name may be NULL. */
uint32_t nr_count_views(const nr_image *image, const char *colour_pass);

/* Fills the canvas, with zeros outside the data window. */
int nr_pass_gather(nr_pass *pass, nr_image *image, nr_error *error);

/* Puts the red, green and blue of pixels like the gathered ones into the channels, and if asked, any alpha.
 * Grey takes the green. */
void nr_pass_scatter(const nr_pass *pass, const uint8_t *pixels, bool with_alpha);

bool nr_pass_is_zero(const nr_pass *pass);
void nr_pass_free(nr_pass *pass);
