/* The symbol tables of lib/elf.h. */
#include "lib/elf.h"

enum {
    VERSION_HIDDEN = 0x8000,
};

static size_t entry_size(size_t word_size)
{
    return word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static const struct elf_section *section_of_type(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].header.sh_type == type)
            return &file->sections[i];
    return NULL;
}

/* The bytes that an entry of the dynamic segment points to. */
static struct reader dynamic_table(const struct elf_file *file, uint64_t tag)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    struct reader entries = elf_file_read(file, segment ? segment->p_offset : 0, segment ? segment->p_filesz : 0);
    for (uint64_t found; (found = reader_unsigned(&entries, file->word_size)) != DT_NULL;) {
        uint64_t address = reader_unsigned(&entries, file->word_size);
        if (found == tag)
            return elf_file_read_at(file, address);
    }
    return (struct reader){.failed = true};
}

/* Without sections, only the hash tables tell how many symbols there are. */
static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    struct reader table = dynamic_table(file, DT_HASH);
    if (reader_bytes(&table, 4))
        return reader_unsigned(&table, 4);
    table = dynamic_table(file, DT_GNU_HASH);
    uint64_t buckets = reader_unsigned(&table, 4), first = reader_unsigned(&table, 4), last = 0;
    reader_bytes(&table, reader_unsigned(&table, 4) * file->word_size + 4);
    for (uint64_t i = 0; i < buckets && !table.failed; i++) {
        uint64_t start = reader_unsigned(&table, 4);
        last = MAX(last, start);
    }
    if (last < first)
        return table.failed ? 0 : first;
    reader_bytes(&table, (last - first) * 4);
    while (!(reader_unsigned(&table, 4) & 1) && !table.failed)
        last++;
    return table.failed ? 0 : last + 1;
}

struct elf_symbols elf_file_symbols(struct elf_file *file, uint32_t type)
{
    struct elf_symbols symbols = {.word_size = file->word_size};
    const struct elf_section *table = section_of_type(file, type);
    if (table && table->header.sh_link < file->section_count) {
        symbols.entries = elf_file_read_section(file, table);
        symbols.names = elf_file_read_section(file, &file->sections[table->header.sh_link]);
        if (type == SHT_DYNSYM)
            symbols.versions = elf_file_read_section(file, section_of_type(file, SHT_GNU_versym));
    } else if (type == SHT_DYNSYM && !file->section_count) {
        struct reader entries = dynamic_table(file, DT_SYMTAB);
        symbols.entries = reader_part(&entries, count_dynamic_symbols(file) * entry_size(file->word_size));
        symbols.names = dynamic_table(file, DT_STRTAB);
        symbols.versions = dynamic_table(file, DT_VERSYM);
    }
    /* Every name then ends inside the table, and none has to be read to know it. */
    while (reader_left(&symbols.names) && symbols.names.end[-1])
        symbols.names.end--;
    symbols.count = reader_left(&symbols.entries) / entry_size(file->word_size);
    return symbols;
}

bool elf_symbols_get(const struct elf_symbols *symbols, size_t index, struct elf_symbol *symbol)
{
    if (index >= symbols->count)
        return false;
    struct reader entry = symbols->entries, versions = symbols->versions;
    reader_bytes(&entry, index * entry_size(symbols->word_size));
    uint64_t name = reader_unsigned(&entry, 4);
    if (symbols->word_size == 4) {
        symbol->address = reader_unsigned(&entry, 4);
        symbol->size = reader_unsigned(&entry, 4);
    }
    uint64_t info = reader_unsigned(&entry, 2) & 0xff;
    symbol->type = GELF_ST_TYPE(info);
    symbol->binding = GELF_ST_BIND(info);
    symbol->section = (uint16_t)reader_unsigned(&entry, 2);
    if (symbols->word_size == 8) {
        symbol->address = reader_unsigned(&entry, 8);
        symbol->size = reader_unsigned(&entry, 8);
    }
    reader_bytes(&versions, index * 2);
    symbol->is_old_version = reader_unsigned(&versions, 2) & VERSION_HIDDEN;
    if (!name || name >= reader_left(&symbols->names))
        return false;
    symbol->name = (const char *)symbols->names.at + name;
    return true;
}
