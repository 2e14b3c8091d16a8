/* Elementary functions from operations that round the same on every device. */
#ifndef NR_COMMON_MATHS_H
#define NR_COMMON_MATHS_H

#define NR_LN2 0.693147181F

NR_SHARED float absolute(float x)
{
    return bits_float(float_bits(x) & 0x7fffffffU);
}

NR_SHARED bool is_finite(float x)
{
    return (float_bits(x) & 0x7f800000U) != 0x7f800000U;
}

NR_SHARED float zero_if_nan(float x)
{
    return (float_bits(x) & 0x7fffffffU) > 0x7f800000U ? 0.0F : x;
}

NR_SHARED float smaller(float a, float b)
{
    return a < b ? a : b;
}

NR_SHARED float larger(float a, float b)
{
    return a > b ? a : b;
}

/* `x` must not be NaN. */
NR_SHARED float clamp_float(float x, float low, float high)
{
    return smaller(larger(x, low), high);
}

NR_SHARED int smaller_int(int a, int b)
{
    return a < b ? a : b;
}

NR_SHARED int larger_int(int a, int b)
{
    return a > b ? a : b;
}

NR_SHARED int clamp_int(int x, int low, int high)
{
    return x < low ? low : x > high ? high : x;
}

NR_SHARED float sat(float x)
{
    return clamp_float(x, 0.0F, 1.0F);
}

/* The fourth component passes through. */
NR_SHARED vec4 sat_rgb(vec4 c)
{
    return make_vec4(sat(c[0]), sat(c[1]), sat(c[2]), c[3]);
}

/* Some GPUs flush subnormal floats to zero and others do not. Nothing that follows this comes near them. */
NR_SHARED float unless_tiny(float x)
{
    return absolute(x) < 1e-10F ? 0.0F : x;
}

NR_SHARED vec4 flushed_rgb(vec4 c)
{
    return make_vec4(unless_tiny(c[0]), unless_tiny(c[1]), unless_tiny(c[2]), 0.0F);
}

NR_SHARED vec4 positive_rgb(vec4 c)
{
    return make_vec4(larger(c[0], 0.0F), larger(c[1], 0.0F), larger(c[2], 0.0F), 0.0F);
}

NR_SHARED vec4 finished_rgb(vec4 c)
{
    return make_vec4(unless_tiny(sat(c[0])), unless_tiny(sat(c[1])), unless_tiny(sat(c[2])), c[3]);
}

NR_SHARED vec4 with_alpha(vec4 c, float alpha)
{
    return make_vec4(c[0], c[1], c[2], alpha);
}

NR_SHARED float dot_rgb(vec4 a, vec4 b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

NR_SHARED float mean_magnitude(vec4 c)
{
    return (absolute(c[0]) + absolute(c[1]) + absolute(c[2])) * (1.0F / 3.0F);
}

NR_SHARED float luma_of(float red, float green, float blue)
{
    return 0.2126F * red + 0.7152F * green + 0.0722F * blue;
}

NR_SHARED float luma(vec4 c)
{
    return luma_of(c[0], c[1], c[2]);
}

NR_SHARED int floor_int(float x)
{
    return to_int(floor_float(x));
}

/* For positive normal values, by Newton's method. Within one unit in the last place, and 1 for 1. */
NR_SHARED float reciprocal(float x)
{
    float y = bits_float(0x7ef311c7U - float_bits(x));
    y = y + y * (1.0F - x * y);
    y = y + y * (1.0F - x * y);
    return y + y * (1.0F - x * y);
}

/* For x >= 0. */
NR_SHARED float square_root(float x)
{
    float y = bits_float(0x5f375a86U - (float_bits(x) >> 1));
    y = y * (1.5F - 0.5F * x * y * y);
    y = y * (1.5F - 0.5F * x * y * y);
    float root = x * y;
    return root + 0.5F * y * (x - root * root);
}

/* For positive normal values. */
NR_SHARED float natural_log(float x)
{
    /* Split x into 2^exponent and a factor between sqrt(1/2) and sqrt(2), where the series is short. */
    uint shifted = float_bits(x) + (0x3f800000U - 0x3f3504f3U);
    int exponent = as_int(shifted >> 23) - 127;
    float m = bits_float((shifted & 0x007fffffU) + 0x3f3504f3U);
    float s = (m - 1.0F) * reciprocal(m + 1.0F);
    float q = s * s;
    float tail = q * (0.333333333F + q * (0.2F + q * (0.142857143F + q * 0.111111111F)));
    return to_float(exponent) * NR_LN2 + 2.0F * (s + s * tail);
}

/* For x within +-120. */
NR_SHARED float power_of_two(float x)
{
    int whole = floor_int(x + 0.5F);
    float f = (x - to_float(whole)) * NR_LN2;
    float tail = 0.0416666667F + f * (0.00833333333F + f * (0.00138888889F + f * 0.000198412698F));
    float series = 1.0F + f * (1.0F + f * (0.5F + f * (0.166666667F + f * tail)));
    return series * bits_float(as_uint(whole + 127) << 23);
}

/* Never beyond 2^+-60. */
NR_SHARED float exponential(float x)
{
    return power_of_two(clamp_float(x * 1.44269504F, -60.0F, 60.0F));
}

/* 0 for an x that is tiny or negative. */
NR_SHARED float raised(float x, float exponent)
{
    return x < 1e-10F ? 0.0F : exponential(exponent * natural_log(x));
}

NR_SHARED float sigmoid(float x)
{
    return reciprocal(1.0F + power_of_two(clamp_float(x, -40.0F, 40.0F) * -1.44269504F));
}

/* The sine of an angle given in units of 2^-24 turns. */
NR_SHARED float sine_of_turn(uint angle)
{
    uint quarter = (angle + 0x200000U) >> 22;
    float x = to_float(as_int(angle - (quarter << 22))) * 3.74507028e-7F;
    float q = x * x;
    float sine =
        x + x * q * (-0.166666667F + q * (0.00833333333F + q * (-1.98412698e-4F + q * 2.75573192e-6F)));
    float cosine = 1.0F + q * (-0.5F + q * (0.0416666667F + q * (-0.00138888889F + q * 2.47157e-5F)));
    float value = (quarter & 1U) != 0U ? cosine : sine;
    return (quarter & 2U) != 0U ? -value : value;
}

NR_SHARED float cosine_of_turn(uint angle)
{
    return sine_of_turn(angle + 0x400000U);
}

/* Halves are rounded on the bits, because drivers optimise a conversion there and back away. All three take
 * values within +-65504. Below 2^-14 halves are spaced like the floats just above 0.5. */
NR_SHARED uint half_bits_nearest(float x)
{
    uint bits = float_bits(absolute(x));
    uint normal = (bits - 0x38000000U + 0xfffU + ((bits >> 13) & 1U)) >> 13;
    uint subnormal = float_bits(absolute(x) + 0.5F) - 0x3f000000U;
    return ((float_bits(x) >> 16) & 0x8000U) | (bits < 0x38800000U ? subnormal : normal);
}

NR_SHARED uint half_bits_toward_zero(float x)
{
    uint bits = float_bits(absolute(x));
    uint magnitude =
        bits < 0x38800000U ? as_uint(to_int(absolute(x) * 16777216.0F)) : (bits - 0x38000000U) >> 13;
    return ((float_bits(x) >> 16) & 0x8000U) | magnitude;
}

NR_SHARED float round_half(float x)
{
    uint bits = float_bits(absolute(x));
    uint normal = (bits + 0xfffU + ((bits >> 13) & 1U)) & 0xffffe000U;
    float subnormal = to_float(as_int(float_bits(absolute(x) + 0.5F) - 0x3f000000U)) * 5.9604644775390625e-8F;
    return bits_float((float_bits(x) & 0x80000000U) | (bits < 0x38800000U ? float_bits(subnormal) : normal));
}

#endif
