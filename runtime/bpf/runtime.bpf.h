/*
 * What every part of the prebuilt BPF runtime starts with. Each NAME.bpf.c here is compiled by clang at build time,
 * and all are linked into one object. The loader copies from it the functions that a handler reaches.
 */
#pragma once

#include "lang/bpf/abi.h"
#include "runtime/bpf/settings.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

/* libbpf's own, from 1.3 on, is not a constant. */
#undef offsetof
#define offsetof __builtin_offsetof

/*
 * Verified once for each program, with no knowledge of its arguments. They must be integers, or pointers to
 * structures, which the function must check for NULL. On Linux 6.1 such a pointer cannot be a map's key or value.
 * The verifier knows nothing of its result either, and being weak keeps clang from knowing more.
 */
#define VERIFIED_ONCE __noinline __weak
/* Verified anew at each call, with what the caller knows. It can take the context or a map. Keep it small. */
#define VERIFIED_PER_CALL __noinline __hidden

/*
 * Linux 6.1 verifies a bpf_loop callback once. So what a callback keeps on the stack must not be a constant that
 * more rounds would change: the verifier would remove the branches on it.
 */

extern const volatile struct settings settings;
extern struct control control;

/* Bounds a value in a way that the verifier sees and clang cannot remove. */
static __always_inline __u64 masked(__u64 value, __u64 mask)
{
    asm volatile("" : "+r"(value));
    return value & mask;
}

/* Likewise, for a bound that is not a power of two. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(limit));
    return value;
}

static __always_inline const void *pointer(__u64 address)
{
    return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Makes a MAY_FAIL primitive throw. */
static __always_inline long hit_fail(struct hit *hit, __u64 address)
{
    hit->failed = 1;
    hit->fault_address = address;
    return 0;
}

static __always_inline void count_loss(enum loss kind, __u64 count)
{
    __sync_fetch_and_add(&control.lost[kind], count);
}

/* Counts a string that did not fit in MAXSTRINGLEN. */
long count_cut(void);
