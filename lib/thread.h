/* Threads that leave signals to the main one, but for those that they bring on themselves. */
#pragma once

#include <glib.h>

/* NULL if it cannot be started. */
GThread *thread_start(GThreadFunc run, void *context, GError **error);
/* Gives the calling thread the highest priority among ordinary tasks, if the kernel allows. */
void thread_outrank_others(void);
/* One round of waiting for a BPF handler to get on. `tries` starts as 0. */
void wait_for_handler(unsigned *tries);
/* Calls `work` for each index below `count`, on at most `threads` threads, of which the caller's is one. */
void threads_share(size_t count, unsigned threads, void (*work)(size_t index, void *context), void *context);
