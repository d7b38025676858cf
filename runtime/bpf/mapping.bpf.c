/*
 * From an address to a place, by a walk of the process's maple tree that takes no lock. The helpers that the kernel
 * offers for this are 25 times slower, and fail while another thread maps memory.
 *
 * All reads go through the fault-safe helper. A mapping can be split, merged or freed and used again while it is being
 * read, so it counts only if two readings agree, and the tree held it between them.
 */
#include "runtime/bpf/stack.bpf.h"

#include <linux/stat.h>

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
    MAPLE_VISITS = 40,  /* six attempts on a tree of 60,000 mappings */
    LOCKED_TO_READ = 1, /* in the owner of a lock */
    FACT_OFFSETS = 0x1f8,
};

_Static_assert(sizeof(struct facts) <= FACT_OFFSETS, "a peek cannot reach all facts");

#define MEMBER(type, structure, name) (*(type *)((char *)(structure) + stack_settings.name))

static __always_inline __u64 *fact_at(struct walk *walk, __u64 offset)
{
    return (__u64 *)opaque((__u64)&walk->facts + masked(offset, FACT_OFFSETS));
}

/* What cannot be read is 0. */
VERIFIED_ONCE long read_facts(struct walk *walk, __u32 list)
{
    if (!walk)
        return 0;
    for (__u64 i = 0; i < LONGEST_PEEK_LIST; i = opaque(i + 1)) {
        const volatile struct peek *peek = &stack_settings.peeks[masked(list + i, PEEK_CAPACITY - 1)];
        if (!peek->mask)
            break;
        __u64 *fact = fact_at(walk, peek->to);
        bpf_probe_read_kernel(fact, sizeof *fact, (void *)(*fact_at(walk, peek->from) + peek->member));
        *fact &= peek->mask;
    }
    return 0;
}

/* Starts work on the current process. False if it has no user address space, or exec has not filled it yet. */
VERIFIED_ONCE long mapping_enter(struct walk *walk)
{
    void *mm = MEMBER(void *, bpf_get_current_task_btf(), task_mm);
    if (!walk || !mm || !MEMBER(__u64, mm, mm_start_code))
        return false;
    walk->facts.mm = (__u64)mm;
    walk->space = MEMBER(__u64, mm, mm_id);
    walk->generation = stack_mix(walk->space * STACK_SEED, stack_control.flushes << 32 | MEMBER(__u32, mm, mm_version));
    walk->cursor.stack_bottom = MEMBER(__u64, mm, mm_start_stack);
    return true;
}

/* Finds the slot of the node that covers an address. The word before the pivots serves as one more. */
static __always_inline void maple_pick(struct finder *finder, __u64 address, __u64 pivots)
{
    __u64 i = 0;
    finder->node[0] = finder->node_first - 1;
    finder->slot_last = finder->node_last;
    for (; i < MAPLE_PIVOTS; i = opaque(i + 1)) {
        if (i == pivots)
            break;
        __u64 pivot = finder->node[1 + i];
        if (pivot >= address) {
            finder->slot_last = pivot;
            break;
        }
        /* A node's last slot may leave its pivot out. */
        if (!pivot && i)
            break;
    }
    finder->slot_first = finder->node[masked(i, MAPLE_NODE_WORDS - 1)] + 1;
    finder->slot = finder->node[masked(1 + pivots + i, MAPLE_NODE_WORDS - 1)];
}

/* Goes down one level; true at a leaf. */
VERIFIED_ONCE long maple_descend(struct walk *walk, __u64 address)
{
    if (!walk)
        return false;
    struct finder *finder = &walk->finder;
    __u64 node = finder->entry & ~(__u64)MAPLE_NODE_BITS, type = finder->entry >> 3 & 15;
    /* A node that has left the tree is its own parent. */
    if (bpf_probe_read_kernel(finder->node, sizeof finder->node, (void *)node) ||
        (finder->node[0] & ~(__u64)MAPLE_NODE_BITS) == node) {
        finder->entry = 0;
        return false;
    }
    maple_pick(finder, address, type == MAPLE_GAP_NODE ? MAPLE_GAP_PIVOTS : MAPLE_PIVOTS);
    if (type == MAPLE_LEAF)
        return true;
    finder->entry = finder->slot;
    finder->node_first = finder->slot_first;
    finder->node_last = finder->slot_last;
    return false;
}

/*
 * A split or a merge changes a mapping's start, then its offset in the file, and only then the tree. Linux 6.1 changes
 * the offset last, so there nobody may be writing to the mappings of both the process and the file.
 */
static __always_inline bool is_settled(const struct walk *walk, __u64 address)
{
    const struct facts *facts = &walk->facts;
    const struct region *region = &facts->found.region;
    if (facts->vma_mm != facts->mm || address - region->start >= region->end - region->start)
        return false;
    bool is_changing =
        facts->file_locker == facts->mm_locker && facts->mm_locker && !(facts->mm_locker & LOCKED_TO_READ);
    return !facts->vma_file || (region->start == walk->finder.slot_first && !is_changing);
}

/*
 * Finds the mapping or gap at an address; false if the tree keeps changing there. Unless `entry` is cleared, it first
 * tries the leaf of the last search, which must have been for a lower address.
 */
VERIFIED_ONCE long mapping_seek(struct walk *walk, __u64 address)
{
    if (!walk)
        return false;
    struct finder *finder = &walk->finder;
    struct facts *facts = &walk->facts;
    if (address > finder->node_last)
        finder->entry = 0;
    finder->last_reading = 0;
    for (__u64 visit = 0; visit < MAPLE_VISITS; visit = opaque(visit + 1)) {
        if (!finder->entry) {
            read_facts(walk, PEEK_ROOT);
            finder->entry = facts->root;
            finder->node_first = 0;
            finder->node_last = ~0ULL;
        }
        if (!maple_descend(walk, address))
            continue;
        facts->vma = finder->slot;
        read_facts(walk, PEEK_MAPPING);
        __u64 reading = stack_mix(stack_mix(facts->vma, facts->found.region.start), facts->page_offset) | 1;
        if (reading != finder->last_reading) {
            finder->last_reading = reading;
        } else if (!facts->vma || is_settled(walk, address)) {
            return true;
        } else {
            finder->last_reading = 0;
            finder->entry = 0;
        }
    }
    finder->entry = 0;
    return false;
}

/* Fills in the identity of the mapping's file; false if it has none, or only a device such as /dev/zero. */
static __always_inline bool identify(struct walk *walk)
{
    struct facts *facts = &walk->facts;
    read_facts(walk, PEEK_FILE);
    facts->file.is_vdso = !facts->vma_file;
    if (facts->vma_file)
        return S_ISREG(facts->mode);
    facts->page_offset = 0;
    read_facts(walk, PEEK_VDSO);
    return facts->found.region.start == facts->vdso;
}

/* The number of the file just identified, or 0. User space hears of each new one before any stack can hold it. */
static __always_inline __u64 file_number(struct walk *walk)
{
    struct file_record *record = &walk->facts.file;
    struct file_identity key;
    bpf_probe_read_kernel(&key, sizeof key, &record->identity);
    const __u32 *known = bpf_map_lookup_elem(&stack_files, &key);
    if (known)
        return *known;
    __u32 number = 2 * stack_count(COUNTER_FILES) + 2;
    if (number >= FILE_NUMBER_LIMIT)
        return 0;
    record->number = number;
    record->start = walk->facts.found.region.start;
    record->end = walk->facts.found.region.end;
    record->thread = kernel_tid();
    record->user = bpf_get_current_uid_gid();
    bpf_probe_read_kernel_str(record->name, sizeof record->name, (void *)walk->facts.name);
    if (!walk_send(walk, &record->record, RECORD_FILE, sizeof *record, BPF_RB_FORCE_WAKEUP))
        return 0;
    bpf_map_update_elem(&stack_files, &key, &number, BPF_NOEXIST);
    return number;
}

/* Fills in the origin of the region that was found. */
VERIFIED_ONCE long mapping_describe(struct walk *walk)
{
    if (!walk)
        return false;
    struct region *region = &walk->facts.found.region;
    region->origin = PLACE_ANONYMOUS;
    /* A JIT that writes through a second mapping, and huge pages, have a file only as a means to get memory. */
    if (walk->facts.flags & (VM_MAYSHARE | VM_HUGETLB) || !identify(walk))
        return true;
    __u64 offset = walk->facts.page_offset * STACK_PAGE;
    if ((offset | (offset + region->end - region->start)) >> (PLACE_FILE_SHIFT - 1))
        return true;
    __u64 number = file_number(walk);
    region->origin = (number << PLACE_FILE_SHIFT) + 2 * (offset - region->start);
    return number;
}

/* The place of an address in code, or 0. Then `obstacle` says why, if it may be in code after all. */
VERIFIED_ONCE long mapping_place(struct walk *walk, __u64 address)
{
    if (!walk)
        return 0;
    if (walk->regions_generation != walk->generation)
        walk->region_count = 0;
    walk->regions_generation = walk->generation;
    for (__u64 i = 0; i < CACHED_REGIONS && i < walk->region_count; i = opaque(i + 1))
        if (address - walk->regions[i].start < walk->regions[i].end - walk->regions[i].start)
            return walk->regions[i].origin + 2 * address;
    walk->finder.entry = 0;
    walk->obstacle = WALK_MAPPINGS_BUSY;
    if (!mapping_seek(walk, address))
        return 0;
    walk->obstacle = 0;
    if (!mapping_is_code(&walk->facts))
        return 0;
    walk->obstacle = WALK_NO_TABLE;
    if (!mapping_describe(walk))
        return 0;
    walk->sent_generation = 0; /* before Linux 6.4, a new mapping may not show in the generation */
    walk->regions[masked(walk->region_count++, CACHED_REGIONS - 1)] = walk->facts.found.region;
    return walk->facts.found.region.origin + 2 * address;
}

/* Run by user space, to see what the kernel sees: identifies the file at an address in stacktap itself. */
VERIFIED_PER_CALL long stack_inspect(__u64 *arguments)
{
    __u32 first = 0;
    struct inspection *inspection = bpf_map_lookup_elem(&stack_inspection, &first);
    struct walk *walk = walk_of_slot(stack_settings.inspection_slot);
    if (!inspection || !walk || !mapping_enter(walk) || !mapping_find(walk, arguments[0]) || !identify(walk))
        return false;
    inspection->generation = walk->generation;
    return !bpf_probe_read_kernel(&inspection->facts, sizeof inspection->facts, &walk->facts);
}
