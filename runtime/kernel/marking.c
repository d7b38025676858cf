/*
 * Hits go on while stacks are marked (runtime/stacks/raw.h). So for that time the kernel sends each stack anew, and
 * reports each that a hit reads from a global: it could move to where the marking has already been.
 */
#include "runtime/kernel/state.h"
#include "runtime/stacks/capture.h"

/* False if one of them is waiting for a page, which can take any time. */
static bool await_hits_under_way(struct kernel *kernel)
{
    unsigned count = kernel->layout->slot_count;
    g_autofree uint64_t *hits = g_new(uint64_t, count);
    for (unsigned i = 0; i < count; i++) {
        const struct slot *slot = slot_at(kernel, i);
        hits[i] = __atomic_load_n(&slot->hits, __ATOMIC_SEQ_CST);
        hits[i] -= !__atomic_load_n(&slot->is_busy, __ATOMIC_SEQ_CST);
    }
    turn_epoch(kernel, 0);
    for (unsigned i = 0; i < count; i++) {
        const struct slot *slot = slot_at(kernel, i);
        if (__atomic_load_n(&slot->is_busy, __ATOMIC_SEQ_CST) &&
            __atomic_load_n(&slot->hits, __ATOMIC_SEQ_CST) == hits[i])
            return false;
    }
    return true;
}

bool kernel_begin_marking(struct kernel *kernel)
{
    if (!kernel->capture)
        return true;
    /* A hit that sent its stack before the marking began may not have noted that yet. */
    turn_epoch(kernel, 0);
    if (!capture_begin_marking(kernel->capture) || !await_hits_under_way(kernel))
        return false;
    kernel_snapshot(kernel);
    return true;
}

bool kernel_end_marking(struct kernel *kernel)
{
    return !kernel->capture || capture_end_marking(kernel->capture);
}
