#include "engine/vulkan/shaders.h"

#include "base/embed.h"
#include "base/util.h"

#define NETWORK(X, variant)      \
    X(variant, pre)              \
    X(variant, post)             \
    X(variant, window)           \
    X(variant, split_paths)      \
    X(variant, split_attention)  \
    X(variant, product)          \
    X(variant, global_attention) \
    X(variant, instructions)

#define FRAGMENTS(X, variant) NETWORK(X, variant) X(variant, narrow)

#define ALWAYS(X)             \
    NETWORK(X, plain)         \
    NETWORK(X, plain_rolled)  \
    X(plain, merge)           \
    X(plain_rolled, merge)    \
    X(plain, convolve)        \
    X(plain_rolled, convolve) \
    X(pixels, unpack)         \
    X(pixels, reproject)      \
    X(pixels, features)       \
    X(pixels, compose)        \
    X(pixels, pack)           \
    X(pixels, search)         \
    X(pixels, analysis)       \
    X(pixels, conditioning)   \
    X(pixels, finishing)      \
    X(pixels, interpolation)  \
    X(pixels, tracking)       \
    X(pixels, refinement)     \
    X(pixels, overlap)

#ifdef NR_VULKAN_MATRICES
#define WITH_MATRICES(X)       \
    NETWORK(X, matrix)         \
    NETWORK(X, matrix_rolled)  \
    X(matrix, convolve)        \
    X(matrix_rolled, convolve) \
    FRAGMENTS(X, half_nvidia)  \
    FRAGMENTS(X, half_rdna3)   \
    FRAGMENTS(X, half_rdna4)
#else
#define WITH_MATRICES(X)
#endif

#ifdef NR_VULKAN_FP8
#define WITH_FP8(X) FRAGMENTS(X, fp8_nvidia) FRAGMENTS(X, fp8_rdna4)
#else
#define WITH_FP8(X)
#endif

#define SHADERS(X) ALWAYS(X) WITH_MATRICES(X) WITH_FP8(X)

#define EMBED(variant, name) NR_EMBED(nr_spirv_##variant##_##name, NR_SPIRV "/" #variant "/" #name ".spv");
SHADERS(EMBED)

#define ROW(variant, name) {#variant, #name, nr_spirv_##variant##_##name, nr_spirv_##variant##_##name##_end},
static const struct shader {
    const char *variant, *name, *start, *end;
} shaders[] = {SHADERS(ROW)};

nr_spirv nr_vulkan_shader(const char *variant, const char *name)
{
    for (const struct shader *one = shaders; one < shaders + NR_COUNT(shaders); one++)
        if (strcmp(one->variant, variant) == 0 && strcmp(one->name, name) == 0)
            return (nr_spirv){(uint32_t *)one->start, (size_t)(one->end - one->start) / sizeof(uint32_t)};
    return (nr_spirv){0};
}
