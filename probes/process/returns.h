/*
 * Return probes. The kernel's own replace a function's return address with a trampoline's. That kills a program
 * whose exception, coroutine or moving stack meets it, and misses calls more than 64 deep. So the function's return
 * instructions are probed instead. The trampoline, which is quicker, serves where neither can happen, and where it
 * is safe and those instructions do not tell all.
 */
#pragma once

#include "lib/disassembler.h"
#include "probes/process/site.h"

struct returns {
    const struct subject *subject;
    struct disassembler *disassembler;
    bool may_use_trampoline;
};

bool returns_init(struct returns *returns, const struct subject *subject, GError **error);
void returns_deinit(struct returns *returns);

/* Makes the return site of the function at `start`, whose entry site is given. NULL if there is no safe way. */
struct user_site *returns_site(const struct returns *returns, struct user_site *entry, const struct source_point *start,
                               GError **error);

bool is_go(const struct binary *binary);
