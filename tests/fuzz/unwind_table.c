/* A whole ELF file. */
#include "runtime/stacks/unwind/table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(elf_file_t) file = elf_file_from_memory(data, size, "input", NULL);
    if (!file)
        return 0;
    struct unwind_table table = unwind_table_create(file, NULL);
    for (uint64_t offset = 0; offset < size; offset += 61)
        if (unwind_table_rule(&table, offset).kind > RULE_UNSUPPORTED)
            abort();
    unwind_table_clear(&table);
    return 0;
}
