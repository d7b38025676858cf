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

/* The task's uprobe state, or 0. */
static __always_inline __u64 task_probes(struct walk *walk)
{
    return stack_settings.task_probes == ~0U ? 0 : walk_peek(walk, bpf_get_current_task(), stack_settings.task_probes);
}

static __always_inline bool next_return(struct walk *walk)
{
    __u64 instance = walk->next_address;
    if (!instance)
        return false;
    walk->probed.at = walk_peek(walk, instance, stack_settings.return_stack);
    walk->probed.address = walk_peek(walk, instance, stack_settings.return_address);
    walk->next_address = walk_peek(walk, instance, stack_settings.return_next);
    return true;
}

static long match_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    if (!next_return(walk))
        return 1;
    if (walk->probed.at != walk->cursor.sp - walk->cursor.word)
        return 0;
    walk->cursor.pc = walk->probed.address;
    return 1;
}

/* If the pc is in the return trampoline, or in the copy of a probed instruction, puts back the real one. */
VERIFIED_ONCE long unwind_real_pc(struct walk *walk)
{
    __u64 probes = walk ? task_probes(walk) : 0;
    if (!probes)
        return false;
    struct cursor *cursor = &walk->cursor;
    __u64 pc = cursor->pc;
    if (cursor->has_registers) {
        __u64 progress = pc - walk_peek(walk, probes, stack_settings.probes_slot);
        if (progress < PROBE_SLOT_BYTES && walk_peek(walk, probes, stack_settings.probes_active))
            cursor->pc = walk_peek(walk, probes, stack_settings.probes_address) + progress;
    } else if (pc % STACK_PAGE == 0) {
        struct walk *context = walk;
        walk->next_address = walk_peek(walk, probes, stack_settings.probes_returns);
        bpf_loop(MOST_RETURNS, match_return, &context, 0);
    }
    return cursor->pc != pc;
}

static long send_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    return !next_return(walk) ||
           !walk_send(walk, &walk->probed.record, RECORD_RETURN, sizeof walk->probed, BPF_RB_NO_WAKEUP);
}

static long send_region(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    struct finder *finder = &walk->finder;
    if (!mapping_seek(walk, walk->next_address)) {
        walk->sent_generation = 0;
        return 0;
    }
    walk->next_address = finder->slot_last + 1;
    if (mapping_is_code(finder)) {
        mapping_read_bounds(walk);
        if (!mapping_describe(walk) ||
            !walk_send(walk, &finder->found.record, RECORD_REGION, sizeof finder->found, BPF_RB_NO_WAKEUP))
            walk->sent_generation = 0;
    }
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
    __u64 leader = walk_peek(walk, bpf_get_current_task(), stack_settings.task_leader);
    state->space = walk->space;
    state->time = bpf_ktime_get_ns();
    state->started = walk_peek(walk, leader, stack_settings.task_start_time);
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

/* Sets the range of the stack to copy: up to where it began, or to the end of its mapping. */
static __always_inline void choose_pages(struct walk *walk, __u64 most)
{
    const struct cursor *cursor = &walk->cursor;
    __u64 size = cursor->stack_bottom - cursor->sp;
    if (size > most)
        size = mapping_find(walk, cursor->sp) ? walk->finder.found.region.end - cursor->sp : most;
    /* An epilogue leaves saved registers below the stack pointer. */
    walk->next_address = (cursor->sp - RED_ZONE) & ~7ULL;
    walk->last_address = cursor->sp + (size < most ? size : most);
}

/* False if the ring has no room to spare: finished stacks come first. */
VERIFIED_ONCE long unwind_send_copy(struct walk *walk)
{
    if (!walk)
        return false;
    struct walk *context = walk;
    __u64 waiting = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA);
    bool has_room = waiting < STACK_RING_BYTES / 8 * 7;
    bool has_new_regions = has_room && walk->sent_generation != walk->generation;
    if (!send_state(walk, has_new_regions) || !has_room)
        return false;
    if (has_new_regions) {
        walk->sent_generation = walk->generation;
        walk->finder.file.thread = walk->state.thread;
        walk->finder.has_leaf = false;
        walk->next_address = 0;
        bpf_loop(MOST_MAPPINGS, send_region, &context, 0);
    }
    __u64 probes = task_probes(walk);
    walk->next_address = probes ? walk_peek(walk, probes, stack_settings.probes_returns) : 0;
    bpf_loop(MOST_RETURNS, send_return, &context, 0);
    choose_pages(walk, waiting < STACK_RING_BYTES / 4 ? COPY_BYTES : SHORT_COPY_BYTES);
    bpf_loop(COPY_BYTES / STACK_PAGE + 2, send_page, &context, 0);
    return true;
}
