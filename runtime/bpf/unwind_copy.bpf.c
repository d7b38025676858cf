/* Sends user space all that it needs to finish a stack, and sees through what uprobes do to one. */
#include "runtime/bpf/registers_x86.h"
#include "runtime/bpf/stack.bpf.h"

enum {
    MOST_MAPPINGS = 1 << 14,
    MOST_RETURNS = 64, /* the kernel nests no more return probes */
    PROBE_SLOT_BYTES = 128,
    COPY_BYTES = 512 << 10,
    SHORT_COPY_BYTES = 32 << 10,
};

static __always_inline void read_task_facts(struct walk *walk, enum peek_list list)
{
    walk->facts.task = bpf_get_current_task();
    read_facts(walk, list);
}

static __always_inline bool next_return(struct walk *walk)
{
    if (!walk->facts.next_return)
        return false;
    read_facts(walk, PEEK_RETURN);
    return true;
}

static long match_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    if (!next_return(walk))
        return 1;
    if (walk->facts.probed.at != walk->cursor.sp - walk->cursor.word)
        return 0;
    walk->cursor.pc = walk->facts.probed.address;
    return 1;
}

/* If the pc is in the return trampoline, or in the copy of a probed instruction, puts back the real one. */
VERIFIED_ONCE long unwind_real_pc(struct walk *walk)
{
    if (!walk)
        return false;
    struct walk *context = walk;
    struct cursor *cursor = &walk->cursor;
    const struct facts *facts = &walk->facts;
    __u64 pc = cursor->pc;
    read_task_facts(walk, PEEK_PROBES);
    if (facts->probe_active && pc - facts->probe_slot < PROBE_SLOT_BYTES)
        cursor->pc += facts->probe_address - facts->probe_slot;
    else if (pc % STACK_PAGE == 0)
        bpf_loop(MOST_RETURNS, match_return, &context, 0);
    return cursor->pc != pc;
}

static long send_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    return !next_return(walk) ||
           !walk_send(walk, &walk->facts.probed.record, RECORD_RETURN, sizeof walk->facts.probed, BPF_RB_NO_WAKEUP);
}

static long send_region(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    struct region_record *found = &walk->facts.found;
    if (!mapping_seek(walk, walk->next_address) ||
        (mapping_is_code(&walk->facts) &&
         !(mapping_describe(walk) && walk_send(walk, &found->record, RECORD_REGION, sizeof *found, BPF_RB_NO_WAKEUP))))
        walk->sent_generation = 0;
    walk->next_address = walk->finder.slot_last + 1;
    return !walk->next_address;
}

static long send_page(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    __u64 address = walk->next_address;
    if (address >= walk->last_address)
        return 1;
    __u64 size = STACK_PAGE - masked(address, STACK_PAGE - 1);
    walk->memory.address = address;
    walk->next_address += size;
    /* A large frame may have pages that were never touched. */
    if (bpf_probe_read_user(walk->window, size, (void *)address))
        return 0;
    return !walk_send(walk, &walk->memory.record, RECORD_MEMORY, sizeof walk->memory + size, BPF_RB_NO_WAKEUP);
}

static __always_inline bool send_state(struct walk *walk, bool has_new_regions)
{
    struct state_record *state = &walk->state;
    read_task_facts(walk, PEEK_TASK);
    state->space = walk->space;
    state->time = bpf_ktime_get_ns();
    state->started = walk->facts.started;
    state->process = kernel_pid();
    state->thread = kernel_tid();
    state->user = bpf_get_current_uid_gid();
    state->has_new_regions = has_new_regions;
    bpf_probe_read_user(&state->code, sizeof state->code, (void *)state->cursor.pc);
    return walk_send(walk, &state->record, RECORD_STATE, sizeof *state, BPF_RB_FORCE_WAKEUP);
}

/* Only introduces the process. */
VERIFIED_ONCE long unwind_send_state(struct walk *walk)
{
    return walk && send_state(walk, false);
}

static __always_inline void send_pages(struct walk *walk, __u64 start, __u64 end)
{
    struct walk *context = walk;
    walk->next_address = start & ~7ULL;
    walk->last_address = end;
    bpf_loop(COPY_BYTES / STACK_PAGE + 2, send_page, &context, 0);
}

/* From the stack pointer to where the thread's stack began, but no more than `most` bytes of each stack. */
static __always_inline void send_stack_memory(struct walk *walk, __u64 most)
{
    __u64 sp = walk->cursor.sp, end = sp + most;
    /* C libraries put a thread's own data just above its stack. */
    __u64 home = walk->state.thread == walk->state.process ? walk->cursor.stack_bottom : walk->facts.thread_pointer;
    if (home - sp <= most) {
        end = home;
    } else {
        /* A signal handler on a stack of its own leads back there. */
        send_pages(walk, home - most / 8, home);
        if (mapping_find(walk, sp) && walk->facts.found.region.end < end)
            end = walk->facts.found.region.end;
    }
    /* An epilogue leaves saved registers below the stack pointer. */
    send_pages(walk, sp - RED_ZONE, end);
}

/* False if the ring has no room to spare: finished stacks come first. */
VERIFIED_ONCE long unwind_send_copy(struct walk *walk)
{
    if (!walk)
        return false;
    struct walk *context = walk;
    __u64 waiting = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA);
    bool has_new_regions = walk->sent_generation != walk->generation;
    if (waiting > STACK_RING_BYTES / 8 * 7 || !send_state(walk, has_new_regions))
        return false;
    if (has_new_regions) {
        walk->sent_generation = walk->generation;
        walk->finder.has_leaf = false;
        walk->next_address = 0;
        bpf_loop(MOST_MAPPINGS, send_region, &context, 0);
    }
    read_facts(walk, PEEK_PROBES);
    bpf_loop(MOST_RETURNS, send_return, &context, 0);
    send_stack_memory(walk, waiting < STACK_RING_BYTES / 4 ? COPY_BYTES : SHORT_COPY_BYTES);
    return true;
}
