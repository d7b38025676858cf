#include "runtime/stacks/names/symbols.h"

#include "runtime/stacks/names/ranges.h"

enum {
    FULL_TABLE,
    DYNAMIC_TABLE,
    TABLES,
    MOST_ALIASES = 1024, /* of one address that are compared; these two bound the work that a file can cause */
    LONGEST_COMPARED_NAME = 4096,
    FRAME_TABLE_HEADER = 0x3b031b01, /* version 1; the encodings that every linker uses */
};

struct symbols {
    struct elf_file *file, *named;
    struct elf_symbols tables[TABLES];
    struct ranges sized;  /* the value is index * TABLES + table */
    struct ranges labels; /* those with no size, each up to the end of its section */
};

static bool is_made_by_assembler(const char *name)
{
    enum {
        SEARCHED_LENGTH = 128,
    };
    return memchr(name, '$', strnlen(name, SEARCHED_LENGTH)) != NULL;
}

static void add_label(struct symbols *symbols, const struct elf_symbol *symbol, uint64_t value)
{
    if (symbol->section >= symbols->named->section_count || is_made_by_assembler(symbol->name))
        return;
    const GElf_Shdr *section = &symbols->named->sections[symbol->section].header;
    if ((section->sh_flags & SHF_EXECINSTR) && symbol->address >= section->sh_addr)
        ranges_add(&symbols->labels, symbol->address, section->sh_addr + section->sh_size - symbol->address, value);
}

static void add_table(struct symbols *symbols, unsigned table)
{
    struct elf_symbol symbol;
    for (size_t i = 0; i < symbols->tables[table].count; i++) {
        if (!elf_symbols_get(&symbols->tables[table], i, &symbol) || symbol.section == SHN_UNDEF ||
            symbol.section == SHN_ABS || (symbol.type > STT_FUNC && symbol.type != STT_GNU_IFUNC))
            continue;
        if (symbol.size)
            ranges_add(&symbols->sized, symbol.address, symbol.size, i * TABLES + table);
        else if (table == FULL_TABLE)
            add_label(symbols, &symbol, i * TABLES + table);
    }
}

struct symbols *symbols_create(struct elf_file *file, struct elf_file *named)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){.file = file, .named = named};
    symbols->tables[FULL_TABLE] = elf_file_symbols(named, SHT_SYMTAB);
    symbols->tables[DYNAMIC_TABLE] = elf_file_symbols(file, SHT_DYNSYM);
    add_table(symbols, FULL_TABLE);
    add_table(symbols, DYNAMIC_TABLE);
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (!symbols)
        return;
    ranges_clear(&symbols->sized);
    ranges_clear(&symbols->labels);
    g_free(symbols);
}

static bool is_old_version(const struct elf_symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    return symbol->is_old_version || (version && version[1] != '@');
}

static bool has_long_name(const struct elf_symbol *symbol)
{
    return strnlen(symbol->name, LONGEST_COMPARED_NAME) == LONGEST_COMPARED_NAME;
}

/* The one that a programmer would have written. */
static bool is_better_alias(const struct elf_symbol *a, const struct elf_symbol *b)
{
    if (has_long_name(a) || has_long_name(b))
        return !has_long_name(a);
    const uint64_t faults[][2] = {
        {a->size, b->size},
        {a->type != STT_FUNC, b->type != STT_FUNC},
        {a->binding == STB_LOCAL, b->binding == STB_LOCAL},
        {is_old_version(a), is_old_version(b)},
        {g_str_has_prefix(a->name, "__GI_"), g_str_has_prefix(b->name, "__GI_")}, /* glibc's for its own calls */
        {strspn(a->name, "_"), strspn(b->name, "_")},
        {a->binding == STB_WEAK, b->binding == STB_WEAK},
        {strcspn(a->name, "@"), strcspn(b->name, "@")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        if (faults[i][0] != faults[i][1])
            return faults[i][0] < faults[i][1];
    return strcmp(a->name, b->name) < 0;
}

struct choice {
    const struct symbols *symbols;
    bool only_indirect;
    struct elf_symbol best;
    unsigned aliases;
};

/* The innermost symbol wins. */
static bool is_better(struct choice *choice, const struct elf_symbol *symbol)
{
    if (choice->best.name && symbol->address == choice->best.address)
        return ++choice->aliases <= MOST_ALIASES && is_better_alias(symbol, &choice->best);
    return !choice->best.name || symbol->address > choice->best.address;
}

static void consider(void *context, const struct range *range)
{
    struct choice *choice = context;
    struct elf_symbol symbol;
    if (elf_symbols_get(&choice->symbols->tables[range->value % TABLES], range->value / TABLES, &symbol) &&
        *symbol.name && (!choice->only_indirect || symbol.type == STT_GNU_IFUNC) && is_better(choice, &symbol))
        choice->best = symbol;
}

/* Whether the unwind table proves that no function starts after `start` and up to `address`. */
static bool is_one_function(const struct elf_file *file, uint64_t start, uint64_t address)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct reader table = elf_file_read(file, segment->p_offset, segment->p_filesz);
    if ((uint32_t)reader_unsigned(&table, 8) != FRAME_TABLE_HEADER)
        return false;
    for (uint64_t low = 0, high = reader_unsigned(&table, 4); low < high;) {
        uint64_t middle = (low + high) / 2;
        struct reader entry = table;
        reader_bytes(&entry, middle * 8);
        uint64_t function = segment->p_vaddr + (uint64_t)reader_signed(&entry, 4);
        if (function > address)
            high = middle;
        else if (function <= start)
            low = middle + 1;
        else
            return false;
    }
    return true;
}

/* Assembly often leaves sizes out. A label reaches only as far as nothing else, named or stripped, begins. */
static bool label_reaches(const struct symbols *symbols, uint64_t label, uint64_t address)
{
    if (label == address)
        return true;
    if (!is_one_function(symbols->file, label, address))
        return false;
    for (size_t i = 0; i < symbols->sized.count; i++)
        if (symbols->sized.items[i].start <= address && symbols->sized.items[i].end > label)
            return false;
    return true;
}

bool symbols_find(struct symbols *symbols, uint64_t address, struct found_symbol *found)
{
    struct choice choice = {.symbols = symbols};
    ranges_visit(&symbols->sized, address, consider, &choice);
    if (!choice.best.name)
        ranges_visit(&symbols->labels, address, consider, &choice);
    if (!choice.best.name || (!choice.best.size && !label_reaches(symbols, choice.best.address, address)))
        return false;
    *found = (struct found_symbol){choice.best.name, choice.best.address, choice.best.size};
    return true;
}

const char *symbols_resolved_by(struct symbols *symbols, uint64_t resolver)
{
    struct choice choice = {.symbols = symbols, .only_indirect = true};
    ranges_visit(&symbols->sized, resolver, consider, &choice);
    return choice.best.address == resolver ? choice.best.name : NULL;
}
