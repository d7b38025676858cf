/* The argument of .function and .statement: FUNCTION[@FILE[:LINES|+LINES]], where LINES is like "*" or "3,7-9". */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"

struct source_pattern {
    const char *function;
    const char *file;        /* or NULL */
    const char *file_ending; /* the same, with any folders before it */
    const char *lines;       /* or NULL */
    bool lines_are_relative; /* to the function's first line */
    bool is_qualified;       /* the function is written with "::" or with its parameters */
};

bool source_pattern_parse(struct arena *arena, const char *text, struct source_pattern *pattern, GError **error);

/* `name` is as in the source, and `symbol` is as linked; either may be NULL. */
bool source_pattern_has_function(const struct source_pattern *pattern, const char *name, const char *symbol);
bool source_pattern_has_file(const struct source_pattern *pattern, const char *file);
/* Whether it names any line from `first` to `last`. */
bool source_pattern_has_lines(const struct source_pattern *pattern, int64_t first, int64_t last);

/* "ns::Class::method" for a mangled symbol, else NULL. The caller frees it. */
char *source_name_of_symbol(const char *symbol);
