/* The functions that a file's DWARF describes, inlined copies included, and the source lines that each one runs. */
#pragma once

#include "lib/arena.h"
#include "lib/dwarf_entries.h"

struct dwarf_unit {
    Dwarf_Die entry;
    struct arena *arena;
    GPtrArray *functions; /* through dwarf_unit_functions */
};

/* One copy of a function's code. */
struct dwarf_function {
    Dwarf_Die entry;
    const char *name;
    uint64_t address; /* where it is entered */
    struct dwarf_unit *unit;
    struct dwarf_function *host;         /* what it is inlined into, or NULL */
    uint32_t first_inlined, end_inlined; /* the indexes, in its unit's list, of all that is inlined into it */
};

/* A list of struct dwarf_unit. Their functions are not read yet. */
GPtrArray *dwarf_units(struct arena *arena, Dwarf *dwarf);
const GPtrArray *dwarf_unit_functions(struct dwarf_unit *unit);
/* The innermost function that holds an address, or NULL. */
struct dwarf_function *dwarf_unit_function_at(struct dwarf_unit *unit, uint64_t address);

/* The function that is not inlined, and has the frame. */
struct dwarf_function *dwarf_function_outermost(struct dwarf_function *function);

/* The first line of its text, or 0. */
int dwarf_function_line(struct dwarf_function *function);

struct dwarf_statement {
    uint64_t address;
    int line;
};

/* For each line of the function's own text that has code, its first address; by line. Free with g_array_unref. */
GArray *dwarf_function_statements(struct dwarf_function *function);
/* Where to probe its entry. Clang may start an inlined function at the padding before the loop that it is in. */
uint64_t dwarf_function_start(struct dwarf_function *function);
/* Where the compiler says that the prologue ends, or 0. With `may_guess`, else the second address that has a line. */
uint64_t dwarf_function_prologue_end(struct dwarf_function *function, bool may_guess);
