/* The two kinds of model that are a folder with a manifest. */
#pragma once

#include "base/manifest.h"
#include "engine/model/model.h"

int nr_dlssmodel_open(const char *folder, const cJSON *manifest, nr_model **model, nr_error *error);

/* Makes the folder, which must not exist, whole or not at all. */
int nr_dlssmodel_write(const char *folder, const nr_model *model, nr_error *error);

int nr_opendlss_open(const char *folder, const cJSON *manifest, nr_model **model, nr_error *error);
