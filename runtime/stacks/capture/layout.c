#include "runtime/stacks/capture/layout.h"

#include "lib/btf.h"
#include "runtime/bpf/registers_x86.h"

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

/* The unwinder has these built in. */
static bool check_registers(const struct btf_types *types, GError **error)
{
    if (is_at(types, "pt_regs.bp", SAVED_BP * 8, 8) && is_at(types, "pt_regs.ax", SAVED_AX * 8, 8) &&
        is_at(types, "pt_regs.cx", SAVED_CX * 8, 8) && is_at(types, "pt_regs.orig_ax", SAVED_CALL * 8, 8) &&
        is_at(types, "pt_regs.ip", SAVED_IP * 8, 8) && is_at(types, "pt_regs.sp", SAVED_SP * 8, 8))
        return true;
    return fail(error, "user stacks need the registers of x86-64, and this kernel's pt_regs differs");
}

/* By the first of its names that the kernel has. Its size is 0 unless it is a number of at least `least` bytes. */
static struct btf_field find_member(const struct btf_types *types, const char *const *paths, uint32_t least,
                                    GError **error)
{
    for (const char *const *path = paths; *path; path++) {
        struct btf_field field = btf_field(types, *path);
        if (!field.found)
            continue;
        if (!field.bit_size && field.size >= least && field.size <= sizeof(uint64_t))
            return field;
        fail(error, "user stacks need %s, which has another type in this kernel", *path);
        return (struct btf_field){0};
    }
    fail(error, "user stacks need %s, which this kernel does not have", *paths);
    return (struct btf_field){0};
}

#define FACT(name) offsetof(struct facts, name)
/* Linux 6.6 and 6.7 renamed an inode's times, and 6.11 split them. */
#define TIME_PATHS(time, unit) "inode.i_" time "_" unit, "inode.i_" time ".tv_" unit, "inode.__i_" time ".tv_" unit
/* Real-time kernels have other locks. */
#define OWNER_PATHS(lock) lock ".owner", lock ".rwbase.rtmutex.owner"

struct member {
    size_t to, from;
    const char *paths[4]; /* the names that it has had, then NULL */
    enum peek_list list;
};

static const struct member members[] = {
    {FACT(root), FACT(mm), {"mm_struct.mm_mt.ma_root"}, PEEK_ROOT},

    {FACT(vma_file), FACT(vma), {"vm_area_struct.vm_file"}, PEEK_MAPPING},
    {FACT(file_pages), FACT(vma_file), {"file.f_mapping"}, PEEK_MAPPING},
    {FACT(file_locker), FACT(file_pages), {OWNER_PATHS("address_space.i_mmap_rwsem")}, PEEK_MAPPING},
    {FACT(mm_locker), FACT(mm), {OWNER_PATHS("mm_struct.mmap_lock")}, PEEK_MAPPING},
    {FACT(flags), FACT(vma), {"vm_area_struct.vm_flags"}, PEEK_MAPPING},
    {FACT(vma_mm), FACT(vma), {"vm_area_struct.vm_mm"}, PEEK_MAPPING},
    {FACT(found.region.start), FACT(vma), {"vm_area_struct.vm_start"}, PEEK_MAPPING},
    {FACT(found.region.end), FACT(vma), {"vm_area_struct.vm_end"}, PEEK_MAPPING},
    {FACT(page_offset), FACT(vma), {"vm_area_struct.vm_pgoff"}, PEEK_MAPPING},

    {FACT(dentry), FACT(vma_file), {"file.f_path.dentry"}, PEEK_FILE},
    {FACT(name), FACT(dentry), {"dentry.d_name.name"}, PEEK_FILE},
    {FACT(file.inode), FACT(vma_file), {"file.f_inode"}, PEEK_FILE},
    {FACT(mode), FACT(file.inode), {"inode.i_mode"}, PEEK_FILE},
    {FACT(super_block), FACT(file.inode), {"inode.i_sb"}, PEEK_FILE},
    {FACT(file.identity.device), FACT(super_block), {"super_block.s_dev"}, PEEK_FILE},
    {FACT(file.identity.inode), FACT(file.inode), {"inode.i_ino"}, PEEK_FILE},
    {FACT(file.identity.generation), FACT(file.inode), {"inode.i_generation"}, PEEK_FILE},
    {FACT(file.identity.size), FACT(file.inode), {"inode.i_size"}, PEEK_FILE},
    {FACT(file.identity.modified), FACT(file.inode), {TIME_PATHS("mtime", "sec")}, PEEK_FILE},
    {FACT(file.identity.modified_ns), FACT(file.inode), {TIME_PATHS("mtime", "nsec")}, PEEK_FILE},
    {FACT(file.identity.changed), FACT(file.inode), {TIME_PATHS("ctime", "sec")}, PEEK_FILE},
    {FACT(file.identity.changed_ns), FACT(file.inode), {TIME_PATHS("ctime", "nsec")}, PEEK_FILE},

    {FACT(vdso), FACT(mm), {"mm_struct.context.vdso"}, PEEK_VDSO},
    {FACT(vdso_image), FACT(mm), {"mm_struct.context.vdso_image"}, PEEK_VDSO},
    {FACT(file.identity.inode), FACT(vdso_image), {"vdso_image.data"}, PEEK_VDSO},
    {FACT(file.identity.size), FACT(vdso_image), {"vdso_image.size"}, PEEK_VDSO},

    {FACT(leader), FACT(task), {"task_struct.group_leader"}, PEEK_TASK},
    {FACT(thread_pointer), FACT(task), {"task_struct.thread.fsbase"}, PEEK_TASK},
    {FACT(started), FACT(leader), {"task_struct.start_time"}, PEEK_TASK},

    {FACT(probes.record), FACT(task), {"task_struct.utask"}, PEEK_PROBES},
    {FACT(probes.address), FACT(probes.record), {"uprobe_task.vaddr"}, PEEK_PROBES},
    {FACT(probes.slot), FACT(probes.record), {"uprobe_task.xol_vaddr"}, PEEK_PROBES},
    {FACT(next_return), FACT(probes.record), {"uprobe_task.return_instances"}, PEEK_PROBES},

    {FACT(probed.at), FACT(next_return), {"return_instance.stack"}, PEEK_RETURN},
    {FACT(probed.address), FACT(next_return), {"return_instance.orig_ret_vaddr"}, PEEK_RETURN},
    {FACT(next_return), FACT(next_return), {"return_instance.next"}, PEEK_RETURN},
};

static bool fill_peek(const struct btf_types *types, const struct member *member, struct peek *peek, GError **error)
{
    struct btf_field field = find_member(types, member->paths, 1, error);
    if (!field.size)
        return false;
    *peek = (struct peek){UINT64_MAX >> (64 - 8 * field.size), field.offset, member->from, member->to};
    /* The kernel keeps a flag above the nanoseconds. */
    if (member->to == FACT(file.identity.changed_ns))
        peek->mask = (1U << 30) - 1;
    /* And a hint for waiters in a lock's owner. */
    if (member->to == FACT(file_locker) || member->to == FACT(mm_locker))
        peek->mask &= ~2ULL;
    return true;
}

static bool is_needed(const struct btf_types *types, const struct member *member)
{
    if (member->to == FACT(file_pages) || member->to == FACT(file_locker) || member->to == FACT(mm_locker))
        return !btf_field(types, "mm_struct.mm_lock_seq").found; /* it came after the order that is_settled wants */
    return member->list < PEEK_PROBES || btf_field(types, "task_struct.utask").found;
}

static bool fill_peeks(const struct btf_types *types, struct peek *peeks, GError **error)
{
    for (size_t i = 0, next = 0; i < G_N_ELEMENTS(members); i++) {
        if (i && members[i].list != members[i - 1].list) {
            g_assert(next < members[i].list);
            next = members[i].list;
        }
        if (is_needed(types, &members[i]) && !fill_peek(types, &members[i], &peeks[next++], error))
            return false;
    }
    return true;
}

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool find_offset(const struct btf_types *types, const char *const *paths, uint32_t size, uint32_t *offset,
                        GError **error)
{
    struct btf_field field = find_member(types, paths, size, error);
    *offset = field.offset;
    return field.size;
}

bool layout_read(struct stack_settings *settings, GError **error)
{
    /* Before Linux 6.4, the count of TLB flushes must do: code that has run cannot be unmapped without one. */
    const char *const *version =
        PATHS("mm_struct.mm_lock_seq.sequence", "mm_struct.mm_lock_seq", "mm_struct.context.tlb_gen");
    const struct btf_types *types = btf_kernel(error);
    return types && check_maple_tree(types, error) && check_registers(types, error) &&
           find_offset(types, PATHS("task_struct.mm"), 8, &settings->task_mm, error) &&
           find_offset(types, PATHS("mm_struct.context.ctx_id"), 8, &settings->mm_id, error) &&
           find_offset(types, version, 4, &settings->mm_version, error) &&
           find_offset(types, PATHS("mm_struct.start_code"), 8, &settings->mm_start_code, error) &&
           find_offset(types, PATHS("mm_struct.start_stack"), 8, &settings->mm_start_stack, error) &&
           fill_peeks(types, settings->peeks, error);
}

bool layout_of_names(struct name_layout *layout)
{
    const struct btf_types *types = btf_kernel(NULL);
    return find_offset(types, PATHS("inode.i_dentry.first"), 8, &layout->first_link, NULL) &&
           find_offset(types, PATHS("dentry.d_u.d_alias.next", "dentry.d_alias.next"), 8, &layout->link, NULL) &&
           find_offset(types, PATHS("dentry.d_parent"), 8, &layout->parent, NULL) &&
           find_offset(types, PATHS("dentry.d_name.name"), 8, &layout->name, NULL) &&
           find_offset(types, PATHS("dentry.d_name.len"), 4, &layout->length, NULL);
}
