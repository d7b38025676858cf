/* Finds the places in a program or the kernel that "function@file:line" names, from its DWARF and its symbols. */
#pragma once

#include "probes/types/binary.h"

struct source_point {
    struct binary *binary;
    const char *name;                /* of the function */
    struct dwarf_function *function; /* NULL if only a symbol is known */
    uint64_t address;                /* as linked */
    const char *file;                /* or NULL */
    int line;
    const char *label; /* or NULL */
    bool is_entry;     /* of a function that is not inlined: its first instruction */
    bool is_indirect;  /* the address is an IFUNC's resolver */
    bool awaits_dwarf; /* see source_point_described */
};

enum source_selection {
    SELECT_CALLED = 1,
    SELECT_INLINED = 2,
    SELECT_BOTH = SELECT_CALLED | SELECT_INLINED,
    SELECT_EXPORTED = 4, /* by their symbols alone, which is much quicker, unless the pattern names a file */
};

/* Each appends struct source_point. No match is not an error. */
bool source_find_functions(struct binary *binary, const char *pattern, enum source_selection selection,
                           GPtrArray *points, GError **error);
bool source_find_labels(struct binary *binary, const char *pattern, const char *label, GPtrArray *points,
                        GError **error);
/* With `nearest`, a line that has no code stands for the next one that has. */
bool source_find_statements(struct binary *binary, const char *pattern, bool nearest, GPtrArray *points,
                            GError **error);
/* NULL if no function holds the address. */
struct source_point *source_point_at(struct binary *binary, uint64_t address);

/* The same place with its `function`, if finding that was put off. */
const struct source_point *source_point_described(const struct source_point *point);

/* "name@file:line", or as much of it as is known. */
const char *source_point_spell(const struct source_point *point);
