#include "probes/kernel/symbols.h"

#include "lib/list.h"
#include "probes/point.h"

struct range {
    uint64_t start, end;
};

static struct range range_between(const char *first, const char *last)
{
    const struct kernel_symbol *start = kallsyms_find(first), *end = kallsyms_find(last);
    return start && end ? (struct range){start->address, end->address} : (struct range){0, 0};
}

static bool is_within(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

const char *kernel_modules_pattern(struct arena *arena, const char *text, GError **error)
{
    char *pattern = arena_strdup(arena, text);
    if (!strchr(pattern, '['))
        g_strdelimit(pattern, "-", '_');
    if (pattern_is_wild(pattern) || kernel_module_instance(pattern))
        return pattern;
    fail(error, "the module '%s' is not loaded; load it first, with modprobe, or write 'kernel' if it is built in",
         pattern);
    return NULL;
}

bool kernel_symbol_owns_name(const struct kernel_symbol *symbol)
{
    size_t count;
    const struct kernel_symbol *symbols = kallsyms_all(&count);
    for (const struct kernel_symbol *other = symbols; other < symbols + count; other++)
        if (other->address != symbol->address && (symbol->module || !other->module) &&
            strcmp(other->name, symbol->name) == 0)
            return false;
    return true;
}

static bool is_in_modules(const struct kernel_symbol *symbol, const char *modules)
{
    if (!symbol->module || !modules)
        return !symbol->module && !modules;
    return strcmp(symbol->module, "bpf") != 0 && !g_str_has_prefix(symbol->module, "__builtin") &&
           pattern_matches(modules, symbol->module);
}

/* Padding before a function, or a piece of one that is reached from its start. */
static bool is_fragment(const char *name)
{
    return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") || strstr(name, ".cold") ||
           strstr(name, ".part.");
}

static void mark_shared(GPtrArray *functions)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (struct kernel_function *, function, functions) {
        char *key = g_strconcat(function->symbol->name, " ", function->symbol->module, NULL);
        struct kernel_function *other = g_hash_table_lookup(seen, key);
        if (other)
            other->is_shared = function->is_shared = true;
        g_hash_table_replace(seen, key, function);
    }
}

bool kernel_functions_find(struct arena *arena, const char *modules, const char *pattern, GPtrArray *functions,
                           GError **error)
{
    if (!kallsyms_check(error))
        return false;
    size_t count;
    const struct kernel_symbol *symbols = kallsyms_all(&count);
    struct range freed = range_between("_sinittext", "_einittext");
    bool names_symbol = strchr(pattern, '.') != NULL;
    size_t plain = pattern_plain_length(pattern);
    uint64_t previous = 0;
    for (const struct kernel_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        if (!kernel_symbol_is_code(symbol) || strncmp(symbol->name, pattern, plain) != 0 ||
            !is_in_modules(symbol, modules) || is_within(freed, symbol->address) || symbol->address == previous ||
            (!names_symbol && is_fragment(symbol->name)))
            continue;
        g_autofree char *name = g_strndup(symbol->name, strcspn(symbol->name, names_symbol ? "" : "."));
        if (!pattern_matches(pattern, name))
            continue;
        const char *suffix = strchr(symbol->name, '.');
        struct kernel_function function = {symbol, arena_strdup(arena, name),
                                           suffix && !g_str_has_prefix(suffix, ".llvm."), false};
        g_ptr_array_add(functions, arena_copy(arena, &function, sizeof function));
        previous = symbol->address; /* its other names would count each call again */
    }
    mark_shared(functions);
    return true;
}
