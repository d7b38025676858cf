/* The kernel's two ways to set uprobes: one link for many (Linux 6.6), or a perf event for each. */
#pragma once

#include "probes/family.h"

/* Four arrays of `count`, by offset in the file. */
struct breakpoints {
    const char *path;
    int program;
    bool uses_trampoline;
    size_t count;
    uint64_t *offsets, *semaphores, *cookies;
    bool *refused; /* set for an instruction that the kernel cannot probe */
};

bool breakpoints_share_a_link(void);
/* How their program must be loaded. */
struct program_kind breakpoints_program_kind(void);

/* For one process, or for all if that is 0. `holder` keeps them. On failure errno says why. */
bool breakpoints_set(struct breakpoints *breakpoints, pid_t process, struct probes *holder);
