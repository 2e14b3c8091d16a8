#include "clients/cli/mlxdlss_filters.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

enum { LOBES = 3, SIGMAS = 3 };

typedef enum kernel { BOX, LANCZOS, GAUSSIAN } kernel;

/* A pixel and the sample after it, so each row in which they lie has one to spare. */
typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

static double sinc(double x)
{
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

/* `x` is in units of the kernel's width. */
static double weight_at(kernel kind, double x)
{
    if (kind == LANCZOS)
        return fabs(x) < LOBES ? sinc(x) * sinc(x / LOBES) : 0;
    return kind == BOX ? 1 : exp(-x * x / 2);
}

static double reach_of(kernel kind, double width)
{
    return kind == BOX ? width / 2 : kind == LANCZOS ? LOBES * width : ceil(SIGMAS * width);
}

/* A blur repeats the edge. Resizing leaves out what lies beyond it. */
static void weigh(nr_mlx_axis *axis, uint32_t output, kernel kind, double width)
{
    const double centre = (output + 0.5) * axis->inputs / axis->outputs - 0.5, reach = reach_of(kind, width);
    const int lowest = (int)ceil(centre - reach), last = (int)axis->inputs - 1;
    const int first = NR_MIN(NR_MAX(lowest, 0), (int)(axis->inputs - axis->taps));
    float *weights = axis->weights + (size_t)output * axis->taps;
    double total = 0;
    for (int input = lowest; input <= centre + reach; input++) {
        const int inside = NR_MIN(NR_MAX(input, 0), last);
        const double weight =
            inside == input || kind == GAUSSIAN ? weight_at(kind, (input - centre) / width) : 0;
        weights[inside - first] += (float)weight;
        total += weight;
    }
    for (uint32_t i = 0; i < axis->taps; i++)
        weights[i] = (float)(weights[i] / total);
    axis->firsts[output] = (uint32_t)first;
}

/* Only a blur has a sigma. */
static bool plan_axis(nr_mlx_axis *axis, uint32_t inputs, uint32_t outputs, kernel kind, double sigma)
{
    const double width = kind == GAUSSIAN ? sigma : fmax((double)inputs / outputs, 1);
    *axis = (nr_mlx_axis){inputs, outputs, (uint32_t)fmin(2 * ceil(reach_of(kind, width)) + 1, inputs)};
    axis->firsts = calloc(outputs, sizeof *axis->firsts);
    axis->weights = calloc((size_t)outputs * axis->taps, sizeof *axis->weights);
    for (uint32_t output = 0; axis->firsts && axis->weights && output < outputs; output++)
        weigh(axis, output, kind, width);
    return axis->firsts && axis->weights;
}

static int open_filter(nr_mlx_filter *filter, nr_size from, nr_size to, kernel kind, double sigma,
                       nr_error *error)
{
    filter->row = calloc(3 * (size_t)from.width + 1, sizeof(float));
    filter->result = calloc(3 * nr_size_area(to) + 1, sizeof(float));
    return filter->row && filter->result && plan_axis(&filter->across, from.width, to.width, kind, sigma) &&
                   plan_axis(&filter->down, from.height, to.height, kind, sigma)
               ? 0
               : nr_fail_memory(error, "a filter");
}

int nr_mlx_resizer_open(nr_mlx_filter *filter, nr_size from, nr_size to, nr_error *error)
{
    const uint32_t factor = from.width / to.width;
    const bool is_whole = nr_size_equal(from, (nr_size){factor * to.width, factor * to.height});
    return nr_size_equal(from, to) ? 0 : open_filter(filter, from, to, is_whole ? BOX : LANCZOS, 0, error);
}

int nr_mlx_blur_open(nr_mlx_filter *filter, nr_size size, float sigma, nr_error *error)
{
    return open_filter(filter, size, size, GAUSSIAN, sigma, error);
}

void nr_mlx_filter_close(nr_mlx_filter *filter)
{
    void *const owned[] = {filter->across.firsts, filter->across.weights,
                           filter->down.firsts,   filter->down.weights,
                           filter->row,           filter->result};
    for (size_t i = 0; i < NR_COUNT(owned); i++)
        free(owned[i]);
}

static void filter_down(const nr_mlx_axis *axis, uint32_t y, const float *picture, size_t count, float *row)
{
    memset(row, 0, count * sizeof *row);
    for (size_t tap = 0; tap < axis->taps; tap++) {
        const float *from = picture + (axis->firsts[y] + tap) * count,
                    weight = axis->weights[(size_t)y * axis->taps + tap];
        size_t i = 0;
        for (; i + 4 <= count; i += 4)
            *(four *)(row + i) += weight * *(const four *)(from + i);
        for (; i < count; i++)
            row[i] += weight * from[i];
    }
}

static void filter_across(const nr_mlx_axis *axis, const float *row, float *to)
{
    for (size_t x = 0; x < axis->outputs; x++) {
        four sum = {0};
        for (size_t tap = 0; tap < axis->taps; tap++)
            sum += axis->weights[x * axis->taps + tap] * *(const four *)(row + 3 * (axis->firsts[x] + tap));
        *(four *)(to + 3 * x) = sum;
    }
}

const float *nr_mlx_filter_apply(nr_mlx_filter *filter, const float *picture)
{
    for (uint32_t y = 0; y < filter->down.outputs; y++) {
        filter_down(&filter->down, y, picture, 3 * (size_t)filter->across.inputs, filter->row);
        filter_across(&filter->across, filter->row, filter->result + 3 * (size_t)y * filter->across.outputs);
    }
    return filter->result ? filter->result : picture;
}

void nr_mlx_compose(nr_mlx_filter *blur, nr_mlx_strengths strengths, const float *source,
                    const float *rendered, float *to)
{
    const size_t count = 3 * (size_t)blur->across.outputs * blur->down.outputs;
    for (size_t i = 0; i < count; i++)
        to[i] = rendered[i] - source[i];
    const float *broad = nr_mlx_filter_apply(blur, to);
    for (size_t i = 0; i < count; i++) {
        const float value = source[i] + strengths.colour * broad[i] + strengths.detail * (to[i] - broad[i]);
        to[i] = value > 0 ? NR_MIN(value, 1) : 0;
    }
}
