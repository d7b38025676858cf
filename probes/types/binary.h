/* A program, a library or the kernel's image, with its symbols and DWARF. Each part is read when first asked for. */
#pragma once

#include "lib/debug_file.h"
#include "lib/dwarf_functions.h"
#include "probes/types/types.h"

struct binary {
    struct types *types;
    struct arena *arena;
    const char *path;           /* as pp() shows it */
    const char *reachable_path; /* leads to this very file, whatever has happened to its name */
    struct elf_file *file;
    enum memory memory;

    /* Through the functions below. */
    bool has_looked_for_debug_file, has_looked_for_dwarf, has_looked_for_frames;
    struct elf_file *debug_file;
    struct debug_info *info;
    Dwarf_CFI *frames;
    GPtrArray *units;
    GArray *symbols;

    uint64_t bytes_decoded; /* of its machine code, which symbols that overlap could make endless */
};

/* A name without '/' is looked for in PATH. One file is opened once, by whatever name. */
struct binary *binary_open(struct types *types, const char *name, GError **error);
/* The running kernel's vmlinux. */
struct binary *binary_of_kernel(struct types *types, GError **error);

/* Rather than a library. */
bool binary_is_program(const struct binary *binary);
/* The values of one DT_* tag, as uint64_t. Free with g_array_unref. */
GArray *binary_dynamic_values(const struct binary *binary, int64_t tag);

/* NULL if it has none. */
Dwarf *binary_dwarf(struct binary *binary);
/* Its struct dwarf_unit list, which is empty without DWARF. */
const GPtrArray *binary_units(struct binary *binary);
struct dwarf_function *binary_function_at(struct binary *binary, uint64_t address);
/* A definition, in its own DWARF or the dwz file's. */
bool binary_find_entry(struct binary *binary, const char *name, entry_test *test, const void *context,
                       Dwarf_Die *found);

/* Every struct elf_symbol of code or data that it defines, by address. */
const GArray *binary_symbols(struct binary *binary);
/* NULL if there is none, or if several things have the name. */
const struct elf_symbol *binary_symbol_named(struct binary *binary, const char *name);
/* The function that starts at or holds an address, or NULL. */
const struct elf_symbol *binary_symbol_at(struct binary *binary, uint64_t address);
const struct elf_symbol *binary_data_symbol_at(struct binary *binary, uint64_t address);
bool binary_has_code_at(const struct binary *binary, uint64_t address);

/* The caller's stack pointer before its call, as a DWARF register plus an offset. False if it is not that simple. */
bool binary_frame_rule(struct binary *binary, uint64_t address, unsigned *register_number, int64_t *offset);

/* The type of a variable, a member or a function's result; void if it has none. */
const struct c_type *binary_type_of(struct binary *binary, Dwarf_Die *entry);
