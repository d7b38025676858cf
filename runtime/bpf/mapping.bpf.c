/*
 * From an address to a place, by a walk of the process's maple tree that takes no lock. Nodes and mappings are freed
 * only after a grace period or are read through the fault-safe helper, and what is found is checked against the
 * address. The helpers that the kernel offers for this are 25 times slower, and fail while another thread maps memory.
 */
#include "runtime/bpf/stack.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1 << 16);
    __uint(key_size, sizeof(struct file_identity));
    __uint(value_size, sizeof(__u32));
} stack_files SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct inspection));
} stack_inspection SEC(".maps");

enum {
    MAPLE_LEAF = 1,
    MAPLE_GAP_NODE = 3,
    MAPLE_PIVOTS = 15,
    MAPLE_GAP_PIVOTS = 9,
    MAPLE_NODE_BITS = 255,
    MAPLE_HEIGHT = 8,
    VM_MAYSHARE = 0x80,
    NANOSECOND_BITS = (1 << 30) - 1, /* the kernel keeps a flag above them */
    ATTEMPTS = 3,
};

#define OFFSET(name) stack_settings.name
#define MEMBER(type, structure, name) (*(type *)((char *)(structure) + OFFSET(name)))

/* Starts work on the current process. False if it has no user address space, or exec has not filled it yet. */
VERIFIED_ONCE long mapping_enter(struct walk *walk)
{
    void *mm = MEMBER(void *, bpf_get_current_task_btf(), task_mm);
    if (!walk || !mm || !MEMBER(__u64, mm, mm_start_code))
        return false;
    walk->mm = (__u64)mm;
    walk->space = MEMBER(__u64, mm, mm_id);
    walk->generation = stack_mix(walk->space * STACK_SEED, MEMBER(__u32, mm, mm_version));
    walk->cursor.stack_bottom = MEMBER(__u64, mm, mm_start_stack);
    return true;
}

enum descent {
    DESCENT_GOES_ON,
    DESCENT_DONE,
    DESCENT_FAILED,
};

VERIFIED_ONCE long maple_pick(struct finder *finder, __u64 address, __u64 pivots)
{
    if (!finder)
        return 0;
    for (__u64 i = 0; i < MAPLE_PIVOTS; i++) {
        __u64 pivot = finder->node[1 + i];
        /* A node's last slot may leave its pivot out. */
        if (i == pivots || (i && !pivot))
            return i;
        if (pivot >= address) {
            finder->slot_last = pivot;
            return i;
        }
    }
    return MAPLE_PIVOTS;
}

static __always_inline enum descent maple_descend(struct finder *finder, __u64 address)
{
    __u64 node = finder->entry & ~(__u64)MAPLE_NODE_BITS, type = finder->entry >> 3 & 15;
    if (!finder->has_leaf) {
        /* A node that has left the tree is its own parent. */
        if (bpf_probe_read_kernel(finder->node, sizeof finder->node, (void *)node) ||
            (finder->node[0] & ~(__u64)MAPLE_NODE_BITS) == node)
            return DESCENT_FAILED;
    }
    __u64 pivots = type == MAPLE_GAP_NODE ? MAPLE_GAP_PIVOTS : MAPLE_PIVOTS;
    finder->slot_last = finder->node_last;
    __u64 slot = finder->node[masked(1 + pivots + maple_pick(finder, address, pivots), MAPLE_NODE_WORDS - 1)];
    if (type == MAPLE_LEAF) {
        finder->has_leaf = true;
        finder->vma = slot;
        return DESCENT_DONE;
    }
    finder->entry = slot;
    finder->node_last = finder->slot_last;
    return DESCENT_GOES_ON;
}

/* Finds the mapping or gap at an address, in the leaf of the last search if `has_leaf` is left set. */
VERIFIED_ONCE long mapping_seek(struct walk *walk, __u64 address)
{
    if (!walk)
        return false;
    struct finder *finder = &walk->finder;
    if (!finder->has_leaf || address > finder->node_last) {
        finder->has_leaf = false;
        finder->entry = walk_peek(walk, walk->mm, OFFSET(mm_root));
        finder->node_last = ~0ULL;
    }
    enum descent descent = DESCENT_GOES_ON;
#pragma nounroll
    for (int level = 0; level < MAPLE_HEIGHT && descent == DESCENT_GOES_ON; level++)
        descent = maple_descend(finder, address);
    if (descent != DESCENT_DONE)
        return false;
    finder->flags = finder->vma ? walk_peek(walk, finder->vma, OFFSET(vma_flags)) : 0;
    return true;
}

static __always_inline __u64 inode_time(struct walk *walk, __u64 inode, __u32 seconds, __u32 nanoseconds)
{
    __u64 time = walk_peek(walk, inode, seconds) << 30;
    return time | (walk_peek(walk, inode, nanoseconds) & NANOSECOND_BITS);
}

/* Fills in the identity of the mapping's file; false if it has none. */
VERIFIED_ONCE long mapping_identify(struct walk *walk)
{
    if (!walk)
        return false;
    struct file_record *record = &walk->finder.file;
    struct file_identity *identity = &record->identity;
    __u64 file = walk_peek(walk, walk->finder.vma, OFFSET(vma_file));
    record->is_vdso = !file;
    if (!file) {
        if (walk->finder.found.region.start != walk_peek(walk, walk->mm, OFFSET(mm_vdso)))
            return false;
        __u64 image = walk_peek(walk, walk->mm, OFFSET(mm_vdso_image));
        *identity = (struct file_identity){.inode = walk_peek(walk, image, OFFSET(vdso_data))};
        identity->size = walk_peek(walk, image, OFFSET(vdso_size));
        return true;
    }
    __u64 inode = walk_peek(walk, file, OFFSET(file_inode));
    identity->inode = walk_peek(walk, inode, OFFSET(inode_number));
    identity->device = walk_peek(walk, walk_peek(walk, inode, OFFSET(inode_device)), OFFSET(device_number));
    identity->generation = walk_peek(walk, inode, OFFSET(inode_generation));
    identity->size = walk_peek(walk, inode, OFFSET(inode_size));
    identity->modified = inode_time(walk, inode, OFFSET(inode_modified), OFFSET(inode_modified_ns));
    identity->changed = inode_time(walk, inode, OFFSET(inode_changed), OFFSET(inode_changed_ns));
    return true;
}

/* The number of the file just identified, or 0. User space hears of each new one before any stack can hold it. */
static __always_inline __u64 file_number(struct walk *walk)
{
    struct file_record *record = &walk->finder.file;
    struct file_identity key = record->identity;
    const __u32 *known = bpf_map_lookup_elem(&stack_files, &key);
    if (known)
        return *known;
    __u32 number = 2 * stack_count(COUNTER_FILES) + 2;
    if (number >= FILE_NUMBER_LIMIT)
        return 0;
    record->number = number;
    record->start = walk->finder.found.region.start;
    record->end = walk->finder.found.region.end;
    record->user = bpf_get_current_uid_gid();
    __u64 dentry = walk_peek(walk, walk_peek(walk, walk->finder.vma, OFFSET(vma_file)), OFFSET(file_dentry));
    bpf_probe_read_kernel_str(record->name, sizeof record->name, (void *)walk_peek(walk, dentry, OFFSET(dentry_name)));
    if (!walk_send(walk, &record->record, RECORD_FILE, sizeof *record, BPF_RB_FORCE_WAKEUP))
        return 0;
    bpf_map_update_elem(&stack_files, &key, &number, BPF_NOEXIST);
    return number;
}

/* Fills in the region of the mapping that was found, whose bounds are known. The caller sets `file.thread`. */
VERIFIED_ONCE long mapping_describe(struct walk *walk)
{
    if (!walk)
        return false;
    struct finder *finder = &walk->finder;
    struct region *region = &finder->found.region;
    region->origin = PLACE_ANONYMOUS;
    /* Loaders map files privately. Shared code belongs to a JIT that writes it through a second mapping. */
    if (finder->flags & VM_MAYSHARE || !mapping_identify(walk))
        return true;
    __u64 offset = finder->file.is_vdso ? 0 : walk_peek(walk, finder->vma, OFFSET(vma_page_offset)) * STACK_PAGE;
    if ((offset | (offset + region->end - region->start)) >> (PLACE_FILE_SHIFT - 1))
        return true;
    __u64 number = file_number(walk);
    region->origin = (number << PLACE_FILE_SHIFT) + 2 * (offset - region->start);
    return number != 0;
}

/* Finds the mapping that holds an address, and its bounds. Tries again if the tree changes meanwhile. */
static __always_inline bool find(struct walk *walk, __u64 address)
{
    struct finder *finder = &walk->finder;
    struct region *region = &finder->found.region;
#pragma nounroll
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        finder->has_leaf = false;
        if (!mapping_seek(walk, address))
            continue;
        mapping_read_bounds(walk);
        if (address >= region->start && address < region->end)
            return true;
    }
    return false;
}

VERIFIED_ONCE long mapping_find(struct walk *walk, __u64 address)
{
    return walk && find(walk, address);
}

/* The origin of the cached region that holds an address, or 1. Only code is cached. */
VERIFIED_ONCE long mapping_cached_origin(struct walk *walk, __u64 address)
{
    if (!walk)
        return 1;
    if (walk->regions_generation != walk->generation) {
        walk->regions_generation = walk->generation;
        for (int i = 0; i < CACHED_REGIONS; i++)
            walk->regions[i].end = 0;
        return 1;
    }
    for (int i = 0; i < CACHED_REGIONS; i++)
        if (address < walk->regions[i].end && address >= walk->regions[i].start)
            return walk->regions[i].origin;
    return 1;
}

/* The place of an address in code, or 0. */
VERIFIED_ONCE long mapping_place(struct walk *walk, __u64 address)
{
    if (!walk)
        return 0;
    __u64 origin = mapping_cached_origin(walk, address);
    if (origin != 1)
        return origin + 2 * address;
    struct finder *finder = &walk->finder;
    finder->file.thread = kernel_tid();
    if (!find(walk, address) || !mapping_is_code(finder) || !mapping_describe(walk))
        return 0;
    walk->regions[masked(walk->region_count++, CACHED_REGIONS - 1)] = finder->found.region;
    return finder->found.region.origin + 2 * address;
}

/*
 * Run by user space, to see what the kernel sees. Its arguments are an address in stacktap itself, whose file it
 * identifies, and 0; or the address and size of a vDSO's image, which it copies.
 */
VERIFIED_PER_CALL long stack_inspect(__u64 *arguments)
{
    __u32 first = 0;
    __u64 address = arguments[0], size = arguments[1];
    struct inspection *inspection = bpf_map_lookup_elem(&stack_inspection, &first);
    struct walk *walk = walk_of_slot(stack_settings.inspection_slot);
    if (!inspection || !walk || size > VDSO_CAPACITY)
        return false;
    if (size)
        return !bpf_probe_read_kernel(inspection->vdso, size, (void *)address);
    walk->mm = walk_peek(walk, bpf_get_current_task(), OFFSET(task_mm));
    if (!mapping_find(walk, address) || !mapping_identify(walk))
        return false;
    inspection->identity = walk->finder.file.identity;
    return true;
}
