/* The table of functions and lines that every Go program keeps, stripped or not, in each of its four layouts. */
#pragma once

#include "runtime/stacks/names/symbols.h"
#include "runtime/stacks/stacks.h"

struct go_table {
    unsigned version; /* the first Go release with this layout: 2, 16, 18 or 20 */
    size_t word_size, field_size;
    uint64_t quantum, text_start, function_count;
    struct reader index, functions, names, units, files, steps;
    const struct elf_file *file; /* NULL after go_table_parse */
    uint64_t data_start;         /* of the functions' other data, from Go 1.18; 0 if it is not known */
};

/* A value that changes along a function's code. */
struct go_steps {
    struct reader bytes;
    uint64_t quantum;
    uint64_t end; /* `value` holds up to this offset in the function */
    int32_t value;
};

struct go_function {
    uint64_t entry, unit;
    const char *name;
    uint8_t flags; /* from Go 1.18: 1 for an outermost frame, 2 if it sets the stack pointer at will */
    struct go_steps frame_sizes, files, lines;
    struct reader rest; /* of its record: the counts and lists of its other steps and data */
};

/* False if the file has none. */
bool go_table_open(struct go_table *table, struct elf_file *file);
/* From the table's own bytes. */
bool go_table_parse(struct go_table *table, struct reader bytes);

/* In the order of their addresses. */
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);
/* Moves to the first value, or the next. */
bool go_steps_next(struct go_steps *steps);

bool go_table_find(const struct go_table *table, uint64_t address, struct found_symbol *found);
/*
 * Appends a struct frame_name, with the table's own texts, for each inlined function (known from Go 1.16), innermost
 * first, and then one for their holder.
 */
void go_table_frames(const struct go_table *table, uint64_t address, GArray *names);
