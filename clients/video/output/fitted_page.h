/* A rendered frame as a page that a still's format holds, with the metadata that it came with. */
#pragma once

#include "clients/video/output/target.h"

/* The frame may be replaced. Free the page on failure too. */
int nr_fitted_page(nr_page *page, AVFrame **frame, const nr_target *target, struct SwsContext **scaler,
                   nr_error *error);
