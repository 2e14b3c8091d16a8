/* Converts a page to what another format holds. */
#pragma once

#include "clients/images/page.h"

typedef struct nr_page_format {
    nr_sample_type type;
    uint32_t colours;
    bool has_alpha, premultiplied;
    nr_transfer transfer;   /* the page's own, or SDR, which clips, or linear */
    nr_primaries primaries; /* the page's own, or BT.709 */
    float background;       /* where alpha goes: 0 for black, or 1 for white */
} nr_page_format;

nr_page_format nr_format_of_page(const nr_page *page);

/* Samples beyond alpha are left out, unless nothing else changes. */
int nr_page_convert(nr_page *page, nr_page_format wanted, nr_error *error);
