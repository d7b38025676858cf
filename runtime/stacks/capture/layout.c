#include "runtime/stacks/capture/layout.h"

#include "lib/btf.h"

static bool is_at(const struct btf_types *types, const char *path, uint32_t offset, uint32_t size)
{
    struct btf_field field = btf_field(types, path);
    return field.found && field.offset == offset && field.size == size;
}

static bool has_value(const struct btf_types *types, const char *name, int64_t expected)
{
    int64_t value;
    return btf_enum_value(types, "maple_type", name, &value) && value == expected;
}

/* mapping.bpf.c has these built in. */
static bool check_maple_tree(const struct btf_types *types, GError **error)
{
    if (is_at(types, "maple_range_64.pivot", 8, 15 * 8) && is_at(types, "maple_range_64.slot", 16 * 8, 16 * 8) &&
        is_at(types, "maple_arange_64.pivot", 8, 9 * 8) && is_at(types, "maple_arange_64.slot", 10 * 8, 10 * 8) &&
        has_value(types, "maple_leaf_64", 1) && has_value(types, "maple_arange_64", 3))
        return true;
    return fail(error, "user stacks need the tree of mappings that Linux has had since 6.1, and this kernel's differs");
}

/* Linux 6.6 and 6.7 renamed an inode's times, and 6.11 split them. `name` is "mtime" or "ctime". */
static bool find_time(const struct btf_types *types, const char *name, uint32_t *seconds, uint32_t *nanoseconds,
                      GError **error)
{
    static const struct {
        const char *prefix, *separator;
    } forms[] = {{"i_", "_"}, {"i_", ".tv_"}, {"__i_", ".tv_"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *whole = g_strconcat("inode.", forms[i].prefix, name, forms[i].separator, "sec", NULL);
        g_autofree char *part = g_strconcat("inode.", forms[i].prefix, name, forms[i].separator, "nsec", NULL);
        struct btf_field first = btf_field(types, whole), second = btf_field(types, part);
        *seconds = first.offset;
        *nanoseconds = second.offset;
        if (first.found && second.found)
            return true;
    }
    return fail(error, "user stacks need an inode's %s, and this kernel keeps it in an unknown way", name);
}

bool layout_read(struct stack_settings *settings, GError **error)
{
    struct stack_settings *s = settings;
    uint32_t lock_sequence;
    const struct btf_offset_request requests[] = {
        {"task_struct.mm", &s->task_mm, false},
        {"task_struct.group_leader", &s->task_leader, false},
        {"task_struct.start_time", &s->task_start_time, false},
        {"task_struct.utask", &s->task_probes, true},
        {"mm_struct.mm_mt.ma_root", &s->mm_root, false},
        {"mm_struct.context.ctx_id", &s->mm_id, false},
        {"mm_struct.context.tlb_gen", &s->mm_version, false},
        {"mm_struct.mm_lock_seq", &lock_sequence, true},
        {"mm_struct.start_code", &s->mm_start_code, false},
        {"mm_struct.start_stack", &s->mm_start_stack, false},
        {"mm_struct.context.vdso", &s->mm_vdso, false},
        {"mm_struct.context.vdso_image", &s->mm_vdso_image, false},
        {"vm_area_struct.vm_start", &s->vma_start, false},
        {"vm_area_struct.vm_end", &s->vma_end, false},
        {"vm_area_struct.vm_mm", &s->vma_mm, false},
        {"vm_area_struct.vm_flags", &s->vma_flags, false},
        {"vm_area_struct.vm_pgoff", &s->vma_page_offset, false},
        {"vm_area_struct.vm_file", &s->vma_file, false},
        {"file.f_inode", &s->file_inode, false},
        {"file.f_path.dentry", &s->file_dentry, false},
        {"dentry.d_name.name", &s->dentry_name, false},
        {"super_block.s_dev", &s->device_number, false},
        {"vdso_image.data", &s->vdso_data, false},
        {"vdso_image.size", &s->vdso_size, false},
        {"inode.i_sb", &s->inode_device, false},
        {"inode.i_ino", &s->inode_number, false},
        {"inode.i_generation", &s->inode_generation, false},
        {"inode.i_size", &s->inode_size, false},
    };
    const struct btf_offset_request probe_requests[] = {
        {"uprobe_task.return_instances", &s->probes_returns, false},
        {"uprobe_task.active_uprobe", &s->probes_active, false},
        {"uprobe_task.vaddr", &s->probes_address, false},
        {"uprobe_task.xol_vaddr", &s->probes_slot, false},
        {"return_instance.stack", &s->return_stack, false},
        {"return_instance.orig_ret_vaddr", &s->return_address, false},
        {"return_instance.next", &s->return_next, false},
    };
    const struct btf_types *types = btf_kernel(error);
    if (!types || !check_maple_tree(types, error) || !btf_kernel_offsets(requests, G_N_ELEMENTS(requests), error))
        return false;
    if (s->task_probes != BTF_ABSENT && !btf_kernel_offsets(probe_requests, G_N_ELEMENTS(probe_requests), error))
        return false;
    /* Before Linux 6.4, the count of TLB flushes must do: code that has run cannot be unmapped without one. */
    if (lock_sequence != BTF_ABSENT)
        s->mm_version = lock_sequence;
    return find_time(types, "mtime", &s->inode_modified, &s->inode_modified_ns, error) &&
           find_time(types, "ctime", &s->inode_changed, &s->inode_changed_ns, error);
}
