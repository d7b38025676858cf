/* Sends user space all that it needs to finish a stack. */
#include "runtime/bpf/registers_x86.h"
#include "runtime/bpf/stack.bpf.h"

enum {
    MOST_MAPPINGS = 1 << 14,
    COPY_BYTES = 512 << 10,
    SHORT_COPY_BYTES = 32 << 10,
};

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
    read_facts(walk, PEEK_PROBES);
    state->probes = walk->facts.probes;
    state->space = walk->space;
    state->time = bpf_ktime_get_ns();
    state->started = walk->facts.started;
    state->process = kernel_pid();
    state->thread = kernel_tid();
    state->user = bpf_get_current_uid_gid();
    state->has_new_regions = has_new_regions;
    state->code = walk_read_code(walk, state->cursor.pc);
    state->code_before = walk_read_code(walk, state->cursor.pc - 1);
    return walk_send(walk, &state->record, RECORD_STATE, sizeof *state, BPF_RB_FORCE_WAKEUP);
}

/* Only introduces the process. */
VERIFIED_ONCE long unwind_send_state(struct walk *walk)
{
    return walk && send_state(walk, false);
}

VERIFIED_ONCE long send_pages(struct walk *walk, __u64 start, __u64 end)
{
    if (!walk)
        return 0;
    walk->next_address = start & ~7ULL;
    walk->last_address = end;
    return bpf_loop(COPY_BYTES / STACK_PAGE + 2, send_page, &walk, 0);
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
    if (waiting > stack_settings.ring_size / 8 * 7 || !send_state(walk, has_new_regions))
        return false;
    if (has_new_regions) {
        walk->sent_generation = walk->generation;
        walk->finder.entry = 0;
        walk->next_address = 0;
        bpf_loop(MOST_MAPPINGS, send_region, &context, 0);
    }
    probes_send_returns(walk);
    send_stack_memory(walk, waiting < stack_settings.ring_size / 4 ? COPY_BYTES : SHORT_COPY_BYTES);
    return true;
}
