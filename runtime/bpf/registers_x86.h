/* What the unwinder must know of x86: its registers, where the kernel saves them, and a few instructions. */
#pragma once

#include "runtime/bpf/unwind.h"

/* Rules use the 64-bit DWARF numbers, for 32-bit code too. */
enum {
    REGISTER_DX = 1,
    REGISTER_BX = 3,
    REGISTER_BP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
};

/* Words of pt_regs. */
enum {
    SAVED_BP = 4,
    SAVED_AX = 10,
    SAVED_CX = 11,
    SAVED_CALL = 15,
    SAVED_IP = 16,
    SAVED_CS = 17,
    SAVED_SP = 19,
};

enum {
    CODE_SEGMENT_32 = 0x23,
    RED_ZONE = 128,
    SIGNAL_SP_OFFSET = 160, /* in a 64-bit ucontext */
    TRAMPOLINE_BYTES = 32,  /* the most that the kernel's trampolines for uprobes take, from the start of a page */
    TRAMPOLINE_PUSHES = 3,
    PROBE_SLOT_BYTES = 128, /* where it runs the copy of a probed instruction */
    CALL_READ = 0,
    CALL_WRITE = 1,
    CALL_READV = 19,
    CALL_WRITEV = 20,
    CALL_CLONE = 56,
    CALL_EXECVE = 59,
    CALL_EXECVE_32 = 11,
    CALL_CLONE3 = 435,
};

/* Offsets in Go's record of a goroutine. */
enum {
    GO_STACK_TOP = 8,
    GO_THREAD = 48,
    GO_SAVED_SP = 56,
};

/* Instructions, as little-endian numbers. */
enum {
    CODE_PUSH_BP = 0x55,
    CODE_POP_AX = 0x58,
    CODE_POP_CX = 0x59,
    CODE_POP_R11 = 0x5b41,
    CODE_RET = 0xc3,
    CODE_RET_POP = 0xc2,
    CODE_BREAKPOINT = 0xcc,
    CODE_WIDE = 0x48,
    CODE_SP_TO_BP = 0xe589,
    CODE_BP_FROM_SP = 0xec8b,
};
#define CODE_THUNK 0xc324048bU /* mov (%esp), %REGISTER; ret */
#define CODE_THUNK_MASK 0xffffc7ffU
#define CODE_ENDBR 0xfa1e0ff3U
#define CODE_SIGRETURN 0x0f0000000fc0c748ULL /* mov $15, %rax; syscall */

/* From the code at the byte before the pc. A probe's own handler has its breakpoint at the pc. */
static inline int follows_breakpoint(__u64 code)
{
    return (__u8)code == CODE_BREAKPOINT && (__u8)(code >> 8) != CODE_BREAKPOINT;
}

/* Of an instruction by which those trampolines restore a register; 0 for any other. */
static inline __u64 pop_length(__u64 code)
{
    return (__u16)code == CODE_POP_R11 ? 2 : (__u8)code == CODE_POP_AX || (__u8)code == CODE_POP_CX;
}

/* Each of these tables has one hexadecimal digit for each register, the first on the right. */
static inline __u64 table_digit(__u64 table, unsigned number)
{
    return table >> (number * 4) & 15;
}

static inline __u64 saved_index(unsigned number)
{
    return table_digit(0x0123678904ed5bcaULL, number);
}

/* In a struct sigcontext. */
static inline __u64 context_offset(unsigned number, unsigned word)
{
    return word * table_digit(word == 8 ? 0x76543210fa89becdULL : 0x76458a9bULL, number);
}

static inline __u64 context_pc_offset(unsigned word)
{
    return word == 8 ? 16 * 8 : 14 * 4;
}

/* From a 32-bit program's DWARF number. */
static inline __u64 register_of_i386(__u64 number)
{
    if (number == 8)
        return REGISTER_PC;
    return number < 8 ? table_digit(0x54673120, number) : REGISTER_PC + 1;
}

static inline union rule rule_from_sp(enum rule_kind kind, __s32 offset)
{
    union rule rule = rule_of_kind(kind);
    rule.base = REGISTER_SP;
    rule.offset = offset;
    rule.bp = rule.bx = SAVED_NOWHERE;
    return rule;
}

static inline union rule rule_by_frame_pointer(enum rule_kind kind, int word)
{
    union rule rule = rule_of_kind(kind);
    rule.base = REGISTER_BP;
    rule.offset = 2 * word;
    rule.bp = (__s8)(word == 8 ? -4 : -2);
    rule.bx = SAVED_NOWHERE;
    return rule;
}
