/* Finds out whether an input's alpha is put to any use. */
#pragma once

#include "clients/video/input/reader.h"

typedef enum nr_transparency { NR_OPAQUE, NR_CLEAR_OR_OPAQUE, NR_TRANSLUCENT } nr_transparency;

nr_transparency nr_transparency_of(const AVFrame *frame);

/* Reads a started reader's file a second time, until it finds `enough`. Returns an nr_transparency, or a
 * negative errno value. */
int nr_find_transparency(const nr_reader *reader, nr_transparency enough, nr_error *error);
