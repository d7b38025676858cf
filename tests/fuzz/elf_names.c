/* Headers, notes, compressed sections, symbol tables and stubs. */
#include "lib/debug_file.h"
#include "lib/plt_x86.h"
#include "runtime/stacks/names/go_table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(elf_file_t) file = elf_file_from_memory(data, size, "input", NULL);
    if (!file)
        return 0;
    g_autoptr(elf_file_t) embedded = debug_file_embedded(file);
    struct symbols *symbols = symbols_create(file, embedded ?: file);
    struct go_table table;
    go_table_open(&table, file);
    for (size_t i = 0; i < MIN(file->section_count, 64); i++) {
        elf_file_read_section_start(file, &file->sections[i], 100);
        struct found_symbol found;
        uint64_t address = file->sections[i].header.sh_addr + 17;
        plt_stub_at(file, address, &(struct plt_stub){0});
        if (symbols_find(symbols, address, &found) && found.size && address - found.address >= found.size)
            abort();
    }
    symbols_destroy(symbols);
    return 0;
}
