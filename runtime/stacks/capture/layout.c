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

#define FACT(name) offsetof(struct facts, name)
/* Linux 6.6 and 6.7 renamed an inode's times, and 6.11 split them. */
#define TIME_PATHS(time, unit) "inode.i_" time "_" unit, "inode.i_" time ".tv_" unit, "inode.__i_" time ".tv_" unit

struct member {
    size_t to, from;
    const char *paths[3]; /* the names that it has had */
    enum peek_list list;
};

static const struct member members[] = {
    {FACT(root), FACT(mm), {"mm_struct.mm_mt.ma_root"}, PEEK_ROOT},

    {FACT(flags), FACT(vma), {"vm_area_struct.vm_flags"}, PEEK_MAPPING},
    {FACT(vma_mm), FACT(vma), {"vm_area_struct.vm_mm"}, PEEK_MAPPING},
    {FACT(found.region.start), FACT(vma), {"vm_area_struct.vm_start"}, PEEK_MAPPING},
    {FACT(found.region.end), FACT(vma), {"vm_area_struct.vm_end"}, PEEK_MAPPING},

    {FACT(page_offset), FACT(vma), {"vm_area_struct.vm_pgoff"}, PEEK_FILE},
    {FACT(vma_file), FACT(vma), {"vm_area_struct.vm_file"}, PEEK_FILE},
    {FACT(dentry), FACT(vma_file), {"file.f_path.dentry"}, PEEK_FILE},
    {FACT(name), FACT(dentry), {"dentry.d_name.name"}, PEEK_FILE},
    {FACT(inode), FACT(vma_file), {"file.f_inode"}, PEEK_FILE},
    {FACT(super_block), FACT(inode), {"inode.i_sb"}, PEEK_FILE},
    {FACT(file.identity.device), FACT(super_block), {"super_block.s_dev"}, PEEK_FILE},
    {FACT(file.identity.inode), FACT(inode), {"inode.i_ino"}, PEEK_FILE},
    {FACT(file.identity.generation), FACT(inode), {"inode.i_generation"}, PEEK_FILE},
    {FACT(file.identity.size), FACT(inode), {"inode.i_size"}, PEEK_FILE},
    {FACT(file.identity.modified), FACT(inode), {TIME_PATHS("mtime", "sec")}, PEEK_FILE},
    {FACT(file.identity.modified_ns), FACT(inode), {TIME_PATHS("mtime", "nsec")}, PEEK_FILE},
    {FACT(file.identity.changed), FACT(inode), {TIME_PATHS("ctime", "sec")}, PEEK_FILE},
    {FACT(file.identity.changed_ns), FACT(inode), {TIME_PATHS("ctime", "nsec")}, PEEK_FILE},

    {FACT(vdso), FACT(mm), {"mm_struct.context.vdso"}, PEEK_VDSO},
    {FACT(vdso_image), FACT(mm), {"mm_struct.context.vdso_image"}, PEEK_VDSO},
    {FACT(file.identity.inode), FACT(vdso_image), {"vdso_image.data"}, PEEK_VDSO},
    {FACT(file.identity.size), FACT(vdso_image), {"vdso_image.size"}, PEEK_VDSO},

    {FACT(leader), FACT(task), {"task_struct.group_leader"}, PEEK_TASK},
    {FACT(thread_pointer), FACT(task), {"task_struct.thread.fsbase"}, PEEK_TASK},
    {FACT(started), FACT(leader), {"task_struct.start_time"}, PEEK_TASK},

    {FACT(probes), FACT(task), {"task_struct.utask"}, PEEK_PROBES},
    {FACT(probe_active), FACT(probes), {"uprobe_task.active_uprobe"}, PEEK_PROBES},
    {FACT(probe_address), FACT(probes), {"uprobe_task.vaddr"}, PEEK_PROBES},
    {FACT(probe_slot), FACT(probes), {"uprobe_task.xol_vaddr"}, PEEK_PROBES},
    {FACT(next_return), FACT(probes), {"uprobe_task.return_instances"}, PEEK_PROBES},

    {FACT(probed.at), FACT(next_return), {"return_instance.stack"}, PEEK_RETURN},
    {FACT(probed.address), FACT(next_return), {"return_instance.orig_ret_vaddr"}, PEEK_RETURN},
    {FACT(next_return), FACT(next_return), {"return_instance.next"}, PEEK_RETURN},
};

static bool fill_peek(const struct btf_types *types, const struct member *member, struct peek *peek, GError **error)
{
    struct btf_field field = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(member->paths) && member->paths[i] && !field.found; i++)
        field = btf_field(types, member->paths[i]);
    if (!field.size || field.size > sizeof peek->mask)
        return fail(error, "user stacks need %s, which this kernel does not have", member->paths[0]);
    *peek = (struct peek){UINT64_MAX >> (64 - 8 * field.size), field.offset, member->from, member->to};
    /* The kernel keeps a flag above the nanoseconds. */
    if (member->to == FACT(file.identity.changed_ns))
        peek->mask = (1U << 30) - 1;
    return true;
}

static bool fill_peeks(const struct btf_types *types, struct peek *peeks, GError **error)
{
    bool has_uprobes = btf_field(types, "task_struct.utask").found;
    for (size_t i = 0, next = 0; i < G_N_ELEMENTS(members); i++, next++) {
        if (i && members[i].list != members[i - 1].list) {
            g_assert(next < members[i].list);
            next = members[i].list;
        }
        if ((has_uprobes || members[i].list < PEEK_PROBES) && !fill_peek(types, &members[i], &peeks[next], error))
            return false;
    }
    return true;
}

bool layout_read(struct stack_settings *settings, GError **error)
{
    uint32_t lock_sequence;
    const struct btf_offset_request requests[] = {
        {"task_struct.mm", &settings->task_mm, false},
        {"mm_struct.context.ctx_id", &settings->mm_id, false},
        {"mm_struct.context.tlb_gen", &settings->mm_version, false},
        {"mm_struct.mm_lock_seq", &lock_sequence, true},
        {"mm_struct.start_code", &settings->mm_start_code, false},
        {"mm_struct.start_stack", &settings->mm_start_stack, false},
    };
    const struct btf_types *types = btf_kernel(error);
    if (!types || !check_maple_tree(types, error) || !btf_kernel_offsets(requests, G_N_ELEMENTS(requests), error))
        return false;
    /* Before Linux 6.4, the count of TLB flushes must do: code that has run cannot be unmapped without one. */
    if (lock_sequence != BTF_ABSENT)
        settings->mm_version = lock_sequence;
    return fill_peeks(types, settings->peeks, error);
}
