/* What OpenEXR has beyond other formats: parts, which are loaded when they are needed, and kept when they are
 * not. */
#pragma once

#include "clients/images/image.h"

/* These three are those of its codec. */
int nr_exr_open(nr_image *image, nr_error *error);
void nr_exr_close(nr_image *image);
int nr_exr_write(const nr_document *document, FILE *file, nr_error *error);

int nr_exr_check_whole(nr_image *image, nr_error *error);
int nr_exr_load(nr_image *image, int part, nr_error *error);

/* Puts pixels like those of a page that was read with its overscan into the channels, as nr_pass_scatter().
 */
int nr_exr_replace_page(nr_image *image, uint32_t number, const nr_page *page, bool with_alpha,
                        nr_error *error);

/* As nr_image_encode(). The record may be NULL. */
int nr_exr_encode(nr_image *image, const char *record, bool keeps_lossy, nr_mapping *file, nr_error *error);
