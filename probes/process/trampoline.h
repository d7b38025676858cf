/*
 * Whether the kernel may replace a function's return address with its trampoline's. That harms a program which reads
 * the address, unwinds through it, or moves between stacks while it is pending.
 */
#pragma once

#include "probes/process/exits.h"
#include "probes/process/site.h"

struct trampolines {
    const struct subject *subject;
    struct disassembler *disassembler;
    GHashTable *exits; /* by address, for all points in the file */
    enum {
        COMPANY_UNJUDGED,
        COMPANY_PLAIN,   /* all the code that is known to run beside the file is plain C */
        COMPANY_UNKNOWN, /* so is the file, but it is a library whose users are not known */
        COMPANY_UNSAFE,
    } company;
    bool has_signal_stack; /* some of that code sets one up */
};

bool trampolines_init(struct trampolines *trampolines, const struct subject *subject, GError **error);
void trampolines_deinit(struct trampolines *trampolines);

const struct exits *trampolines_exits(struct trampolines *trampolines, uint64_t function);
bool trampoline_is_safe(struct trampolines *trampolines, const struct source_point *function);

/* malloc and its kin neither throw nor call back, even in an allocator that is written in C++. */
bool is_allocator(const struct source_point *function);
bool is_go(const struct binary *binary);
