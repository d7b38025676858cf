#include "lib/dwarf_functions.h"

#include "lib/list.h"

GPtrArray *dwarf_units(struct arena *arena, Dwarf *dwarf)
{
    GPtrArray *units = arena_list(arena);
    struct dwarf_unit unit = {.arena = arena};
    uint8_t type;
    for (Dwarf_CU *each = NULL; dwarf_get_units(dwarf, each, &each, NULL, &type, &unit.entry, NULL) == 0;)
        if (type == DW_UT_compile)
            g_ptr_array_add(units, arena_copy(arena, &unit, sizeof unit));
    return units;
}

/* 0 if it has no code. */
static uint64_t entry_address(Dwarf_Die *entry)
{
    Dwarf_Addr start, end, base;
    if (dwarf_entrypc(entry, &start) == 0)
        return start;
    return dwarf_hasattr(entry, DW_AT_ranges) && dwarf_ranges(entry, 0, &base, &start, &end) > 0 ? start : 0;
}

static bool may_hold_functions(int tag, bool has_methods)
{
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        return has_methods;
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
           tag == DW_TAG_catch_block || tag == DW_TAG_subprogram;
}

static void collect(struct dwarf_unit *unit, Dwarf_Die *parent, struct dwarf_function *host, bool has_methods,
                    unsigned depth)
{
    if (depth > MAX_ENTRY_DEPTH)
        return;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        bool is_inlined = tag == DW_TAG_inlined_subroutine && host;
        uint64_t address = is_inlined || tag == DW_TAG_subprogram ? entry_address(&child) : 0;
        if (!address) {
            if (may_hold_functions(tag, has_methods) && (has_methods || tag != DW_TAG_subprogram))
                collect(unit, &child, tag == DW_TAG_subprogram ? NULL : host, has_methods, depth + 1);
            continue;
        }
        struct dwarf_function *function = ARENA_NEW(unit->arena, struct dwarf_function, 1);
        const char *name = dwarf_diename(&child);
        *function = (struct dwarf_function){child, name ? name : "", address, unit, is_inlined ? host : NULL, 0, 0};
        g_ptr_array_add(unit->functions, function);
        function->first_inlined = unit->functions->len;
        collect(unit, &child, function, has_methods, depth + 1);
        function->end_inlined = unit->functions->len;
    }
}

const GPtrArray *dwarf_unit_functions(struct dwarf_unit *unit)
{
    if (!unit->functions) {
        unit->functions = arena_list(unit->arena);
        collect(unit, &unit->entry, NULL, !entry_is_c(&unit->entry), 0);
    }
    return unit->functions;
}

struct dwarf_function *dwarf_unit_function_at(struct dwarf_unit *unit, uint64_t address)
{
    if (dwarf_haspc(&unit->entry, address) != 1)
        return NULL;
    struct dwarf_function *innermost = NULL;
    FOR_EACH (struct dwarf_function *, function, dwarf_unit_functions(unit))
        if (function->host == innermost && dwarf_haspc(&function->entry, address) == 1)
            innermost = function;
    return innermost;
}

struct dwarf_function *dwarf_function_outermost(struct dwarf_function *function)
{
    while (function->host)
        function = function->host;
    return function;
}

struct row {
    Dwarf_Addr address;
    int line;
    const char *file;
    bool is_statement, ends_prologue, ends_sequence;
};

static struct row row_at(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Line *line = dwarf_onesrcline(lines, index);
    struct row row = {.file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineaddr(line, &row.address);
    dwarf_lineno(line, &row.line);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineprologueend(line, &row.ends_prologue);
    dwarf_lineendsequence(line, &row.ends_sequence);
    return row;
}

static void add_rows(Dwarf_Lines *lines, size_t count, uint64_t start, uint64_t end, GArray *rows)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (row_at(lines, middle).address < start)
            low = middle + 1;
        else
            high = middle;
    }
    for (struct row row; low < count && (row = row_at(lines, low)).address < end; low++)
        if (!row.ends_sequence)
            g_array_append_val(rows, row);
}

/* Those of the range that the function is entered by come first. */
static GArray *rows_of(struct dwarf_function *function)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&function->unit->entry, &lines, &count) != 0)
        return rows;
    if (dwarf_haspc(&function->entry, function->address) != 1)
        add_rows(lines, count, function->address, function->address + 1, rows);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&function->entry, next, &base, &start, &end)) > 0;)
        add_rows(lines, count, start, end, rows);
    return rows;
}

int dwarf_function_line(struct dwarf_function *function)
{
    int line = (int)entry_number(&function->entry, DW_AT_decl_line, 0);
    if (!line) /* Go leaves it out */
        dwarf_lineno(dwarf_getsrc_die(&function->unit->entry, function->address), &line);
    return line;
}

/*
 * DWARF does not say where a function's text ends, and a row's address may lie in a neighbour's code. So a line
 * belongs to the nearest function above it, among those whose code is here. A lambda's text lies inside its host's.
 */
static bool is_own_line(struct dwarf_function *function, const char *file, const struct row *row)
{
    if (row->line < dwarf_function_line(function) || g_strcmp0(row->file, file) != 0)
        return false;
    struct dwarf_function *outermost = dwarf_function_outermost(function);
    for (uint32_t i = outermost->first_inlined - 1; i < outermost->end_inlined; i++) {
        struct dwarf_function *other = function->unit->functions->pdata[i];
        int start = dwarf_function_line(other);
        if (start > dwarf_function_line(function) && start <= row->line &&
            g_strcmp0(entry_file(&other->entry), file) == 0 &&
            (!g_str_has_prefix(other->name, "operator()") || dwarf_haspc(&other->entry, row->address) == 1))
            return false;
    }
    return true;
}

static int compare_lines(gconstpointer left, gconstpointer right)
{
    const struct dwarf_statement *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

GArray *dwarf_function_statements(struct dwarf_function *function)
{
    GArray *statements = g_array_new(FALSE, FALSE, sizeof(struct dwarf_statement));
    g_autoptr(GArray) rows = rows_of(function);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *file = entry_file(&function->entry);
    for (guint i = 0; file && i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        if (row->is_statement && !g_hash_table_contains(seen, GINT_TO_POINTER(row->line)) &&
            is_own_line(function, file, row)) {
            g_hash_table_add(seen, GINT_TO_POINTER(row->line));
            g_array_append_vals(statements, &(struct dwarf_statement){row->address, row->line}, 1);
        }
    }
    g_array_sort(statements, compare_lines);
    return statements;
}

uint64_t dwarf_function_start(struct dwarf_function *function)
{
    if (!function->host || dwarf_hasattr(&function->entry, DW_AT_entry_pc))
        return function->address;
    g_autoptr(GArray) rows = rows_of(function);
    return rows->len ? g_array_index(rows, struct row, 0).address : function->address;
}

uint64_t dwarf_function_prologue_end(struct dwarf_function *function, bool may_guess)
{
    g_autoptr(GArray) rows = rows_of(function);
    uint64_t guess = 0;
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        if (row->ends_prologue)
            return row->address;
        if (may_guess && !guess && row->address > function->address)
            guess = row->address;
    }
    return guess;
}
