/* Layouts that generated code, the prebuilt BPF runtime and user space agree on. Compiled for all three. */
#pragma once

#include <linux/types.h>

enum {
    TEXT_CAPACITY = 4096, /* the most that MAXSTRINGLEN can be in the kernel; a power of two */
    TEXT_SLACK = 64,
    SLOTS_PER_CPU = 4, /* how many hits can be under way on one CPU, nested or preempted */
};

/*
 * A string in the kernel. There is no final NUL, and the bytes past `length` mean nothing. The full size is for the
 * verifier's sake: the real room is the longest value that the compiler expects there, rounded up to 8 bytes, so
 * write no further than that. Reading is safe up to the full size.
 */
struct text {
    __u64 length;
    char bytes[TEXT_CAPACITY + TEXT_SLACK];
};

/*
 * Deferred text: a token inside a string, followed by `length` bytes of payload. It starts with a NUL, which no
 * other string can hold, so a traced program cannot forge one. A token that a cut left incomplete stands for nothing.
 */
struct token {
    __u8 mark; /* 0 */
    __u8 kind; /* TOKEN_STACK, or an enum stack_style: the payload, a string that may hold tokens, in that style */
    __u16 length;
} __attribute__((packed));

enum {
    TOKEN_STACK = 0, /* the payload is the stack's 64-bit id. The empty stack is "" */
    STACK_TOKEN_SIZE = 12,
};

/* A conversion's style: its letter in the low byte, and these. A negative width or precision is absent. */
enum {
    FORMAT_LETTER = 0xff,
    FORMAT_LEFT = 1 << 8,
    FORMAT_ZERO = 1 << 9,
    FORMAT_PLUS = 1 << 10,
    FORMAT_SPACE = 1 << 11,
    FORMAT_ALTERNATE = 1 << 12,
    FORMAT_PRECISE = 1 << 13, /* it has a precision, so a negative one came from `*` and counts as 0 */
    FORMAT_WIDEST = 65535,    /* the most padding */
};

/* The state of one hit. It starts a slot, which is the hit's own until it ends. */
struct hit {
    __u32 slot; /* cpu * SLOTS_PER_CPU + n: an index for other scratch memory */
    __u32 failed;
    __u64 fault_address;
};

/* What becomes of a user frame's address. That decides what can stand for one that the kernel cannot reach yet. */
enum address_use {
    ADDRESS_IS_NAMED,     /* at once and nothing else, so a ticket for its name will do */
    ADDRESS_IS_KEPT,      /* it is 0, and counted as lost */
    ADDRESS_MAY_HAND_OFF, /* it is ADDRESS_PENDING, and the handler goes on in user space */
};

enum {
    ADDRESS_PENDING = -1,
};
