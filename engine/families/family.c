#include "engine/families/family.h"

const nr_family *const nr_families[] = {&nr_transformer_family, &nr_affine_family, &nr_generation_family,
                                        &nr_flow_family, NULL};
