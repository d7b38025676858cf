/*
 * The matcher of regular expressions, compiled for the kernel and for user space.
 *
 * It follows all paths through the program at once, one byte of text after another, and keeps one thread for each
 * instruction. So its time is at most the product of the two lengths, and its memory does not depend on the text.
 * The match is the leftmost and then the longest; within it, groups are greedy and prefer the first alternative.
 * A run reports one group, which keeps threads small.
 */
#pragma once

#include "lang/bpf/abi.h"
#include "lang/bpf/regex_program.h"

#include <linux/types.h>

enum {
    MATCHER_THREADS = 1024, /* a power of two above REGEX_INSTRUCTIONS */
};

#ifdef __bpf__
typedef __u16 text_position;
#define BOUNDED(index, size) masked(index, (size)-1)
#else
typedef __u32 text_position;
#define BOUNDED(index, size) (index)
#endif

struct regex_thread {
    text_position instruction, origin;
    text_position start, end; /* of the group */
};

struct matcher {
    __u32 position, group;
    __u32 waiting, taken, queued, stacked; /* threads at this position and how many are done; at the next; forks */
    __u32 is_seeded, has_match, match_end;
    struct regex_thread best;
    __u64 visited[MATCHER_THREADS / 64];
    struct regex_thread queues[2][MATCHER_THREADS], stack[MATCHER_THREADS];
};

static inline __u32 regex_word(const char *program, __u32 index)
{
    const char *word = program + BOUNDED(2 * (__u64)index, TEXT_CAPACITY);
    return (word[0] & 0x7f) << REGEX_BYTE_BITS | (word[1] & 0x7f);
}

static inline void matcher_enter(struct matcher *matcher, __u32 position)
{
    matcher->position = position;
    matcher->waiting = matcher->queued;
    matcher->taken = matcher->queued = matcher->is_seeded = 0;
    __builtin_memset(matcher->visited, 0, sizeof matcher->visited);
}

/* With a negative group, any match will do. */
static inline void matcher_start(struct matcher *matcher, __s64 group)
{
    matcher->group = group < 0 || group > REGEX_INSTRUCTIONS ? ~0U : group;
    matcher->queued = matcher->stacked = matcher->has_match = 0;
    matcher_enter(matcher, 0);
}

static inline void matcher_push(struct matcher *matcher, struct regex_thread thread, __u32 instruction)
{
    thread.instruction = instruction;
    matcher->stack[BOUNDED(matcher->stacked++, MATCHER_THREADS)] = thread;
}

/* Stacks the next thread in order of priority, or moves to the next position. Returns 1 when there is no more to do. */
static inline long matcher_refill(struct matcher *matcher, const char *program, __u64 length)
{
    __u32 position = matcher->position;
    if (matcher->taken < matcher->waiting) {
        struct regex_thread thread = matcher->queues[position & 1][BOUNDED(matcher->taken++, MATCHER_THREADS)];
        if (!matcher->has_match || thread.origin <= matcher->best.origin)
            matcher_push(matcher, thread, thread.instruction);
        return 0;
    }
    if (!matcher->is_seeded && !matcher->has_match) {
        matcher->is_seeded = 1;
        matcher_push(matcher, (struct regex_thread){.origin = position}, 0);
        return 0;
    }
    int is_anchored = regex_word(program, REGEX_HEADER_WORDS) == REGEX_ANCHOR << REGEX_OPERAND_BITS;
    if (position >= length || (!matcher->queued && (matcher->has_match || is_anchored)))
        return 1;
    matcher_enter(matcher, position + 1);
    return 0;
}

static inline int regex_class_has(const char *program, __u32 word, __u8 byte)
{
    return program[BOUNDED(2 * word + byte / (__u32)REGEX_BYTE_BITS, TEXT_CAPACITY)] >> byte % (__u32)REGEX_BYTE_BITS &
           1;
}

/* Runs one instruction of one thread. Returns 1 when the result is known. */
static inline long matcher_step(struct matcher *matcher, const char *program, const char *text, __u64 length)
{
    if (!matcher->stacked)
        return matcher_refill(matcher, program, length);
    struct regex_thread thread = matcher->stack[BOUNDED(--matcher->stacked, MATCHER_THREADS)];
    __u32 here = thread.instruction++, position = matcher->position;
    __u64 *visited = &matcher->visited[BOUNDED(here / 64, MATCHER_THREADS / 64)], bit = 1ULL << here % 64;
    if (*visited & bit)
        return 0;
    *visited |= bit;

    __u32 word = regex_word(program, REGEX_HEADER_WORDS + here), opcode = word >> REGEX_OPERAND_BITS;
    __u32 operand = word & ((1 << REGEX_OPERAND_BITS) - 1), next = here + 1;
    __u8 byte = text[BOUNDED(position, TEXT_CAPACITY)];
    switch (opcode) {
    case REGEX_BYTE:
    case REGEX_CLASS:
        if (position < length && (opcode == REGEX_BYTE ? byte == operand : regex_class_has(program, operand, byte)))
            matcher->queues[~position & 1][BOUNDED(matcher->queued++, MATCHER_THREADS)] = thread;
        return 0;
    case REGEX_FORK:
        matcher_push(matcher, thread, operand);
        break;
    case REGEX_REPEAT:
        matcher_push(matcher, thread, next);
        next = operand;
        break;
    case REGEX_JUMP:
        next = operand;
        break;
    case REGEX_MARK:
        if (operand / 2 == matcher->group) {
            thread.start = operand & 1 ? thread.start : position;
            thread.end = position;
        }
        break;
    case REGEX_ANCHOR:
        if (position != (operand ? length : 0))
            return 0;
        break;
    default:
        /* A thread that comes this late began no later than the best, and is longer. */
        matcher->best = thread;
        matcher->match_end = position;
        matcher->has_match = 1;
        return matcher->group == ~0U;
    }
    matcher_push(matcher, thread, next);
    return 0;
}

/* start << 32 | end, or -1. A group that took no part is empty. */
static inline __s64 matcher_result(const struct matcher *matcher)
{
    if (!matcher->has_match)
        return -1;
    if (matcher->group == 0)
        return (__s64)matcher->best.origin << 32 | matcher->match_end;
    return (__s64)matcher->best.start << 32 | matcher->best.end;
}
