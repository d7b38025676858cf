/* What DWARF says of an address: the functions inlined there, and their lines. Each unit is read when first needed. */
#pragma once

#include "lib/debug_file.h"
#include "runtime/stacks/names/symbols.h"
#include "runtime/stacks/names/texts.h"
#include "runtime/stacks/stacks.h"

/* NULL if the file has no DWARF that can be used. */
struct source_map *source_map_open(struct elf_file *file, const struct debug_search *search, struct texts *texts);
void source_map_close(struct source_map *map);
/* Whether one of its files has been written since, or was too much to read: its answers cannot be believed. */
bool source_map_is_spoilt(const struct source_map *map);

/* For code that has no symbol. */
bool source_map_function(struct source_map *map, uint64_t address, struct found_symbol *found);
/* Appends a struct frame_name for each inlined function, innermost first, then a nameless one for their holder. */
void source_map_frames(struct source_map *map, uint64_t address, bool with_lines, GArray *names);
