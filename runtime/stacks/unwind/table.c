#include "runtime/stacks/unwind/table.h"

#include "runtime/stacks/unwind/cfi.h"
#include "runtime/stacks/unwind/go.h"

enum {
    LONGEST_PADDING = 32,
    LONGEST_STUBS = 1024,
    START_UP_CODE = 256, /* every program has nearly so much without rules */
};

static GArray *section_rows(struct elf_file *file, const char *name, bool is_debug_frame)
{
    const struct elf_section *section = elf_file_section(file, name);
    if (!section)
        return rows_create(0);
    struct reader bytes = elf_file_read_section(file, section);
    return cfi_rows(&(struct cfi_section){bytes, section->header.sh_addr, file->word_size, is_debug_frame});
}

static GArray *eh_frame_rows(struct elf_file *file)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (!segment || elf_file_section(file, ".eh_frame"))
        return section_rows(file, ".eh_frame", false);
    struct cfi_section header = {elf_file_read_at(file, segment->p_vaddr), segment->p_vaddr, file->word_size, false};
    uint64_t address = cfi_find_eh_frame(&header);
    return cfi_rows(&(struct cfi_section){elf_file_read_at(file, address), address, file->word_size, false});
}

static bool is_code(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

/* Code without rules is the odd few instructions or the C library's start-up helpers, if it never makes a frame. */
static bool looks_like_stubs(struct reader code, size_t word)
{
    static const char *const subtractions[] = {"\x48\x83\xec", "\x48\x81\xec"}; /* from the stack pointer */
    size_t size = reader_left(&code), skipped = word == 4;
    return !code.failed && size <= LONGEST_STUBS && !memmem(code.at, size, subtractions[0] + skipped, 3 - skipped) &&
           !memmem(code.at, size, subtractions[1] + skipped, 3 - skipped);
}

/* Whether the file's own rules miss a real function. */
static bool has_uncovered_code(const struct elf_file *file, const GArray *rows)
{
    const struct elf_section *text = elf_file_section(file, ".text");
    if (!text)
        return false;
    uint64_t start = text->header.sh_addr, end = start + text->header.sh_size, uncovered = 0;
    for (size_t i = rows_find(rows, start); i < rows->len && row_at(rows, i)->address < end; i++) {
        uint64_t size = MIN(row_end(rows, i), end) - MAX(row_at(rows, i)->address, start);
        if (row_at(rows, i)->rule.kind == RULE_NONE && size > LONGEST_PADDING)
            uncovered += size;
    }
    return uncovered > START_UP_CODE && uncovered > text->header.sh_size / 4;
}

/* Sections that the linker makes up. Not every linker describes them. */
static GArray *stub_section_rows(const struct elf_file *file)
{
    GArray *rows = rows_create(0);
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        const char *name = section->name;
        if (section->header.sh_flags & SHF_EXECINSTR && (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt") ||
                                                         g_str_equal(name, ".init") || g_str_equal(name, ".fini"))) {
            rows_add(rows, section->header.sh_addr, rule_of_kind(RULE_STUB));
            rows_add(rows, section->header.sh_addr + section->header.sh_size, rule_of_kind(RULE_NONE));
        }
    }
    return rows;
}

static GArray *rows_by_address(struct elf_file *file, const struct debug_search *search)
{
    GArray *rows = rows_overlay(go_rows(file), eh_frame_rows(file));
    rows = rows_overlay(rows, section_rows(file, ".debug_frame", true));
    if (search && has_uncovered_code(file, rows)) {
        g_autoptr(elf_file_t) debug_file = debug_file_find(file, search);
        if (debug_file)
            rows = rows_overlay(rows, section_rows(debug_file, ".debug_frame", true));
    }
    return rows;
}

/* Adds the code from `address` to `end`, which has no rules and lies at `offset` in the file. */
static void add_gap(const struct elf_file *file, const GArray *stubs, uint64_t address, uint64_t end, uint64_t offset,
                    GArray *to)
{
    for (size_t i = rows_find(stubs, address); address < end; i++) {
        uint64_t size = MIN(row_end(stubs, i), end) - address;
        bool is_stub = row_at(stubs, i)->rule.kind == RULE_STUB || size <= LONGEST_PADDING ||
                       looks_like_stubs(elf_file_read(file, offset, size), file->word_size);
        rows_add(to, offset, rule_of_kind(is_stub ? RULE_STUB : RULE_NONE));
        address += size;
        offset += size;
    }
}

static void add_segment(const struct elf_file *file, const GElf_Phdr *segment, const GArray *from, const GArray *stubs,
                        GArray *to)
{
    uint64_t start = segment->p_vaddr, end = start + segment->p_filesz;
    if (segment->p_offset >= UINT32_MAX || segment->p_filesz >= UINT32_MAX - segment->p_offset || end < start ||
        segment->p_offset < row_at(to, to->len - 1)->address)
        return;
    for (size_t i = rows_find(from, start); i < from->len && row_at(from, i)->address < end; i++) {
        uint64_t address = MAX(row_at(from, i)->address, start), offset = address - start + segment->p_offset;
        if (row_at(from, i)->rule.kind == RULE_NONE)
            add_gap(file, stubs, address, MIN(row_end(from, i), end), offset, to);
        else
            rows_add(to, offset, row_at(from, i)->rule);
    }
    rows_add(to, segment->p_offset + segment->p_filesz, rule_of_kind(RULE_NONE));
}

static size_t nodes_for(size_t row_count)
{
    return (row_count + NODE_ROWS - 1) / NODE_ROWS;
}

/* Fills nodes with rows, and puts in their stead the rows of the level above. */
static void fill_level(struct table_node *nodes, size_t first_node, GArray *rows)
{
    size_t count = nodes_for(rows->len);
    for (size_t n = 0; n < count; n++) {
        struct table_node *node = &nodes[first_node + n];
        for (size_t i = 0, row = n * NODE_ROWS; i < NODE_ROWS; i++, row++) {
            node->offsets[i] = row < rows->len ? (uint32_t)row_at(rows, row)->address : UINT32_MAX;
            node->rules[i] = row < rows->len ? row_at(rows, row)->rule : rule_of_kind(RULE_NONE);
        }
        union rule branch = rule_of_kind(RULE_BRANCH);
        branch.offset = (int32_t)(first_node + n);
        *row_at(rows, n) = (struct row){node->offsets[0], branch};
    }
    g_array_set_size(rows, count);
}

static struct unwind_table table_of_rows(GArray *rows)
{
    struct unwind_table table = {.node_count = 1};
    for (size_t count = rows->len; count > NODE_ROWS; count = nodes_for(count))
        table.node_count += nodes_for(count);
    table.nodes = g_new(struct table_node, table.node_count);
    for (size_t next = 1; rows->len > NODE_ROWS; next += rows->len)
        fill_level(table.nodes, next, rows);
    fill_level(table.nodes, 0, rows);
    return table;
}

struct unwind_table unwind_table_create(struct elf_file *file, const struct debug_search *search)
{
    g_autoptr(GArray) by_address = rows_by_address(file, search);
    g_autoptr(GArray) stubs = stub_section_rows(file);
    g_autoptr(GArray) by_offset = rows_create(by_address->len + stubs->len + 2 * file->segment_count);
    for (size_t i = 0; i < file->segment_count; i++)
        if (is_code(&file->segments[i]))
            add_segment(file, &file->segments[i], by_address, stubs, by_offset);
    return table_of_rows(by_offset);
}

struct unwind_table unwind_table_of_kind(enum rule_kind kind)
{
    g_autoptr(GArray) rows = rows_create(0);
    rows_add(rows, 0, rule_of_kind(kind));
    return table_of_rows(rows);
}

void unwind_table_clear(struct unwind_table *table)
{
    g_free(table->nodes);
    *table = (struct unwind_table){0};
}

union rule unwind_table_rule(const struct unwind_table *table, uint64_t offset)
{
    union rule rule = rule_of_kind(offset < UINT32_MAX ? RULE_BRANCH : RULE_NONE);
    while (rule.kind == RULE_BRANCH)
        rule = table_node_rule(&table->nodes[rule.offset], (uint32_t)offset);
    return rule;
}
