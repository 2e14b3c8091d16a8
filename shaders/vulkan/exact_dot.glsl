/* `dot` and `dot16` of docs/network.md, on 16 channels of one token and two columns. */

/* 2^exponent(v), at least `least`; or 0 for a zero, which takes no part. No value is below 2^-10 of
 * `least`. */
vec2 leading_power(vec2 v, float least)
{
    vec2 power = bits_float(float_bits(v) & EXPONENT_BITS);
    return max(power, min(power * 1024, least));
}

/* A sum's exponent when nothing else takes part. */
vec2 starting_power(vec2 sum)
{
    return max(leading_power(sum, 1.0 / 16384), exp2(-40.0));
}

vec2 inverse_power(vec2 power)
{
    return bits_float((254U << 23) - float_bits(power));
}

/* `plain` decides as in any sum if it is an infinity or NaN. A zero result is +0. */
float settled(float sum, float plain)
{
    float result = is_finite(plain) ? H(sum) : plain;
    return float_bits(result) == SIGN_BIT ? 0 : result;
}

/* Floats hold all these multiples, and their sum, exactly. */
vec2 exact_dot(vec2 sum, float a[16], vec2 w[16])
{
    vec2 largest = starting_power(sum);
    FOR(k, 16) largest = max(largest, leading_power(vec2(a[k]), 1.0 / 64) * leading_power(w[k], 1.0 / 64));
    vec2 spacing = largest * (1.0 / (1 << 13)), per_step = inverse_power(spacing);
    vec2 multiples = trunc(sum * per_step);
    FOR(k, 16) multiples += trunc(a[k] * w[k] * per_step);
    return vec2(settled(multiples.x * spacing.x, sum.x), settled(multiples.y * spacing.y, sum.y));
}

/* Bits that a float cannot hold are folded into one that it can, so that only H rounds. */
float as_sticky_float(int multiples)
{
    bool is_inexact = abs(multiples) >= 1 << 24 && (multiples & 0x7f) != 0;
    return float(is_inexact ? (multiples & ~0x7f) | 0x80 : multiples);
}

vec2 exact_dot16(vec2 sum, float a[16], vec2 w[16])
{
    FOR(part, 2) {
        vec2 largest = starting_power(sum), plain = sum;
        FOR(i, 8) {
            int k = 8 * part + i;
            largest = max(largest, leading_power(vec2(a[k]), 1.0 / 16384) * leading_power(w[k], 1.0 / 16384));
            plain += a[k] * w[k];
        }
        vec2 spacing = largest * (1.0 / (1 << 24)), per_step = inverse_power(spacing);
        ivec2 multiples = ivec2(sum * per_step);
        FOR(i, 8) multiples += ivec2(a[8 * part + i] * w[8 * part + i] * per_step);
        sum = vec2(settled(as_sticky_float(multiples.x) * spacing.x, plain.x),
                   settled(as_sticky_float(multiples.y) * spacing.y, plain.y));
    }
    return sum;
}
