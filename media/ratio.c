#include "media/ratio.h"

#include "base/util.h"

#include <ctype.h>
#include <math.h>

/* It keeps the cadence's products within 64 bits. */
enum { LARGEST_TERM = 100 * 1000 * 1000 };

uint64_t nr_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

nr_ratio nr_ratio_of(uint64_t numerator, uint64_t denominator)
{
    const uint64_t divisor = nr_common_divisor(numerator, denominator);
    if (!divisor || numerator / divisor > INT32_MAX || denominator / divisor > INT32_MAX)
        return (nr_ratio){0};
    return (nr_ratio){(uint32_t)(numerator / divisor), (uint32_t)(denominator / divisor)};
}

bool nr_ratio_is_known(nr_ratio ratio)
{
    return ratio.numerator && ratio.denominator;
}

double nr_ratio_value(nr_ratio ratio)
{
    return (double)ratio.numerator / ratio.denominator;
}

/* Reads a decimal to five places, in units of the last, and returns the text after it. */
static const char *scan_decimal(const char *text, uint64_t *value)
{
    enum { ONE = 100000 };
    for (*value = 0; isdigit((unsigned char)*text) && *value <= (uint64_t)INT32_MAX * ONE; text++)
        *value = *value * 10 + (uint64_t)(*text - '0') * ONE;
    if (*text == '.')
        for (uint64_t unit = ONE / 10; isdigit((unsigned char)*++text); unit /= 10)
            *value += (uint64_t)(*text - '0') * unit;
    return text;
}

bool nr_read_rate(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    static const char *const names[][2] = {
        {"ntsc", "29.97"}, {"pal", "25"}, {"film", "24"}, {"ntsc-film", "23.976"}};
    for (size_t i = 0; i < NR_COUNT(names); i++)
        if (strcasecmp(text, names[i][0]) == 0)
            text = names[i][1];

    uint64_t above, below;
    text = scan_decimal(text, &above);
    text = scan_decimal(*text == '/' || *text == ':' ? text + 1 : *text ? "?" : "1", &below);
    nr_ratio *rate = field;
    *rate = nr_ratio_of(above, below);
    if (*text || !nr_ratio_is_known(*rate) || NR_MAX(rate->numerator, rate->denominator) > LARGEST_TERM)
        return nr_fail(wanted, false, "frames a second, as in 24, 29.97 or 30000/1001");

    const double value = nr_ratio_value(*rate), whole = round(value * 1.001);
    if (rate->denominator != 1 && whole > 0 && whole < 1000 && fabs(whole / 1.001 - value) < 0.005)
        *rate = nr_ratio_of((uint64_t)whole * 1000, 1001);
    return true;
}
