/* Foreign text and numbers, made fit to show. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* harmless_copy, and fit for XML too. NULL gives "". */
char *printable(const char *text);

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
