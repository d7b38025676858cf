#include "lib/kallsyms.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>

struct table {
    char *modules; /* those that were loaded */
    char *text;
    struct kernel_symbol *symbols;
    size_t count;
    const struct table *older; /* whose symbols may still be in use */
};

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

static void read_symbols(struct table *table)
{
    if (!g_file_get_contents("/proc/kallsyms", &table->text, NULL, NULL))
        return;
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct kernel_symbol));
    struct kernel_symbol symbol;
    for (char *rest = table->text; rest;)
        if (parse_line(strsep(&rest, "\n"), &symbol))
            g_array_append_val(symbols, symbol);
    g_array_sort_with_data(symbols, compare_addresses, NULL); /* keeps the order of one address's names */
    table->count = symbols->len;
    table->symbols = (struct kernel_symbol *)g_array_free(symbols, FALSE);
}

uint64_t kernel_module_instance(const char *name)
{
    g_autofree char *path = g_build_filename("/sys/module", name, "initstate", NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0; /* sysfs uses no inode number twice */
}

static char *describe_modules(void)
{
    g_autofree char *lines = NULL;
    g_file_get_contents("/proc/modules", &lines, NULL, NULL);
    GString *instances = g_string_new(NULL);
    for (char *rest = lines; rest && *rest; strsep(&rest, "\n"))
        g_string_append_printf(instances, "%" G_GUINT64_FORMAT " ", kernel_module_instance(strsep(&rest, " ")));
    return g_string_free(instances, FALSE);
}

const struct kernel_symbol *kallsyms_all(size_t *count)
{
    static GMutex mutex;
    static struct table *latest;
    g_autofree char *modules = describe_modules();
    g_mutex_lock(&mutex);
    if (!latest || strcmp(latest->modules, modules) != 0) {
        latest = g_memdup2(&(struct table){.modules = g_steal_pointer(&modules), .older = latest}, sizeof *latest);
        read_symbols(latest);
    }
    const struct table *table = latest;
    g_mutex_unlock(&mutex);
    *count = table->count;
    return table->symbols;
}

const struct kernel_symbol *kallsyms_at(const struct kernel_symbol *symbols, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && symbols[low].address == address ? &symbols[low] : NULL;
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

bool kallsyms_check(GError **error)
{
    size_t count;
    kallsyms_all(&count);
    return count ||
           fail(error, "the kernel hides its symbols' addresses: run as root, with kernel.kptr_restrict below 2");
}

const struct kernel_symbol *kallsyms_require(const char *name, GError **error)
{
    const struct kernel_symbol *symbol = kallsyms_find(name);
    if (!symbol && kallsyms_check(error))
        fail(error, "the kernel shows no symbol '%s'%s", name,
             kallsyms_find("init_task") ? "" : ": it was built without CONFIG_KALLSYMS_ALL, so it shows no variables");
    return symbol;
}
