#include "runtime/cli/explain.h"

#include "lang/ir/print.h"

enum {
    MOST_SITES_SHOWN = 10,
};

static void explain_sites(const struct ir_handler *handler, struct probes *probes, GString *out)
{
    for (guint i = 0; i < MIN(handler->sites->len, MOST_SITES_SHOWN); i++) {
        const char *name = ir_site_text(handler, i, SITE_NAME), *point = ir_site_text(handler, i, SITE_POINT);
        g_string_append_printf(out, "    %s", name);
        if (!g_str_equal(name, point))
            g_string_append_printf(out, " = %s", point);
        if (hook_is_kernel(handler->hook))
            g_string_append_printf(out, ", by %s", probes_mechanism(probes, handler->sites->pdata[i]));
        g_string_append_c(out, '\n');
    }
    if (handler->sites->len > MOST_SITES_SHOWN)
        g_string_append_printf(out, "    and %u more, which -l lists\n", handler->sites->len - MOST_SITES_SHOWN);
}

static void explain_hand_offs(const struct ir_function *function, GString *out)
{
    FOR_EACH (const struct ir_block *, block, function->blocks)
        FOR_EACH (const struct ir_instruction *, instruction, block->instructions)
            if (instruction->opcode == IR_HAND_OFF)
                g_string_append_printf(out, "    from line %u, column %u, the rest is handed off to user space\n",
                                       instruction->location.line, instruction->location.column);
}

static void explain_locals(const struct ir_function *function, GString *out)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < function->registers->len; i++) {
        const struct ir_register *local = &g_array_index(function->registers, struct ir_register, i);
        if (local->name && local->name[0] != '_' && g_hash_table_add(shown, (char *)local->name))
            g_string_append_printf(out, "%s %s:%s", g_hash_table_size(shown) > 1 ? "," : "    variables", local->name,
                                   ir_type_name(local->type));
    }
    g_string_append(out, g_hash_table_size(shown) ? "\n" : "");
}

void explain_program(const struct ir_program *program, struct probes *probes, GString *out)
{
    g_string_append(out, "Probes\n");
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        const struct source *source = handler->location.source;
        g_string_append_printf(out, "  %s:%u runs in %s\n", source ? source->name : "<generated>",
                               handler->location.line, hook_is_kernel(handler->hook) ? "the kernel" : "user space");
        explain_sites(handler, probes, out);
        explain_locals(handler->function, out);
        explain_hand_offs(handler->function, out);
    }
    g_string_append(out, program->globals->len ? "\nGlobals\n" : "");
    FOR_EACH (const struct ir_global *, global, program->globals) {
        g_string_append(out, "  ");
        ir_print_global(global, out);
        g_string_append_printf(out, "; %s\n", ir_describe_class(global));
    }
}
