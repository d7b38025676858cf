#include "probes/source/points.h"

#include "lib/list.h"
#include "probes/point.h"
#include "probes/source/pattern.h"

struct search {
    struct binary *binary;
    struct source_pattern pattern;
    enum source_selection selection;
    const char *label;
    bool nearest;
    GPtrArray *points;
    GHashTable *taken;           /* addresses */
    int line_before, line_after; /* that have code, around one that was asked for and has none */
};

/* The kernel's files are shown from the top of its tree. */
static const char *file_of(struct binary *binary, struct dwarf_function *function)
{
    const char *file = entry_file(&function->entry);
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&function->unit->entry, DW_AT_comp_dir, &attribute));
    if (!file || !folder)
        return file;
    if (binary->memory == MEMORY_KERNEL) {
        size_t length = strlen(folder);
        return strncmp(file, folder, length) == 0 && file[length] == '/' ? file + length + 1 : file;
    }
    if (*file != '/' && *folder != '/')
        return file;
    g_autofree char *whole = g_canonicalize_filename(file, *file == '/' ? "/" : folder);
    return g_str_equal(whole, file) ? file : arena_strdup(binary->arena, whole);
}

static const char *symbol_of(struct binary *binary, struct dwarf_function *function)
{
    const struct elf_symbol *symbol = function->host ? NULL : binary_symbol_at(binary, function->address);
    return symbol ? symbol->name : NULL;
}

/* Without the compiler's suffix for a copy: ".isra.0", ".constprop.1", ".llvm.123". */
static const char *plain_name(struct arena *arena, const char *symbol)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".lto_priv.", ".llvm."};
    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            if (g_str_has_prefix(dot, suffixes[i]))
                return arena_strndup(arena, symbol, dot - symbol);
    return symbol;
}

static const char *shown_name(struct arena *arena, const char *symbol, const char *otherwise)
{
    g_autofree char *demangled = source_name_of_symbol(symbol);
    return demangled ? arena_strdup(arena, demangled) : otherwise;
}

/* GCC gives no linkage name to what is private to a unit. */
static const char *linkage_name(struct binary *binary, struct dwarf_function *function)
{
    const char *name = entry_linkage_name(&function->entry);
    return name ? name : symbol_of(binary, function);
}

static struct source_point *new_point(struct binary *binary, struct dwarf_function *function, uint64_t address)
{
    struct source_point *point = ARENA_NEW(binary->arena, struct source_point, 1);
    *point = (struct source_point){.binary = binary, .function = function, .address = address};
    if (function) {
        point->name = shown_name(binary->arena, linkage_name(binary, function), function->name);
        point->file = file_of(binary, function);
        point->line = dwarf_function_line(function);
        point->is_entry = !function->host && address == function->address;
    }
    return point;
}

/* The compiler may split a function. Its later parts are not calls of it. */
static bool is_later_part(const char *symbol)
{
    return symbol && (strstr(symbol, ".part.") || strstr(symbol, ".cold"));
}

/* Such a part may then be inlined, and is said to be called from the function's own name. */
static bool is_inlined_later_part(struct dwarf_function *function)
{
    Dwarf_Die *entry = &function->entry;
    return function->host && dwarf_hasattr(entry, DW_AT_call_column) &&
           entry_number(entry, DW_AT_call_line, 0) == entry_number(entry, DW_AT_decl_line, 1) &&
           entry_number(entry, DW_AT_call_column, 0) == entry_number(entry, DW_AT_decl_column, 1) &&
           g_str_equal(function->name, function->host->name);
}

static bool has_function(const struct search *search, struct dwarf_function *function)
{
    const struct source_pattern *pattern = &search->pattern;
    bool is_selected = search->selection & (function->host ? SELECT_INLINED : SELECT_CALLED);
    if (search->selection == SELECT_EXPORTED)
        is_selected = !function->host && dwarf_hasattr_integrate(&function->entry, DW_AT_external);
    if (!is_selected || !*function->name)
        return false;
    bool needs_symbol = pattern->is_qualified || g_str_has_prefix(pattern->function, "_Z");
    const char *symbol = needs_symbol ? linkage_name(search->binary, function) : NULL;
    return source_pattern_has_function(pattern, function->name, symbol) &&
           binary_has_code_at(search->binary, dwarf_function_outermost(function)->address) &&
           (!pattern->file || source_pattern_has_file(pattern, file_of(search->binary, function)));
}

static bool visit_functions(struct search *search, const char *pattern,
                            void (*visit)(struct search *search, struct dwarf_function *function), GError **error)
{
    if (!source_pattern_parse(search->binary->arena, pattern, &search->pattern, error))
        return false;
    if (search->selection == SELECT_EXPORTED && !search->pattern.file)
        return true;
    FOR_EACH (struct dwarf_unit *, unit, binary_units(search->binary))
        FOR_EACH (struct dwarf_function *, function, dwarf_unit_functions(unit))
            if (has_function(search, function))
                visit(search, function);
    return true;
}

static bool needs_dwarf(struct binary *binary, const char *what, GError **error)
{
    return binary_dwarf(binary) ||
           fail(error, "'%s' has no debuginfo, which %s need; build it with -g, or install its debug package",
                binary->path, what);
}

static int line_base(const struct search *search, struct dwarf_function *function)
{
    return search->pattern.lines_are_relative ? dwarf_function_line(function) : 0;
}

static bool spans_lines(const struct search *search, struct dwarf_function *function)
{
    g_autoptr(GArray) statements = dwarf_function_statements(function);
    int64_t first = dwarf_function_line(function), base = line_base(search, function);
    int64_t last =
        statements->len ? g_array_index(statements, struct dwarf_statement, statements->len - 1).line : first;
    return source_pattern_has_lines(&search->pattern, first - base, last - base);
}

static void add_entry(struct search *search, struct dwarf_function *function)
{
    if (is_later_part(symbol_of(search->binary, function)) || is_inlined_later_part(function) ||
        (search->pattern.lines && !spans_lines(search, function)))
        return;
    /* An inlined function can start where its host does. Functions that the linker merged are one. */
    if (function->host || g_hash_table_add(search->taken, GSIZE_TO_POINTER(function->address)))
        g_ptr_array_add(search->points, new_point(search->binary, function, dwarf_function_start(function)));
}

static struct dwarf_function *function_starting_at(struct binary *binary, uint64_t address)
{
    struct dwarf_function *function = binary_function_at(binary, address);
    function = function ? dwarf_function_outermost(function) : NULL;
    return function && function->address == address ? function : NULL;
}

const struct source_point *source_point_described(const struct source_point *point)
{
    if (!point || !point->awaits_dwarf)
        return point;
    struct source_point *described = arena_copy(point->binary->arena, point, sizeof *point);
    const struct elf_symbol *symbol = binary_symbol_at(point->binary, point->address);
    described->function = symbol ? function_starting_at(point->binary, symbol->address) : NULL;
    described->awaits_dwarf = false;
    return described;
}

/* What DWARF does not describe, or knows by another name: malloc is __libc_malloc there. */
static void add_symbols(struct search *search)
{
    struct binary *binary = search->binary;
    const GArray *symbols = binary_symbols(binary);
    bool is_exported = search->selection == SELECT_EXPORTED;
    for (guint i = 0; i < symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(symbols, struct elf_symbol, i);
        if (symbol->type == STT_OBJECT || (is_exported && symbol->binding == STB_LOCAL))
            continue;
        const char *name = plain_name(binary->arena, symbol->name);
        if (is_later_part(symbol->name) ||
            !(source_pattern_has_function(&search->pattern, NULL, name) ||
              g_str_equal(search->pattern.function, symbol->name)) ||
            !binary_has_code_at(binary, symbol->address) ||
            !g_hash_table_add(search->taken, GSIZE_TO_POINTER(symbol->address)))
            continue;
        bool is_plain = symbol->type == STT_FUNC;
        struct source_point *point = new_point(
            binary, is_plain && !is_exported ? function_starting_at(binary, symbol->address) : NULL, symbol->address);
        point->awaits_dwarf = is_plain && is_exported;
        point->name = shown_name(binary->arena, name, name);
        point->is_entry = true;
        point->is_indirect = symbol->type == STT_GNU_IFUNC;
        g_ptr_array_add(search->points, point);
    }
}

bool source_find_functions(struct binary *binary, const char *pattern, enum source_selection selection,
                           GPtrArray *points, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    struct search search = {.binary = binary, .selection = selection, .points = points, .taken = taken};
    if (!visit_functions(&search, pattern, add_entry, error))
        return false;
    if (search.pattern.file || selection == SELECT_INLINED)
        return needs_dwarf(binary, search.pattern.file ? "source file names" : "inlined functions", error);
    add_symbols(&search);
    return true;
}

static void add_labels_under(struct search *search, struct dwarf_function *function, Dwarf_Die *scope, unsigned depth)
{
    FOR_EACH_CHILD (child, scope) {
        Dwarf_Addr address;
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_ENTRY_DEPTH)
            add_labels_under(search, function, &child, depth + 1);
        const char *label = dwarf_tag(&child) == DW_TAG_label ? dwarf_diename(&child) : NULL;
        if (label && pattern_matches(search->label, label) && dwarf_lowpc(&child, &address) == 0 &&
            binary_has_code_at(search->binary, address)) {
            struct source_point *point = new_point(search->binary, function, address);
            point->label = label;
            point->line = (int)entry_number(&child, DW_AT_decl_line, point->line);
            g_ptr_array_add(search->points, point);
        }
    }
}

static void add_labels(struct search *search, struct dwarf_function *function)
{
    add_labels_under(search, function, &function->entry, 0);
}

bool source_find_labels(struct binary *binary, const char *pattern, const char *label, GPtrArray *points,
                        GError **error)
{
    struct search search = {.binary = binary, .selection = SELECT_BOTH, .label = label, .points = points};
    return needs_dwarf(binary, "labels", error) && visit_functions(&search, pattern, add_labels, error);
}

static void add_statements(struct search *search, struct dwarf_function *function)
{
    if (!search->pattern.lines) {
        add_entry(search, function);
        return;
    }
    g_autoptr(GArray) statements = dwarf_function_statements(function);
    int64_t base = line_base(search, function);
    int previous = dwarf_function_line(function) - 1;
    for (guint i = 0; i < statements->len; i++) {
        const struct dwarf_statement *statement = &g_array_index(statements, struct dwarf_statement, i);
        int64_t line = statement->line - base;
        bool is_next = source_pattern_has_lines(&search->pattern, previous + 1 - base, line);
        if (search->nearest ? is_next : source_pattern_has_lines(&search->pattern, line, line)) {
            struct source_point *point = new_point(search->binary, function, statement->address);
            point->line = statement->line;
            g_ptr_array_add(search->points, point);
        } else if (is_next) {
            search->line_before = i ? previous : 0;
            search->line_after = statement->line;
        }
        previous = statement->line;
    }
}

bool source_find_statements(struct binary *binary, const char *pattern, bool nearest, GPtrArray *points, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    struct search search = {
        .binary = binary, .selection = SELECT_BOTH, .nearest = nearest, .points = points, .taken = taken};
    guint before = points->len;
    if (!needs_dwarf(binary, "statements", error) || !visit_functions(&search, pattern, add_statements, error))
        return false;
    if (points->len > before || !search.line_after)
        return true;
    if (search.line_before)
        return fail(error, "there is no code for \"%s\"; try line %d or %d, or add .nearest", pattern,
                    search.line_before, search.line_after);
    return fail(error, "there is no code for \"%s\"; try line %d, or add .nearest", pattern, search.line_after);
}

struct source_point *source_point_at(struct binary *binary, uint64_t address)
{
    struct dwarf_function *function = binary_function_at(binary, address);
    const struct elf_symbol *symbol = binary_symbol_at(binary, address);
    if (!function && !symbol)
        return NULL;
    struct source_point *point = new_point(binary, function, address);
    if (function) {
        dwarf_lineno(dwarf_getsrc_die(&function->unit->entry, address), &point->line);
    } else {
        point->name = shown_name(binary->arena, symbol->name, symbol->name);
        point->is_entry = symbol->address == address;
    }
    return point;
}

const char *source_point_spell(const struct source_point *point)
{
    if (!point->file)
        return point->name;
    return arena_printf(point->binary->arena, "%s@%s:%d", point->name, point->file, point->line);
}
