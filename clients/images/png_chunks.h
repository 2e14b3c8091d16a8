/* PNG's chunks, and the metadata in them. libpng knows nothing of animation, and drops what it distrusts. */
#pragma once

#include "clients/images/page.h"

#include <stdio.h>

#define NR_PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
enum { NR_PNG_SIGNATURE_BYTES = 8 };

typedef struct nr_png_chunk {
    char name[5];
    nr_mapping data, whole;
} nr_png_chunk;

/* Takes the first chunk off `rest`. Returns false if that has no whole one. */
bool nr_png_next_chunk(nr_mapping *rest, nr_png_chunk *chunk);
bool nr_png_chunk_is(const nr_png_chunk *chunk, const char *name);
bool nr_png_chunk_is_sound(const nr_png_chunk *chunk);

/* Its data is `head`, and then `body`. */
void nr_png_put_chunk(FILE *file, const char *name, nr_mapping head, nr_mapping body);

/* `is_expanded` says that the page's samples are not those stored, so that hints about those are void. */
int nr_png_read_metadata(nr_mapping chunks, bool is_expanded, nr_page *page, nr_error *error);
int nr_png_write_metadata(const nr_page *page, FILE *file, nr_error *error);
