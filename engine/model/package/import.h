/* A model from its logical tensors. */
#pragma once

#include "engine/model/package/safetensors.h"

/* The model needs nothing of the file afterwards. */
int nr_model_import(const nr_safetensors *file, nr_model **model, nr_error *error);
