/* Small things that every part uses. */
#pragma once

#include "base/numbers.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NR_VERSION "0.2.0"

#define NR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define NR_MAX(a, b) ((a) > (b) ? (a) : (b))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights and frames are used in place");

static inline size_t nr_divide_up(size_t value, size_t step)
{
    return (value + step - 1) / step;
}

static inline size_t nr_round_up(size_t value, size_t step)
{
    return nr_divide_up(value, step) * step;
}

/* A little-endian number of 1 to 8 bytes, at any alignment. */
static inline uint64_t nr_load_le(const void *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* One of an array of little-endian halves. */
static inline float nr_half_at(const uint8_t *halves, size_t index)
{
    return nr_half_to_float((uint16_t)nr_load_le(halves + 2 * index, 2));
}

static inline void nr_store_le(void *bytes, uint64_t value, size_t size)
{
    memcpy(bytes, &value, size);
}

/* A big-endian number of 1 to 4 bytes. */
static inline uint32_t nr_load_be(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline void nr_store_be(uint8_t *bytes, uint32_t value, size_t size)
{
    for (size_t i = size; i-- > 0; value >>= 8)
        bytes[i] = (uint8_t)value;
}

/* Adds to the string in a buffer of `size` bytes, as much as fits. */
__attribute__((format(printf, 3, 4))) static inline void nr_append(char *text, size_t size,
                                                                   const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

static inline void nr_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}

/* Seconds on a clock that never steps. */
static inline double nr_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
