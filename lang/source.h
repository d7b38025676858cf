/* Script text, and places in it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* a text may start with it */

struct source {
    const char *name;
    const char *text;
    size_t length;
    bool is_library; /* embedded in the binary */
    /* If there are any, these stretches of other sources are read in place of `text`, and messages cite them. */
    const struct location *pieces;
    size_t piece_count;
};

struct location {
    const struct source *source; /* NULL if there is no place */
    uint32_t offset, length;     /* in bytes */
    uint32_t line, column;       /* from 1 */
};

static inline struct location source_whole(const struct source *source)
{
    return (struct location){.source = source, .length = (uint32_t)source->length, .line = 1, .column = 1};
}

/* Fills `text`, decoding UTF-16. It stops soon after the limit on a script's size, which the scanner then reports. */
bool source_read(FILE *stream, const char *name, GString *text, GError **error);
