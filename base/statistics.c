#include "base/statistics.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double nr_quantile(double *values, size_t count, double share)
{
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, ascending);
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = below + (below + 1 < count);
    return values[below] + (place - (double)below) * (values[above] - values[below]);
}
