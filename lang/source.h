/* Script text, and places in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* a text may start with it */

struct source {
    const char *name;
    const char *text;
    size_t length;
    bool is_library; /* embedded in the binary */
};

struct location {
    const struct source *source; /* NULL if there is no place */
    uint32_t offset, length;     /* in bytes */
    uint32_t line, column;       /* from 1 */
};
