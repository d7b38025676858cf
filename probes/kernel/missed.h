/* The hits that a kprobe skipped: it was inside another, or had no slot left to remember a return. */
#pragma once

#include <stdint.h>

/* `link` is the descriptor of a kprobe's attachment, or a kprobe_multi's. */
uint64_t kprobe_link_missed(int link);
