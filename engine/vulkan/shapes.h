/* shaders/vulkan/shapes.h, for C. */
#pragma once

#include "engine/gpu/tensors.h"
#include "shaders/vulkan/shapes.h"

_Static_assert(NR_W0 == 0 && NR_WPROJ == 5 && NR_ADAPTER == 8 && NR_TEMPERATURE == 15 && NR_PART_COUNT == 18,
               "shaders/vulkan/prelude.glsl repeats these numbers");
