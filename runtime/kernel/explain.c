/* The kernel's part of --explain. */
#include "lang/bpf/emit.h"
#include "lang/bpf/listing.h"
#include "lang/ir/query.h"
#include "runtime/kernel/kernel.h"
#include "runtime/kernel/needs.h"

static void explain_map(GString *out, const char *name, uint64_t bytes, const char *purpose)
{
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_string_append_printf(out, "  %-16s %10s  %s\n", name, size, purpose);
}

static void explain_maps(const struct layout *layout, size_t ring_bytes, GString *out)
{
    struct needs needs = find_needs(layout, ring_bytes);
    g_string_append(out, "\nMaps\n");
    explain_map(out, "memory", layout_memory_size(layout), "scalars, constants, and each hit's variables");
    explain_map(out, "ring", needs.ring_size, "prints, hand-offs and errors, on their way to user space");
    if (needs.table_size)
        explain_map(out, "tables", (uint64_t)needs.table_size * 2 * layout->slot_count / SLOTS_PER_CPU,
                    "additions; two for each CPU");
    FOR_EACH (struct ir_global *, global, layout->program->globals) {
        uint64_t bytes = layout_array_memory(layout, global);
        if (!bytes)
            continue;
        g_autofree char *purpose =
            g_strdup_printf("an array of at most %u elements", layout->globals[global->index].capacity);
        explain_map(out, global->name, bytes, purpose);
    }
    if (layout->program->kernel_flags & USES_STACKS)
        g_string_append(out, "  and the unwinder's, which grow with the files and stacks that it sees\n");
}

static void explain_handler(struct layout *layout, const struct ir_handler *handler, GString *out)
{
    struct code *code = emit_handler(layout, handler, (struct emit_options){0});
    g_string_append_printf(out, "\nBPF for %s%s: %u instructions\n", ir_site_text(handler, 0, SITE_POINT),
                           handler->sites->len > 1 ? " and others" : "", code->instructions->len);
    FOR_EACH_INSTRUCTION (instruction, handler->function)
        if (instruction->opcode == IR_HAND_OFF && instruction->location.source)
            g_string_append_printf(out, "  hands off to user space at %s:%u:%u, with %u values\n",
                                   instruction->location.source->name, instruction->location.line,
                                   instruction->location.column, instruction->operand_count);
    list_code(code, layout->program, out);
    code_destroy(code);
}

bool kernel_explain(const struct ir_program *program, size_t ring_bytes, GString *out, GError **error)
{
    struct layout *layout = layout_for_this_machine(program, error);
    if (!layout)
        return false;
    g_autoptr(GString) handlers = g_string_new(NULL);
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            explain_handler(layout, handler, handlers);
    explain_maps(layout, ring_bytes, out);
    g_string_append_len(out, handlers->str, (gssize)handlers->len);
    layout_destroy(layout);
    return true;
}
