/*
 * One step up an x86 stack, 64-bit or 32-bit. The kernel and user space compile this same code. Before including it,
 * define `struct walk`, with a `struct cursor cursor`, and declare:
 *
 *     long walk_read(struct walk *, __u64 address)        a word of the stack, or UNKNOWN_WORD
 *     long walk_read_code(struct walk *, __u64 address)   eight bytes of code, or UNKNOWN_WORD
 *     long walk_follows_call(struct walk *, __u64 address)   step_follows_call
 *     long walk_thread_pointer(struct walk *)             or UNKNOWN_WORD
 *     long walk_table_rule(struct walk *, __u64 place)    the bits of a file's rule for the byte at a place
 */
#pragma once

#include "runtime/bpf/registers_x86.h"

#include <stdbool.h>

#define STEP static inline __attribute__((always_inline))

STEP void cursor_start(struct cursor *cursor)
{
    const __u64 *registers = cursor->registers;
    cursor->pc = registers[SAVED_IP];
    cursor->sp = cursor->interrupted_sp = registers[SAVED_SP];
    cursor->bp = registers[SAVED_BP];
    cursor->bx_at = cursor->context = 0;
    cursor->word = (__u16)registers[SAVED_CS] == CODE_SEGMENT_32 ? 4 : 8;
    /* `syscall` leaves its own end in cx, and may be a function's last instruction. */
    cursor->is_return = registers[SAVED_CX] == cursor->pc && (__s64)registers[SAVED_CALL] >= 0;
    cursor->has_registers = true;
    cursor->last_kind = RULE_NONE;
}

/* Starts from just after a `ret` instruction instead of at it. */
STEP void cursor_return(struct cursor *cursor, __u64 address)
{
    cursor->registers[SAVED_IP] = cursor->pc = address;
    cursor->registers[SAVED_SP] = cursor->sp += cursor->word;
}

STEP bool cursor_in_exec(const struct cursor *cursor)
{
    /* The kernel changes the call's number to suit the new program. */
    return cursor->registers[SAVED_CALL] == CALL_EXECVE || cursor->registers[SAVED_CALL] == CALL_EXECVE_32;
}

/* A thread that has not left clone() yet, on a stack with nothing on it. */
STEP bool cursor_is_newborn(const struct cursor *cursor)
{
    const __u64 *registers = cursor->registers;
    return cursor->sp == registers[SAVED_SP] && !registers[SAVED_AX] &&
           (registers[SAVED_CALL] == CALL_CLONE || registers[SAVED_CALL] == CALL_CLONE3);
}

/* The rule for a place in a file. Corrects the place if it only seemed to follow a call. */
STEP union rule step_find_rule(struct walk *walk, __u64 *place)
{
    bool is_return = *place & 1;
    union rule rule = {.bits = walk_table_rule(walk, (*place & ~1ULL) - (is_return ? 2 : 0))};
    if (!is_return || (rule.kind > RULE_STUB && rule.kind != RULE_SIGNAL))
        return rule;
    /* The kernel and makecontext() plant return addresses at the first byte of a function. */
    union rule next = {.bits = walk_table_rule(walk, *place & ~1ULL)};
    if (next.kind <= RULE_STUB || (rule.kind == RULE_SIGNAL && next.kind != RULE_SIGNAL))
        return rule;
    *place &= ~1ULL;
    return next.kind == RULE_SIGNAL ? next : rule_of_kind(RULE_OUTERMOST);
}

/* Whether a call instruction ends at an address, for all that can be told. */
STEP bool step_follows_call(struct walk *walk, __u64 address)
{
    __u64 code = walk_read_code(walk, address - 8);
    if (code == UNKNOWN_WORD)
        return true;
    /* Direct, or FF /2 in two, three, six or seven bytes. Summed, so that the verifier has one path. */
    __u64 direct = ((code >> 24 & 0xff) ^ 0xe8) - 1;
    __u64 two = ((code >> 48 & 0x38ff) ^ 0x10ff) - 1, three = ((code >> 40 & 0x38ff) ^ 0x10ff) - 1;
    __u64 six = ((code >> 16 & 0x38ff) ^ 0x10ff) - 1, seven = ((code >> 8 & 0x38ff) ^ 0x10ff) - 1;
    return (direct | two | three | six | seven) >> 63;
}

/* Code without frame pointers leaves anything in that register. A compiler's own return addresses can be checked. */
STEP bool step_was_misled(struct walk *walk, union rule rule)
{
    return walk->cursor.last_kind == RULE_FRAME_POINTER && rule.kind == RULE_PLAIN &&
           !walk_follows_call(walk, walk->cursor.pc);
}

/* The ABI aligns the CFA to 16 bytes, which leaves a stub few places for it. Its distance from sp, or 0. */
STEP __u64 stub_frame_size(struct walk *walk)
{
    const struct cursor *cursor = &walk->cursor;
    __u64 cfa = (cursor->sp + cursor->word + 15) & ~15ULL;
    for (int attempt = 0; attempt < 2; attempt++, cfa += 16) {
        __u64 caller = walk_read(walk, cfa - cursor->word);
        if (caller >= STACK_PAGE && walk_follows_call(walk, caller))
            return cfa - cursor->sp;
    }
    return 0;
}

/* The same at the instructions of a function with a frame pointer where that pointer is its caller's. */
STEP __u64 unlinked_frame_size(const struct cursor *cursor, __u64 code)
{
    if ((__u8)code == CODE_PUSH_BP || (__u8)code == CODE_RET || (__u8)code == CODE_RET_POP || (__u32)code == CODE_ENDBR)
        return cursor->word;
    if ((code & CODE_THUNK_MASK) == CODE_THUNK)
        return cursor->word;
    if ((__u8)code == CODE_WIDE)
        code >>= 8;
    return (__u16)code == CODE_SP_TO_BP || (__u16)code == CODE_BP_FROM_SP ? 2ULL * cursor->word : 0;
}

/* A rule for code that has none. */
STEP union rule step_guess_rule(struct walk *walk, bool is_stub)
{
    const struct cursor *cursor = &walk->cursor;
    /* The loader's entry point has no unwind data, and pushes at most a few arguments. */
    if (cursor->sp + 32 - cursor->stack_bottom <= 96 || (is_stub && cursor_is_newborn(cursor)))
        return rule_of_kind(RULE_OUTERMOST);

    __u64 code = walk_read_code(walk, cursor->pc);
    if (code == CODE_SIGRETURN)
        return rule_from_sp(RULE_SIGNAL, SIGNAL_SP_OFFSET);
    __u64 size = 0;
    if (is_stub && cursor->bp != cursor->sp)
        size = stub_frame_size(walk);
    else if (cursor->has_registers)
        size = unlinked_frame_size(cursor, code);
    if (size)
        return rule_from_sp(RULE_PLAIN, (__s32)size);

    if (!cursor->bp && cursor->last_kind == RULE_FRAME_POINTER)
        return rule_of_kind(RULE_OUTERMOST);
    return rule_by_frame_pointer(RULE_FRAME_POINTER, cursor->word);
}

/* No call precedes a signal trampoline. */
STEP __u64 place_by_guess(__u64 place, union rule guess)
{
    return guess.kind == RULE_SIGNAL ? place & ~1ULL : place;
}

STEP __u64 step_register(struct walk *walk, unsigned number)
{
    const struct cursor *cursor = &walk->cursor;
    if (number == REGISTER_SP)
        return cursor->sp;
    if (number == REGISTER_BP)
        return cursor->bp;
    __u64 at = cursor->bx_at;
    if (number != REGISTER_BX || !at) {
        /* A callee with no frame spares the register that its caller's frame is found by, as GCC's thunks do. */
        if (number != REGISTER_BX && cursor->sp - cursor->interrupted_sp > cursor->word)
            return UNKNOWN_WORD;
        if (!cursor->context)
            return cursor->registers[saved_index(number)];
        at = cursor->context + context_offset(number, cursor->word);
    }
    return walk_read(walk, at);
}

STEP enum walk_end step_over_signal(struct walk *walk, __u64 saved_sp)
{
    struct cursor *cursor = &walk->cursor;
    __u64 context = saved_sp - context_offset(REGISTER_SP, cursor->word);
    cursor->pc = walk_read(walk, context + context_pc_offset(cursor->word));
    cursor->bp = walk_read(walk, context + context_offset(REGISTER_BP, cursor->word));
    cursor->sp = cursor->interrupted_sp = walk_read(walk, saved_sp);
    cursor->context = context;
    cursor->bx_at = 0;
    cursor->is_return = false;
    cursor->has_registers = true;
    return cursor->pc == UNKNOWN_WORD ? WALK_UNREADABLE : WALK_GOES_ON;
}

STEP void step_restore(struct walk *walk, union rule rule, __u64 cfa)
{
    struct cursor *cursor = &walk->cursor;
    __u64 from = cfa;
    if (rule.saves_by_bp) {
        from = cursor->bp;
        /* GCC goes on saying so after the epilogue has restored the registers. */
        if (from < cursor->sp || from >= cfa)
            return;
    }
    if (rule.bx != SAVED_NOWHERE)
        cursor->bx_at = rule.bx == SAVED_LOST ? UNKNOWN_WORD : from + rule.bx * 4LL;
    if (rule.bp != SAVED_NOWHERE)
        cursor->bp = rule.bp == SAVED_LOST ? UNKNOWN_WORD : walk_read(walk, from + rule.bp * 4LL);
}

/* The stack pointer with which a goroutine left its own stack. The Go runtime's code finds it in the same ways. */
STEP __u64 goroutine_sp(struct walk *walk, union rule rule, __u64 base)
{
    __u64 at = base + rule.offset, member = GO_STACK_TOP, depth = 0;
    if (rule.kind == RULE_GO_FOREIGN) {
        depth = walk_read(walk, at - 8);
    } else {
        __u64 running = walk_read(walk, walk_thread_pointer(walk) + (rule.offset >> 8));
        at = walk_read(walk, running + GO_THREAD) + (rule.offset & 255) * 8ULL;
        member = GO_SAVED_SP;
    }
    return walk_read(walk, walk_read(walk, at) + member) - depth;
}

/* Moves the cursor to the caller. `base` and `link` are the values of the rule's registers. */
STEP enum walk_end step_apply_rule(struct walk *walk, union rule rule, __u64 base, __u64 link)
{
    struct cursor *cursor = &walk->cursor;
    __u64 cfa = base + rule.offset;
    cursor->last_kind = rule.kind;
    if (rule.kind == RULE_FRAME_POINTER && (base < cursor->sp || base & (cursor->word - 1)))
        return WALK_NO_RULE;
    if (base == UNKNOWN_WORD)
        return WALK_UNSUPPORTED;
    if (rule.kind == RULE_SIGNAL)
        return step_over_signal(walk, cfa);
    if (rule.kind == RULE_INDIRECT || rule.kind == RULE_INDIRECT_SP)
        cfa = walk_read(walk, cfa) + (rule.kind == RULE_INDIRECT_SP ? cursor->word : 0);
    else if (rule.kind >= RULE_GO_SYSTEM)
        cfa = goroutine_sp(walk, rule, base) + 8;

    step_restore(walk, rule, cfa);
    cursor->pc = rule.kind == RULE_LINKED ? link : (__u64)walk_read(walk, cfa - cursor->word);
    cursor->sp = cfa;
    cursor->is_return = true;
    cursor->has_registers = false;
    if (cursor->pc == UNKNOWN_WORD)
        return rule.kind == RULE_FRAME_POINTER ? WALK_NO_RULE : WALK_UNREADABLE;
    return WALK_GOES_ON;
}

/* WALK_GOES_ON for a rule that can be applied. */
STEP enum walk_end rule_ending(union rule rule)
{
    if (rule.kind < RULE_OUTERMOST)
        return WALK_GOES_ON;
    if (rule.kind == RULE_OUTERMOST)
        return WALK_WHOLE;
    return rule.kind == RULE_NO_FILE ? WALK_NO_FILE : WALK_UNSUPPORTED;
}

/* For a pc outside all code. Zero is a conventional end, and at a program's first instruction it is argc. */
STEP enum walk_end cursor_ending(const struct cursor *cursor)
{
    if (cursor->last_kind == RULE_FRAME_POINTER)
        return WALK_NO_RULE;
    bool is_end = !cursor->pc || cursor->sp - cursor->word == cursor->stack_bottom;
    return is_end && cursor->last_kind == RULE_PLAIN ? WALK_WHOLE : WALK_NOT_CODE;
}
