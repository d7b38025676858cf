#include "lib/kallsyms.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static struct {
    char *text;
    struct kernel_symbol *symbols;
    size_t count;
} table;

static int compare_addresses(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    uint64_t a = ((const struct kernel_symbol *)left)->address, b = ((const struct kernel_symbol *)right)->address;
    return (a > b) - (a < b);
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
    char *rest;
    *symbol = (struct kernel_symbol){.address = strtoull(line, &rest, 16)};
    if (!symbol->address || strnlen(rest, 4) < 4)
        return false;
    symbol->type = rest[1];
    rest += 3;
    symbol->name = strsep(&rest, "\t");
    if (rest && *rest++ == '[')
        symbol->module = strsep(&rest, "]");
    return true;
}

static void measure_symbols(void)
{
    for (size_t i = table.count; i-- > 1;) {
        struct kernel_symbol *symbol = &table.symbols[i - 1], *next = &table.symbols[i];
        uint64_t gap = next->address - symbol->address;
        if (!gap)
            symbol->size = next->size;
        else if (gap <= UINT32_MAX && !g_strcmp0(symbol->module, next->module) && g_strcmp0(symbol->module, "bpf"))
            symbol->size = (uint32_t)gap;
    }
}

static void *load(void *unused G_GNUC_UNUSED)
{
    if (!g_file_get_contents("/proc/kallsyms", &table.text, NULL, NULL))
        return NULL;
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct kernel_symbol));
    struct kernel_symbol symbol;
    for (char *rest = table.text; rest;)
        if (parse_line(strsep(&rest, "\n"), &symbol))
            g_array_append_val(symbols, symbol);
    g_array_sort_with_data(symbols, compare_addresses, NULL);
    table.count = symbols->len;
    table.symbols = (struct kernel_symbol *)g_array_free(symbols, FALSE);
    measure_symbols();
    return NULL;
}

const struct kernel_symbol *kallsyms_all(size_t *count)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, load, NULL);
    *count = table.count;
    return table.symbols;
}

const struct kernel_symbol *kallsyms_at(uint64_t address)
{
    size_t low = 0, high;
    const struct kernel_symbol *symbols = kallsyms_all(&high);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - symbols[low - 1].address < MAX(symbols[low - 1].size, 1) ? &symbols[low - 1] : NULL;
}

const struct kernel_symbol *kallsyms_find(const char *name)
{
    size_t count;
    const struct kernel_symbol *symbols = kallsyms_all(&count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(symbols[i].name, name))
            return &symbols[i];
    return NULL;
}
