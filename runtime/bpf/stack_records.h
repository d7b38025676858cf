/* What the kernel's half of taking stacks and the capture thread tell each other. Compiled for both. */
#pragma once

#include "runtime/bpf/unwind.h"

enum {
    TIME_BUCKET_BITS = 17,
    LOST_STACK = 0, /* an id */
};

static inline __u64 time_bucket(__u64 time)
{
    return time >> TIME_BUCKET_BITS << TIME_BUCKET_BITS;
}

/* One version of a file, as the kernel sees it. stat() tells a different story on overlayfs. */
struct file_identity {
    __u64 inode; /* for a vDSO, the address of its image in the kernel */
    __u64 device, generation;
    __u64 size, modified, modified_ns;
    __u64 changed, changed_ns; /* last, since a rename or a link alters them too */
};

enum stack_counter {
    COUNTER_FILES, /* the kernel gives out even file numbers, and user space odd ones */
    COUNTER_LOST,
    STACK_COUNTERS,
};

/* How to treat an address space's frames in anonymous memory. */
enum space_mode {
    SPACE_UNKNOWN,
    SPACE_TIMELESS,
    SPACE_TIMED,  /* it has a jitdump */
    SPACE_COPIED, /* only user space has the rules for them */
};

struct space_state {
    __u32 mode;     /* enum space_mode */
    __u32 map_size; /* how much of its perf map is known to have been written */
};

/*
 * A stack that the kernel cannot finish comes as RECORD_STATE, then regions, return addresses and memory, and last a
 * RECORD_USER_STACK with the frames so far. Records of other slots may come between them.
 */
enum record_kind {
    RECORD_FILE,
    RECORD_USER_STACK,
    RECORD_KERNEL_STACK,
    RECORD_SIGHTING, /* a user stack whose addresses count too */
    RECORD_STATE,
    RECORD_REGION,
    RECORD_RETURN,
    RECORD_MEMORY,
    RECORD_STACK_READ,
    RECORD_MODULE_LOAD,
    RECORD_MODULE_FREE,
};

struct record {
    __u32 kind, slot;
};

struct file_record {
    struct record record;
    struct file_identity identity;
    __u64 start, end;
    __u64 inode; /* its address in the kernel */
    __u32 number, thread, user, is_vdso;
    char name[64];
};

struct captured_frame {
    __u64 address, place;
};

/*
 * Captured frames follow it, or bare addresses for a kernel stack. That has the time at which it was sent, and the
 * `code_era`.
 */
struct stack_record {
    struct record record;
    __u64 id;
    __u64 space, time; /* 0 unless there are frames in anonymous memory; the time is that of a bucket's start */
    __u64 era;         /* for those frames, the size that the perf map had reached */
    __u32 frame_count;
    __u32 end; /* enum walk_end; WALK_GOES_ON asks user space to finish it */
};

/* What uprobes are doing to a thread. */
struct probe_state {
    __u64 record;        /* the kernel's; 0 if the thread has never hit one */
    __u64 address, slot; /* a probed instruction, and the copy of it that is being run, if any */
};

struct state_record {
    struct record record;
    __u64 space, time, started;
    __u32 process, thread, user;
    __u32 has_new_regions; /* if not, those last sent from this slot still hold */
    __u64 code;            /* at the cursor's pc */
    __u64 code_before;     /* likewise from the byte before it */
    __u64 only_frame;      /* if not 0, the stack is to be this frame alone, counted from 1 */
    struct probe_state probes;
    struct cursor cursor;
};

struct region_record {
    struct record record;
    struct region region;
};

/* A return address that a return probe has taken off the stack. */
struct return_record {
    struct record record;
    __u64 at, address;
};

/* A stack that a hit has read from a global. */
struct read_record {
    struct record record;
    __u64 id;
};

struct module_record {
    struct record record;
    __u64 time;
    char name[64];
};

/* Its bytes follow it. */
struct memory_record {
    struct record record;
    __u64 address;
};

/* What has been read from the kernel's structures. Most are the addresses of further structures. */
struct facts {
    __u64 task, leader, started, thread_pointer, mm, root, vdso, vdso_image;
    __u64 vma, flags, vma_mm, page_offset, vma_file, mode, super_block, dentry, name;
    __u64 file_pages, file_locker, mm_locker, next_return;
    struct probe_state probes;
    struct region_record found;
    struct file_record file;
    struct return_record probed;
};

/* A mapping's flags. BTF need not have them, so they are checked on known mappings at the start. */
enum {
    VM_EXEC = 0x4,
    VM_MAYSHARE = 0x80,
    VM_HUGETLB = 0x400000,
};

/*
 * Reads a member into a fact, from the structure whose address is in another. Tables of these take the place of
 * code, which the verifier would have to go through at each start. A mask of 0 ends a list.
 */
struct peek {
    __u64 mask;
    __u32 member;
    __u16 from, to; /* offsets in struct facts */
};

/* Where each list starts. */
enum peek_list {
    PEEK_ROOT = 0,
    PEEK_MAPPING = 2,
    PEEK_FILE = 12,
    PEEK_VDSO = 26,
    PEEK_TASK = 31,
    PEEK_PROBES = 35,
    PEEK_RETURN = 40,
    LONGEST_PEEK_LIST = 16,
    PEEK_CAPACITY = 64,
};

/* Variables that both sides see. */
struct stack_control {
    __u64 flushes; /* of the caches that hold the numbers of files */
    __u32 reports_reads, has_missed_read;
    __u64 code_era;      /* goes up when kernel code may have taken the place of other code */
    __u64 missed_module; /* the last time at which a module's record found no room */
};

/* Constants of a run. */
struct stack_settings {
    __u32 ring_size, max_frames, max_kernel_frames;
    __u32 module_name;     /* an offset in `struct module`, or 0 if the kernel has no modules */
    __u32 inspection_slot; /* the scratch memory of stack_inspect */
    /* The offsets of the members that every stack needs. */
    __u32 task_mm, mm_id, mm_version, mm_start_code, mm_start_stack;
    struct peek peeks[PEEK_CAPACITY];
};

/* The answer of stack_inspect. */
struct inspection {
    struct facts facts;
    __u64 generation;
};

/* A stack's id is this over its places, from STACK_SEED, and then stack_id. */
#define STACK_SEED 0x6a09e667f3bcc908ULL

static inline __u64 stack_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* Odd. Provisional ids are even. */
static inline __u64 stack_id(__u64 hash, const struct stack_record *stack)
{
    if (stack->space)
        hash = stack_mix(stack_mix(hash, stack->space), stack->time);
    return stack_mix(hash, stack->era << 16 | stack->end << 8 | stack->record.kind) | 1;
}
