/* The primitives for user stacks and addresses. They start a walk, and leave to user space what it cannot finish. */
#include "runtime/bpf/stack.bpf.h"
#include "runtime/bpf/unwind_x86.h"

/* A ticket is this mark, which no address has, above the slot's count of unfinished stacks. */
enum {
    COUNT_BITS = 40,
    TICKET_MARK = 0xa5c3e7,
};

/* By the id of the address space. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 2048);
    __type(key, __u64);
    __type(value, struct space_state);
} stack_spaces SEC(".maps");

static __always_inline void clear_frames(struct walk *walk, enum record_kind kind)
{
    walk->hash = STACK_SEED;
    walk->all_places = 0;
    walk->state.only_frame = 0;
    walk->stack.record.kind = kind;
    walk->stack.space = walk->stack.time = walk->stack.era = 0;
    walk->stack.frame_count = 0;
    walk->stack.end = WALK_WHOLE;
}

/* NULL if the task never runs in user mode, or has no memory any more. `is_leaving` takes the pending `ret` first. */
static __always_inline struct walk *start_walk(struct hit *hit, bool is_leaving)
{
    struct walk *walk = hit ? walk_of_slot(hit->slot) : NULL;
    if (!walk || !mapping_enter(walk))
        return NULL;
    void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    bpf_probe_read_kernel(walk->cursor.registers, sizeof walk->cursor.registers, registers);
    cursor_start(&walk->cursor);
    walk->window_words = 0;
    if (is_leaving)
        cursor_return(&walk->cursor, walk_read(walk, walk->cursor.sp));
    return walk->cursor.pc ? walk : NULL;
}

/* Says whose anonymous memory the frames are in, and when. Returns the space's mode. */
VERIFIED_ONCE long date_stack(struct walk *walk)
{
    if (!walk)
        return SPACE_UNKNOWN;
    __u64 space = walk->space;
    const struct space_state *known = bpf_map_lookup_elem(&stack_spaces, &space);
    __u32 mode = known ? known->mode : SPACE_UNKNOWN;
    walk->stack.era = known ? known->map_size : 0;
    walk->stack.space = space;
    if (mode != SPACE_TIMELESS)
        walk->stack.time = time_bucket(bpf_ktime_get_ns());
    return mode;
}

/* False if there is no stack. */
static __always_inline bool walk_up(struct walk *walk, enum record_kind kind)
{
    clear_frames(walk, kind);
    /* For a moment, exec leaves the old program's registers with the new one's memory. */
    if (!walk_fill_window(walk, walk->cursor.sp) && cursor_in_exec(&walk->cursor))
        return false;
    unwind_frames(walk);
    return true;
}

/* Frame pointers may have misled the walk, in anonymous code that user space may have rules for. */
static __always_inline bool must_start_over(struct walk *walk)
{
    long mode = walk->all_places & PLACE_ANONYMOUS ? date_stack(walk) : SPACE_TIMELESS;
    return mode == SPACE_UNKNOWN || mode == SPACE_COPIED;
}

static __always_inline __u64 provisional_id(const struct walk *walk, __u64 count)
{
    return ((__u64)walk->stack.record.slot << COUNT_BITS | count) * 2 * (STACK_SEED | 1);
}

/* False if the stack must stay as it is. */
static __always_inline bool leave_to_user_space(struct walk *walk)
{
    struct stack_record *stack = &walk->stack;
    bool starts_over = must_start_over(walk);
    if (starts_over)
        cursor_start(&walk->cursor);
    if ((!starts_over && stack->end != WALK_NO_TABLE) || !unwind_send_copy(walk))
        return false;
    if (starts_over)
        stack->frame_count = 0;
    stack->end = WALK_GOES_ON;
    stack->id = provisional_id(walk, ++walk->provisional_count);
    return true;
}

static __always_inline long take_stack(struct hit *hit, struct text *result, long is_leaving, enum record_kind kind)
{
    if (!result)
        return 0;
    struct walk *walk = start_walk(hit, is_leaving);
    if (!walk || !walk_up(walk, kind))
        return no_stack(result);
    if (!leave_to_user_space(walk)) {
        if (kind == RECORD_SIGHTING)
            stack_hash_words(walk, 2 * walk->stack.frame_count);
        walk->stack.id = stack_id(walk->hash, &walk->stack);
    }
    return stack_publish(walk, result);
}

VERIFIED_ONCE long kernel_unwind_user(struct hit *hit, struct text *result, long is_leaving)
{
    return take_stack(hit, result, is_leaving, RECORD_USER_STACK);
}

VERIFIED_ONCE long kernel_user_addresses(struct hit *hit, struct text *result, long is_leaving)
{
    return take_stack(hit, result, is_leaving, RECORD_SIGHTING);
}

/* Makes a stack of one frame at any address, of code or data. */
VERIFIED_ONCE long take_one_frame(struct walk *walk, __u64 address, __u32 kind)
{
    if (!walk)
        return 0;
    clear_frames(walk, kind);
    __u64 place = walk->facts.mm ? mapping_place(walk, address) : 0;
    if (!place && walk->facts.mm && mapping_find(walk, address) && mapping_describe(walk))
        place = walk->facts.found.region.origin + 2 * address;
    add_frame(walk, address, place);
    if (place & PLACE_ANONYMOUS && date_stack(walk) == SPACE_UNKNOWN)
        unwind_send_state(walk);
    if (!place || kind == RECORD_SIGHTING)
        walk->hash = stack_mix(walk->hash, address);
    walk->stack.id = stack_id(walk->hash, &walk->stack);
    return 0;
}

VERIFIED_ONCE long kernel_user_frame(struct hit *hit, struct text *result, __u64 address)
{
    struct walk *walk = hit ? walk_of_slot(hit->slot) : NULL;
    if (!walk || !result)
        return 0;
    if (address >> COUNT_BITS == TICKET_MARK)
        return stack_token(result, provisional_id(walk, address % (1ULL << COUNT_BITS)));
    if (!mapping_enter(walk))
        walk->facts.mm = 0;
    take_one_frame(walk, address, RECORD_USER_STACK);
    return stack_publish(walk, result);
}

static __always_inline long sighted(struct walk *walk, __u64 address, long remembers)
{
    if (remembers) {
        take_one_frame(walk, address, RECORD_SIGHTING);
        stack_publish(walk, NULL);
    }
    return address;
}

VERIFIED_ONCE long kernel_user_pc(struct hit *hit, long remembers, long is_leaving)
{
    struct walk *walk = start_walk(hit, is_leaving);
    return walk ? sighted(walk, walk->cursor.pc, remembers) : 0;
}

VERIFIED_ONCE long kernel_user_pc_at(struct hit *hit, long use, long is_leaving, __u64 depth)
{
    struct walk *walk = start_walk(hit, is_leaving);
    if (!walk || depth >= FRAME_CAPACITY || !walk_up(walk, RECORD_USER_STACK))
        return 0;
    __u64 address = depth < walk->stack.frame_count ? walk->frames[masked(depth, FRAME_CAPACITY - 1)].address : 0;
    if (must_start_over(walk) || (!address && walk->stack.end == WALK_NO_TABLE)) {
        if (use == ADDRESS_MAY_HAND_OFF)
            return ADDRESS_PENDING;
        /* In any case, that makes user space load the table for later hits. */
        walk->state.only_frame = depth + 1;
        if (leave_to_user_space(walk)) {
            stack_publish(walk, NULL);
            if (use == ADDRESS_IS_NAMED)
                return (long)((__u64)TICKET_MARK << COUNT_BITS | walk->provisional_count);
        }
        if (!address)
            count_loss(LOST_FRAME, 1);
    }
    return address ? sighted(walk, address, use != ADDRESS_IS_NAMED) : 0;
}
