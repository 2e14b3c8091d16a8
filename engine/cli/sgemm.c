#include "engine/cli/sgemm.h"

#include "base/util.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 2048, RUNS = 9 };

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double nr_median(double *values, uint32_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

int nr_measure_sgemm(uint32_t threads, nr_sgemm_rate *rate, nr_error *error)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library)
        return nr_fail(error, -ENOENT, "OpenBLAS is not installed (libopenblas.so.0)");
    __typeof__(cblas_sgemm) *sgemm = dlsym(library, "cblas_sgemm");
    void (*set_threads)(int) = dlsym(library, "openblas_set_num_threads");
    const char *(*core_name)(void) = dlsym(library, "openblas_get_corename");
    if (!sgemm || !set_threads || !core_name)
        return nr_fail(error, -ENOENT, "this OpenBLAS lacks the CBLAS interface");

    const size_t elements = (size_t)SIDE * SIDE;
    float *a = calloc(3 * elements, sizeof *a);
    if (!a)
        return nr_fail_memory(error, "the sgemm matrices");
    for (size_t i = 0; i < 2 * elements; i++)
        a[i] = (float)(i * 2654435761U % 2001) / 1000 - 1;

    set_threads((int)threads);
    double seconds[1 + RUNS]; /* the first warms up */
    for (size_t run = 0; run < NR_COUNT(seconds); run++) {
        double start = nr_now();
        sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, a, SIDE, a + elements, SIDE, 0,
              a + 2 * elements, SIDE);
        seconds[run] = nr_now() - start;
    }
    free(a);
    rate->gflops = 2.0 * SIDE * SIDE * SIDE / nr_median(seconds + 1, RUNS) / 1e9;
    snprintf(rate->core, sizeof rate->core, "%s", core_name());
    return 0;
}
