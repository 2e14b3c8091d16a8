/* Makes a shader's float arithmetic that of C. GLSL could say only part of this, and only by a keyword on
 * every variable of the shared source; and the rest depends on the device. */
#pragma once

#include "engine/vulkan/traits.h"

typedef struct nr_spirv {
    uint32_t *words;
    size_t count;
} nr_spirv;

/* Returns a copy for the caller to free, in which no sum or product is fused or reordered; and where the
 * device can, results round to even and keep their zeros' signs, infinities and NaNs. It has no words if
 * memory ran out.
 */
nr_spirv nr_spirv_strict(nr_spirv code, const nr_vulkan_traits *traits);
