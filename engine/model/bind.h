/* Works out a network's depths from its records' names and sizes, and gives each block its records. */
#pragma once

#include "engine/model/model.h"

/* Fills in the depths and blocks from `model->container`. Returns 0 or -EINVAL. */
int nr_model_bind(nr_model *model, nr_error *error);
