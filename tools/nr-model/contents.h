/* What nr-model inspect finds in a model, beyond its records. */
#pragma once

#include "engine/model/model.h"

#include <cjson/cJSON.h>

/* Each logical tensor, with its shape and statistics. */
cJSON *nr_describe_tensors(const nr_model *model);

/* The fatbinaries of a model that is a DLL, each with its targets and their kernels. */
cJSON *nr_describe_fatbins(const nr_model *model);

/* Writes each fatbinary, and its PTX, into a folder. */
int nr_extract_fatbins(const nr_model *model, const char *folder, nr_error *error);
