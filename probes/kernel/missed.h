/* The hits that a kprobe skipped: it was inside another, or had no slot left to remember a return. */
#pragma once

#include <stdint.h>

/* `link` is the descriptor of an attachment to kernel functions. */
uint64_t kprobe_link_missed(int link);
