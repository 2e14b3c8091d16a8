/* Colour profiles, through Little CMS. */
#pragma once

#include "clients/images/page.h"

/* Replaces a page of four inks, and perhaps alpha, with sRGB. 0 is no ink, unless they are `inverted`. */
int nr_page_from_cmyk(nr_page *page, bool inverted, nr_error *error);

/* Converts whole-number RGB or RGBA pixels in place. A profile that is damaged is ignored, as viewers do. */
void nr_icc_to_srgb(nr_mapping icc, const nr_plane *pixels);

/* The same for L*a*b* with a white of D50. */
int nr_lab_to_srgb(const nr_plane *pixels, bool is_signed, nr_error *error);

bool nr_icc_is_grey(nr_mapping icc);
bool nr_icc_is_rgb(nr_mapping icc);

/* The profile of P3 or BT.2020 with sRGB's curve. */
int nr_icc_of_primaries(nr_primaries primaries, nr_mapping *icc, nr_error *error);
