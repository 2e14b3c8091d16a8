#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* One line on the game's stderr, unless `said` is set already. */
void nr_say_once(atomic_bool *said, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each place that uses this speaks once in a process, however many swapchains it makes. */
#define NR_SAY_ONCE(...)                 \
    do {                                 \
        static atomic_bool said;         \
        nr_say_once(&said, __VA_ARGS__); \
    } while (0)
