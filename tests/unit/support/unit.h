/* What every unit test program shares. */
#pragma once

#include "base/util.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

#include <cmocka.h>

/* cmocka's assertions do not say that they never return, so analysers would follow them past a failure. */
#define expect(condition, ...)     \
    do {                           \
        if (!(condition)) {        \
            fail_msg(__VA_ARGS__); \
            abort();               \
        }                          \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* With --list it prints the tests' names. With a name it runs that test, and with nothing all of them. */
int run_unit_tests(const struct CMUnitTest *tests, size_t count, int argc, char **argv);

/* Seeded alike in every run. */
uint32_t random_bits(void);
uint32_t random_below(uint32_t limit);
float random_between(float low, float high);

/* Zeroed, aligned for any kernel, and freed when the program ends. */
void *scratch(size_t bytes);
