#include "runtime/cli/explain.h"

#include "lang/ir/print.h"

enum {
    MOST_SITES_SHOWN = 10,
};

static void explain_sites(const struct ir_handler *handler, struct probes *probes)
{
    for (guint i = 0; i < MIN(handler->sites->len, MOST_SITES_SHOWN); i++) {
        const char *name = ir_site_text(handler, i, SITE_NAME), *point = ir_site_text(handler, i, SITE_POINT);
        printf("    %s", name);
        if (!g_str_equal(name, point))
            printf(" = %s", point);
        if (hook_is_kernel(handler->hook))
            printf(", by %s", probes_mechanism(probes, handler->sites->pdata[i]));
        putchar('\n');
    }
    if (handler->sites->len > MOST_SITES_SHOWN)
        printf("    and %u more, which -l lists\n", handler->sites->len - MOST_SITES_SHOWN);
}

static void explain_locals(const struct ir_function *function)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < function->registers->len; i++) {
        const struct ir_register *local = &g_array_index(function->registers, struct ir_register, i);
        if (local->name && local->name[0] != '_' && g_hash_table_add(shown, (char *)local->name))
            printf("%s %s:%s", g_hash_table_size(shown) > 1 ? "," : "    variables", local->name,
                   ir_type_name(local->type));
    }
    if (g_hash_table_size(shown))
        putchar('\n');
}

static void explain_probes(const struct ir_program *program, struct probes *probes)
{
    puts("Probes");
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        printf("  %s:%u runs in %s\n", handler->location.source->name, handler->location.line,
               hook_is_kernel(handler->hook) ? "the kernel" : "user space");
        explain_sites(handler, probes);
        explain_locals(handler->function);
    }
}

static void explain_globals(const struct ir_program *program)
{
    if (program->globals->len)
        puts("\nGlobals");
    FOR_EACH (const struct ir_global *, global, program->globals) {
        g_autoptr(GString) declaration = g_string_new(NULL);
        ir_print_global(global, declaration);
        printf("  %s; %s\n", declaration->str, ir_describe_class(global));
    }
}

bool explain(const struct ir_program *program, struct probes *probes, size_t ring_bytes, GError **error)
{
    g_autoptr(GString) kernel_part = g_string_new(NULL);
    if (kernel_is_needed(program) && !kernel_explain(program, ring_bytes, kernel_part, error))
        return false;
    explain_probes(program, probes);
    explain_globals(program);
    fputs(kernel_part->str, stdout);
    return true;
}
