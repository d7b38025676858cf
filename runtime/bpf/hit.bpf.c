/*
 * The start and end of a hit. A slot's busy flag is also how user space knows that a hit is under way: it changes the
 * epoch, then waits for each slot that is busy with the old one.
 */
#include "runtime/bpf/hit.bpf.h"

enum {
    PAGE_BYTES = 4096,
    SLEEPING_SLOTS = SLOTS_PER_CPU / 2,
};

VERIFIED_ONCE long hit_is_wanted(long skips_own)
{
    if (!skips_own && !settings.target_only)
        return true;
    long pid = kernel_pid();
    if (skips_own && pid == settings.own_pid)
        return false;
    return !settings.target_only || kernel_in_target_set(pid);
}

/* Returns the offset of the slot that it has claimed, or -1. */
VERIFIED_PER_CALL long begin_hit(char *slots, long skips_own)
{
    if (!control.live || !hit_is_wanted(skips_own))
        return -1;
    __u64 cpu = masked(bpf_get_smp_processor_id(), 0xffff);
    if (cpu >= settings.cpus)
        return -1;
    char *first = slots + cpu * SLOTS_PER_CPU * settings.slot_size;
#pragma nounroll
    for (__u64 n = 0; n < SLOTS_PER_CPU; n++) {
        struct slot *slot = (struct slot *)(first + n * settings.slot_size);
        if (__sync_lock_test_and_set(&slot->is_busy, 1))
            continue;
        __u64 epoch = *(volatile __u64 *)&control.epoch;
        slot->epoch = epoch;
        *batch_of(slot) = (struct batch){.epoch = epoch};
        if (settings.time_handlers)
            slot->started_ns = bpf_ktime_get_ns();
        /* From memory, so that the verifier sees one outcome and not one for each slot. */
        return *(volatile __u32 *)&slot->offset;
    }
    count_loss(LOST_SLOT, 1);
    return -1;
}

VERIFIED_ONCE long end_hit(struct slot *slot, struct handler_time *time)
{
    if (!slot || !time)
        return 0;
    /* Before the lock goes, so that lines come in the order of what they tell. */
    if (slot->output.length > sizeof(struct batch) || batch_of(slot)->flags)
        send_output(slot);
    if (slot->holds_lock) {
        slot->holds_lock = false;
        __sync_lock_test_and_set(&control.lock, 0);
    }
    if (settings.time_handlers && !slot->is_ignored) {
        __sync_fetch_and_add(&time->hits, 1);
        __sync_fetch_and_add(&time->nanoseconds, bpf_ktime_get_ns() - slot->started_ns);
    }
    slot->hits += 1 - slot->is_ignored;
    slot->is_ignored = false;
    barrier();
    slot->is_busy = false;
    return 0;
}

/* Brings in the page at which a read failed. It can take as long as the target likes, so user space does not wait. */
VERIFIED_ONCE long page_in(struct slot *slot)
{
    if (!slot)
        return 0;
    slot->hit.failed = false;
    /* Sleepers must leave slots for the hits that come meanwhile. */
    if (slot->hit.slot % SLOTS_PER_CPU >= SLEEPING_SLOTS)
        return 0;
    char byte;
    __u64 address = slot->hit.fault_address;
    if (bpf_probe_read_user(&byte, sizeof byte, pointer(address)) == 0)
        address = (address | (PAGE_BYTES - 1)) + 1;
    slot->is_asleep = true;
    bpf_copy_from_user(&byte, sizeof byte, pointer(address));
    __sync_lock_test_and_set(&slot->is_asleep, false);
    slot->epoch = *(volatile __u64 *)&control.epoch;
    batch_of(slot)->epoch = slot->epoch;
    return 0;
}

VERIFIED_ONCE long kernel_exit(struct slot *slot)
{
    if (!slot)
        return 0;
    control.live = false;
    control.exited = true;
    batch_of(slot)->flags |= BATCH_EXITS;
    return 0;
}

/* Gives up if the holder is on this CPU: it cannot go on until this hit ends. */
static long try_lock(__u64 round, void *context)
{
    (void)round;
    struct slot *slot = *(struct slot **)context;
    __u32 self = slot->hit.slot / SLOTS_PER_CPU + 1, holder = *(volatile __u32 *)&control.lock;
    if (!holder && !__sync_val_compare_and_swap(&control.lock, 0, self)) {
        slot->holds_lock = true;
        return 1;
    }
    if (holder == self)
        return 1;
    return 0;
}

VERIFIED_ONCE long kernel_take_lock(struct slot *slot)
{
    if (!slot || slot->holds_lock)
        return 0;
    struct slot *context = slot;
    bpf_loop(MAX_TURNS, try_lock, &context, 0);
    if (slot->holds_lock)
        return 0;
    count_loss(LOST_LOCK, 1);
    return 1;
}
