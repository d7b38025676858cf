/*
 * From Linux 6.11 the trampoline of return probes makes a system call. Until 6.14, and 6.12.14, a seccomp filter saw
 * that call, and one that refused it crashed the program.
 */
#pragma once

#include "probes/process/site.h"

/* Whether this kernel is one of those, and a process that the subject reaches may have a filter. */
bool seccomp_may_stop_trampolines(const struct subject *subject);
