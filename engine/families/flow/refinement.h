/* The small network that corrects the built-in interpolation. docs/training.md says how it is made. */
#pragma once

#include "base/file.h"
#include "engine/families/convolutions.h"
#include "engine/families/flow/workspace.h"

extern const nr_layer_source nr_refinement_layers;

/* Each layer's weights, as in nr_convolution, and then its bias, in little-endian halves. */
nr_mapping nr_refinement_weights(void);

/* The passes that lead from the workspace's layers and made level to its corrections. */
void nr_refinement_add(const nr_network *network, nr_pass_list *list, const nr_flow_workspace *all);
