#include "tests/unit/support/reference.h"

#include <math.h>

static int exponent(double x, int least)
{
    return x == 0 || ilogb(x) < least ? least : ilogb(x);
}

double half_step(double x)
{
    return ldexp(1, exponent(x, -14) - 10);
}

double reference_half(double x)
{
    if (!isfinite(x))
        return x;
    double rounded = nearbyint(x / half_step(x)) * half_step(x);
    return fabs(rounded) > 65504 ? copysign(INFINITY, x) : rounded;
}

double reference_e4m3(double x)
{
    if (isnan(x))
        return 0;
    x = fmin(fmax(x, -448), 448);
    double step = ldexp(1, exponent(x, -6) - 3);
    return nearbyint(x / step) * step;
}

double reference_gate(double z)
{
    double c = fmin(fmax(z, -4), 4);
    double slope = reference_half(-229.0 / 4096 * fabs(c) + 229.0 / 512);
    return reference_e4m3(reference_half(z * reference_half(c * slope + 229.0 / 256)));
}

static double shifted(double t, int shift, unsigned offset)
{
    unsigned bits = (((0x3c00U + (unsigned)((t - 1) * 1024)) << shift) + offset) & 0xffff;
    return ldexp(1 + (bits & 1023) / 1024.0, (int)(bits >> 10) - 15);
}

double reference_wexp(double s)
{
    return shifted(fmin(fmax(reference_half(s * 0.044921875 + 1.30078125), 1.03125), 1.5693359375), 5,
                   0x8000);
}

double reference_gexp(double s)
{
    return shifted(fmin(fmax(reference_half(s * 0.08953857421875 + 1.708984375), 1.439453125), 1.9775390625),
                   4, 0x4000);
}

double reference_dot(const double *a, const double *w, int count, double start, int halves)
{
    const int group = halves ? 8 : 16, least = halves ? -14 : -6, kept = halves ? 24 : 13;
    double sum = start;
    for (int first = 0; first < count && isfinite(sum); first += group) {
        int largest = sum != 0 ? exponent(sum, -14) : -100;
        for (int i = first; i < first + group; i++)
            if (a[i] * w[i] != 0 && exponent(a[i], least) + exponent(w[i], least) > largest)
                largest = exponent(a[i], least) + exponent(w[i], least);
        double step = ldexp(1, largest - kept), multiples = trunc(sum / step);
        for (int i = first; i < first + group; i++)
            multiples += trunc(a[i] * w[i] / step);
        sum = reference_half(multiples * step) + 0.0;
    }
    return sum;
}
