#include "probes/process/plt.h"

#include "probes/point.h"

/* Maps the address of each slot that the loader fills in to the name of its symbol. */
static void read_slots(struct elf_file *file, const char *section, GHashTable *slots)
{
    struct elf_symbols symbols = elf_file_symbols(file, SHT_DYNSYM);
    struct reader relocations = elf_file_read_section(file, elf_file_section(file, section));
    while (reader_left(&relocations) >= sizeof(Elf64_Rela)) {
        uint64_t slot = reader_unsigned(&relocations, 8), type = reader_unsigned(&relocations, 4);
        uint64_t index = reader_unsigned(&relocations, 4);
        reader_bytes(&relocations, 8);
        struct elf_symbol symbol;
        if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && index < symbols.count &&
            elf_symbols_get(&symbols, index, &symbol))
            g_hash_table_insert(slots, GSIZE_TO_POINTER(slot), (char *)symbol.name);
    }
}

static bool skip(struct reader *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return reader_left(code) >= size && memcmp(code->at, bytes, size) == 0 && reader_bytes(code, size);
}

/* The slot that a stub jumps through, or 0. */
static uint64_t slot_of(struct reader stub, uint64_t address)
{
    const uint8_t *start = stub.at;
    skip(&stub, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    skip(&stub, "\xf2");             /* bnd */
    if (!skip(&stub, "\xff\x25"))    /* jmp *offset(%rip) */
        return 0;
    int64_t offset = reader_signed(&stub, 4);
    return address + (stub.at - start) + offset;
}

void find_stubs(struct binary *binary, const char *pattern, GPtrArray *points)
{
    static const char *const tables[] = {".plt", ".plt.sec", ".plt.got"};
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    read_slots(binary->file, ".rela.plt", slots);
    read_slots(binary->file, ".rela.dyn", slots);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const struct elf_section *section = elf_file_section(binary->file, tables[i]);
        if (!section)
            continue;
        struct reader stubs = elf_file_read_section(binary->file, section);
        uint64_t size = section->header.sh_entsize == 8 ? 8 : 16;
        for (uint64_t address = section->header.sh_addr; reader_left(&stubs) >= size; address += size) {
            const char *name =
                g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot_of(reader_part(&stubs, size), address)));
            struct source_point point = {.binary = binary, .name = name, .address = address, .is_entry = true};
            if (name && pattern_matches(pattern, name))
                g_ptr_array_add(points, arena_copy(binary->arena, &point, sizeof point));
        }
    }
}
