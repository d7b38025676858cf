/* A parsed printf format. The print family (println, printd, ...) compiles to these too. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"

#include <stdint.h>

enum {
    FORMAT_ABSENT = -1,   /* no width, or no precision */
    FORMAT_ARGUMENT = -2, /* '*': an argument of its own, before the value */
};

struct format_piece {
    const char *literal; /* text to copy; NULL for a conversion */
    size_t length;
    uint32_t style; /* the conversion's letter and its FORMAT_* flags (lang/bpf/abi.h) */
    int32_t width, precision;
};

struct format {
    const struct format_piece *pieces;
    size_t count;
};

const struct format *format_parse(struct arena *arena, const char *text, GError **error);
