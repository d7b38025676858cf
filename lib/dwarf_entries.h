/* Small questions about DWARF entries, on top of libdw. Attributes are looked for in an entry's origins too. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_ENTRY_DEPTH = 256,
};

/* FOR_EACH_CHILD (child, &parent) { ... dwarf_tag(&child) ... } */
#define FOR_EACH_CHILD(child, parent)                                              \
    for (Dwarf_Die child, /* NOLINT(bugprone-macro-parentheses) */                 \
             *child##_more = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; \
         child##_more; child##_more = dwarf_siblingof(&(child), &(child)) == 0 ? &(child) : NULL)

bool entry_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *result);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);
/* Only the entry's own flag. */
bool entry_flag(Dwarf_Die *entry, unsigned attribute);
/* The mangled name, or NULL. */
const char *entry_linkage_name(Dwarf_Die *entry);
/* The file that declares it, as the line table spells it, or NULL. */
const char *entry_file(Dwarf_Die *entry);
/* The DW_LANG_* of its unit. */
int entry_language(Dwarf_Die *entry);
bool entry_is_c(Dwarf_Die *entry);

/* Says whether an entry with the right name will do. */
typedef bool entry_test(Dwarf_Die *entry, const void *context);

/* Looks for a definition in a unit and its namespaces. `name` may be qualified: "ns::Class::Inner". */
bool entry_find_in_unit(Dwarf_Die *unit, const char *name, entry_test *test, const void *context, Dwarf_Die *found);
/* The same in every unit. */
bool entry_find(Dwarf *dwarf, const char *name, entry_test *test, const void *context, Dwarf_Die *found);
