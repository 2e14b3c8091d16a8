#include "engine/cpu/kernels.h"

#define DECLARE(set)                                       \
    extern const nr_kernels nr_fast_##set, nr_exact_##set; \
    extern const nr_pixel_kernels nr_pixels_##set;         \
    nr_convolver nr_convolution_##set

DECLARE(portable);

static bool always(void)
{
    return true;
}

#ifdef __x86_64__
#include <cpuid.h>

DECLARE(avx2);
DECLARE(avx512);
extern const nr_kernels nr_fast_avxvnni;

static bool has_avx2(void)
{
    unsigned a, b, features, d;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &features, &d) && (features & bit_F16C);
}

static bool has_avxvnni(void)
{
    unsigned features, b, c, d;
    return has_avx2() && __get_cpuid_count(7, 1, &features, &b, &c, &d) && (features & bit_AVXVNNI);
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

DECLARE(neon);

static bool has_dot_products(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

const nr_instruction_set nr_instruction_sets[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, {&nr_fast_avx512, &nr_exact_avx512}, &nr_pixels_avx512, nr_convolution_avx512},
    {"avxvnni", has_avxvnni, {&nr_fast_avxvnni, &nr_exact_avx2}, &nr_pixels_avx2, nr_convolution_avx2},
    {"avx2", has_avx2, {&nr_fast_avx2, &nr_exact_avx2}, &nr_pixels_avx2, nr_convolution_avx2},
#elif defined(__aarch64__)
    {"neon", has_dot_products, {&nr_fast_neon, &nr_exact_neon}, &nr_pixels_neon, nr_convolution_neon},
#endif
    {"portable",
     always,
     {&nr_fast_portable, &nr_exact_portable},
     &nr_pixels_portable,
     nr_convolution_portable},
    {0},
};
