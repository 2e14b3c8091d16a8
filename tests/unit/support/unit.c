#include "tests/unit/support/unit.h"

#include <stdio.h>

static void *allocations[8192];
static size_t allocation_count;

int run_unit_tests(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < count; i++)
            puts(tests[i].name);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = _cmocka_run_group_tests(argv[0], tests, count, NULL, NULL);
    while (allocation_count > 0)
        free(allocations[--allocation_count]);
    return failures != 0;
}

uint32_t random_bits(void)
{
    static unsigned short state[3] = {2026, 1, 1};
    return (uint32_t)jrand48(state);
}

uint32_t random_below(uint32_t limit)
{
    return (uint32_t)((uint64_t)random_bits() * limit >> 32);
}

float random_between(float low, float high)
{
    return low + (high - low) * (float)(random_bits() >> 8) * 0x1p-24F;
}

void *scratch(size_t bytes)
{
    void *memory = NULL;
    expect(allocation_count < NR_COUNT(allocations) && posix_memalign(&memory, 64, bytes) == 0,
           "no scratch memory");
    allocations[allocation_count++] = memory;
    return memset(memory, 0, bytes);
}
