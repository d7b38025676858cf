/* Foreign text and numbers, made fit to show. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* harmless_copy, and fit for XML too. NULL gives "". */
char *printable(const char *text);

enum {
    DECIMAL_SIZE = 21,
};

/* Much faster than printf, for the millions of numbers in a profile. The result is somewhere in `buffer`. */
static inline const char *decimal(char buffer[DECIMAL_SIZE], uint64_t number)
{
    char *at = &buffer[DECIMAL_SIZE - 1];
    *at = 0;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    return at;
}

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
