/* A file's unwind rules by file offset, in the form that the kernel searches. */
#pragma once

#include "lib/debug_file.h"
#include "runtime/stacks/unwind/rows.h"

struct unwind_table {
    struct table_node *nodes;
    size_t node_count;
};

/* With a `search`, a separate debug file's .debug_frame serves for a file that has few rules of its own. */
struct unwind_table unwind_table_create(struct elf_file *file, const struct debug_search *search);
/* One rule for all offsets. */
struct unwind_table unwind_table_of_kind(enum rule_kind kind);
void unwind_table_clear(struct unwind_table *table);

union rule unwind_table_rule(const struct unwind_table *table, uint64_t offset);
