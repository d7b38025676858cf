/*
 * Unwind tables, and the state of one walk up a stack. Compiled for the kernel and for user space.
 *
 * A place is one number that says where a frame is, whatever the process and its load addresses:
 *
 *     in a file             the file's number << 40 | offset << 1 | is a return address
 *     in anonymous memory   1 << 63 | address << 1 | is a return address
 */
#pragma once

#include <linux/types.h>

#define PLACE_ANONYMOUS (1ULL << 63)

enum {
    PLACE_FILE_SHIFT = 40,
    FILE_NUMBER_LIMIT = 1 << 23,
    FRAME_CAPACITY = 2048,
    STACK_PAGE = 4096,
};

static inline __u32 place_file(__u64 place)
{
    return place & PLACE_ANONYMOUS ? 0 : place >> PLACE_FILE_SHIFT;
}

static inline __u64 place_offset(__u64 place)
{
    return (place & ((1ULL << PLACE_FILE_SHIFT) - 1)) >> 1;
}

/* A return address is looked up by the byte before it. From that byte's place to its own. */
static inline __u64 place_after(__u64 place, __u64 is_return)
{
    return place + 3 * is_return;
}

/* Part of an address space. The place of an address in it is `origin` + 2 * address. */
struct region {
    __u64 start, end, origin;
};

/* How to get from a frame to its caller's. The CFA is the caller's stack pointer; the return address is below it. */
enum rule_kind {
    RULE_NONE,          /* no unwind data: try the frame pointer */
    RULE_STUB,          /* no unwind data, and at most one word pushed: PLT entries and start-up code */
    RULE_FRAME_POINTER, /* what RULE_NONE turned out to be */
    RULE_PLAIN,         /* CFA = base + offset */
    RULE_INDIRECT,      /* CFA = *(base + offset) */
    RULE_INDIRECT_SP,   /* CFA = *(base + offset) + one word */
    RULE_LINKED,        /* CFA = base + offset, and the return address is in the register `link` */
    RULE_SIGNAL,        /* the interrupted stack pointer is at base + offset, amid the other registers */
    RULE_GO_SYSTEM,     /* Go has left a goroutine's stack; `offset` is a go_system_offset */
    RULE_GO_FOREIGN,    /* likewise to call C; the goroutine is at base + offset, and its depth one word below */
    RULE_OUTERMOST,
    RULE_UNSUPPORTED,
    RULE_BRANCH,  /* in a table's inner node: `offset` is the index of the next node */
    RULE_PENDING, /* the table is not in the kernel yet */
    RULE_NO_FILE,
};

/* Where Go's pointer is from the thread pointer, and where Go's record of a thread has its goroutine. */
static inline __s32 go_system_offset(__s32 in_thread_data, __u32 in_thread_record)
{
    return in_thread_data * 256 + (__s32)(in_thread_record / 8);
}

/* Where a register was saved, if not at a multiple of four bytes. */
enum {
    SAVED_NOWHERE = 127, /* it has not changed */
    SAVED_LOST = -128,
};

union rule {
    struct {
        __s32 offset;
        __u8 kind : 7;
        __u8 saves_by_bp : 1; /* `bp` and `bx` count from the frame pointer, not from the CFA */
        __u8 base : 4;
        __u8 link : 4;
        __s8 bp, bx;
    };
    __u64 bits;
};

static inline union rule rule_of_kind(enum rule_kind kind)
{
    union rule rule = {.bits = 0};
    rule.kind = kind;
    return rule;
}

/* A file's table is a tree of these. Node 0 is the root. Unused offsets are all ones. */
enum {
    NODE_ROW_BITS = 8,
    NODE_ROWS = 1 << NODE_ROW_BITS,
    TABLE_LEVELS = 3,
};

struct table_key {
    __u32 file, node;
};

struct table_node {
    __u32 offsets[NODE_ROWS];
    union rule rules[NODE_ROWS];
};

/* Keeps the compiler from unrolling a loop, and from rewriting arithmetic in forms that the verifier finds hard. */
static inline __u64 opaque(__u64 value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* That of the last row that does not start after the offset. */
static inline union rule table_node_rule(const struct table_node *node, __u32 offset)
{
    __u64 row = 0;
    for (__u64 i = 0; i < NODE_ROW_BITS; i = opaque(i + 1)) {
        __u64 step = NODE_ROWS / 2 >> i;
        /* Without a branch, which the processor would mispredict and the verifier would follow both ways. */
        __s64 distance = (__s64)opaque(node->offsets[opaque(row + step) % NODE_ROWS] - ((__u64)offset + 1));
        row += opaque(distance >> 63) & step;
    }
    return node->rules[opaque(row) % NODE_ROWS];
}

/* Why a walk ended. */
enum walk_end {
    WALK_GOES_ON,
    WALK_WHOLE,
    WALK_TOO_DEEP,
    WALK_KERNEL_TOO_DEEP,
    WALK_KERNEL_BUSY,
    WALK_KERNEL_ENDED, /* the kernel does not say whether it reached the end */
    WALK_MAPPINGS_BUSY,
    WALK_UNREADABLE,
    WALK_NOT_CODE,
    WALK_NO_RULE,
    WALK_UNSUPPORTED,
    WALK_NO_TABLE,
    WALK_NO_FILE,
};

/* What a read that failed gives, and a register that was lost holds. It is never a good address. */
enum {
    UNKNOWN_WORD = 1,
    SAVED_REGISTERS = 21,
};

struct cursor {
    __u64 pc, sp, bp;
    __u64 bx_at;          /* where it was saved; 0 if it still has its value in `registers` or `context` */
    __u64 context;        /* the signal context that stands in for `registers`, or 0 */
    __u64 interrupted_sp; /* the stack pointer that goes with them */
    __u64 stack_bottom;   /* the stack pointer that the process started with */
    __u8 is_return;       /* the pc follows the instruction that is under way */
    __u8 has_registers;   /* all registers are known: no call has been unwound since the last interruption */
    __u8 last_kind;       /* of the rule that led here */
    __u8 word;            /* 4 or 8 */
    __u64 registers[SAVED_REGISTERS]; /* the kernel's pt_regs */
};
