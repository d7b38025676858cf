#include "probes/kernel/fentry.h"

#include "lib/kallsyms.h"

#include <bpf/bpf.h>
#include <unistd.h>

static void close_later(void *descriptor)
{
    close(GPOINTER_TO_INT(descriptor));
}

/* The kernel's own handle on a module's types, or -1. */
static int open_module_types(struct probes *probes, const char *module)
{
    for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
        int types = bpf_btf_get_fd_by_id(id);
        if (types < 0)
            continue;
        char name[64] = "";
        struct bpf_btf_info info = {.name = (uintptr_t)name, .name_len = sizeof name};
        uint32_t size = sizeof info;
        if (bpf_obj_get_info_by_fd(types, &info, &size) == 0 && info.kernel_btf && strcmp(name, module) == 0) {
            arena_own(probes->arena, GINT_TO_POINTER(types), close_later);
            return types;
        }
        close(types);
    }
    return -1;
}

bool fentry_accepts(struct probes *probes, const char *module, uint32_t id, bool is_return, struct program_kind *kind)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    *kind = (struct program_kind){BPF_PROG_TYPE_TRACING, is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY, id,
                                  module ? open_module_types(probes, module) : 0};
    if (kind->attach_btf_descriptor < 0)
        return false;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = kind->attach_type, .attach_btf_id = id,
                .attach_btf_obj_fd = (uint32_t)kind->attach_btf_descriptor);
    int program = bpf_prog_load(kind->type, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &options);
    if (program >= 0)
        close(program);
    return program >= 0;
}

/* Without ftrace a program would load, but not attach; and a kernel that has ftrace can still refuse to load one. */
bool fentry_is_supported(struct probes *probes)
{
    const struct btf_types *btf = kallsyms_find("register_ftrace_direct") ? btf_kernel(NULL) : NULL;
    struct program_kind kind;
    return btf && fentry_accepts(probes, NULL, btf_find(btf, BTF_KIND_FUNC, "vfs_read"), false, &kind);
}

bool fentry_attach(struct probes *probes, int program)
{
    int link = bpf_raw_tracepoint_open(NULL, program);
    if (link < 0)
        return false;
    probes_hold(probes, link);
    g_array_append_val(probes->function_links, link);
    return true;
}
