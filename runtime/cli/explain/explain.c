#include "runtime/cli/explain/explain.h"

#include "lang/bpf/emit.h"
#include "lang/ir/print.h"
#include "runtime/cli/explain/listing.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>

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

static void explain_hand_offs(const struct ir_function *function)
{
    FOR_EACH (const struct ir_block *, block, function->blocks)
        FOR_EACH (const struct ir_instruction *, instruction, block->instructions)
            if (instruction->opcode == IR_HAND_OFF)
                printf("    from line %u, column %u, the rest is handed off to user space\n",
                       instruction->location.line, instruction->location.column);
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
        explain_hand_offs(handler->function);
    }
}

static void explain_globals(const struct ir_program *program, const struct layout *layout)
{
    if (program->globals->len)
        puts("\nGlobals");
    FOR_EACH (const struct ir_global *, global, program->globals) {
        g_autoptr(GString) declaration = g_string_new(NULL);
        ir_print_global(global, declaration);
        printf("  %s; %s", declaration->str, ir_describe_class(global));
        if (global->class == CLASS_KERNEL && global->key_count)
            printf(", with room for %u elements", layout->globals[global->index].capacity);
        putchar('\n');
    }
}

static void explain_map(const char *descriptor)
{
    g_autofree char *link = g_build_filename("/proc/self/fd", descriptor, NULL), *kind = g_file_read_link(link, NULL);
    struct bpf_map_info map = {0};
    uint32_t size = sizeof map;
    if (g_strcmp0(kind, "anon_inode:bpf-map") == 0 &&
        !bpf_obj_get_info_by_fd((int)strtol(descriptor, NULL, 10), &map, &size))
        printf("  %-16s %-14s %10u %10u %12u\n", map.name, libbpf_bpf_map_type_str(map.type), map.max_entries,
               map.key_size, map.value_size);
}

/* The kernel is asked, so the list holds whatever the runtime and the unwinder made too. */
static void explain_maps(const struct session_plan *plan)
{
    g_autoptr(GError) error = NULL;
    struct session session;
    session_init(&session, plan);
    puts("\nMaps");
    if (session_load(&session, &error)) {
        printf("  %-16s %-14s %10s %10s %12s\n", "name", "type", "entries", "key bytes", "value bytes");
        g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
        for (const char *name; descriptors && (name = g_dir_read_name(descriptors));)
            explain_map(name);
    } else {
        printf("  not known: %s\n", error->message);
    }
    session_deinit(&session);
}

static void explain_instructions(const struct ir_program *program, struct layout *layout)
{
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        if (!hook_is_kernel(handler->hook))
            continue;
        struct code *code = emit_handler(layout, handler, true);
        printf("\nBPF for %s, without the runtime's functions\n", ir_site_text(handler, 0, SITE_NAME));
        listing_print(program, code);
        code_destroy(code);
    }
}

bool explain(const struct session_plan *plan, GError **error)
{
    int cpus = libbpf_num_possible_cpus();
    struct layout *layout = layout_create(plan->program, cpus > 0 ? cpus : 1, error);
    if (!layout)
        return false;
    explain_probes(plan->program, plan->probes);
    explain_globals(plan->program, layout);
    if (kernel_is_needed(plan->program))
        explain_maps(plan);
    explain_instructions(plan->program, layout);
    layout_destroy(layout);
    return true;
}
