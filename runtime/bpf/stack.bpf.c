/* Turns frames into a token, and sends them to user space the first time. Also takes kernel stacks. */
#include "runtime/bpf/stack.bpf.h"

const volatile struct stack_settings stack_settings;

enum {
    SENT_STACKS = 1 << 16,
    WAKE_UP_BYTES = 1 << 18,
    MOST_OWN_FRAMES = 16,
    FRAME_WORDS = 2 * FRAME_CAPACITY,
};

/* Ids that user space has. One that another has pushed out is just sent again. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, SENT_STACKS);
    __type(key, __u32);
    __type(value, __u64);
} stack_sent SEC(".maps");

static __always_inline bool send_stack(struct walk *walk)
{
    struct stack_record *stack = &walk->stack;
    __u64 frame_size = stack->record.kind == RECORD_KERNEL_STACK ? sizeof(__u64) : sizeof(struct captured_frame);
    __u64 size = masked(sizeof *stack + stack->frame_count * frame_size, 0xffff);
    if (size > sizeof *stack + sizeof walk->frames)
        return false;
    if (stack->record.kind == RECORD_KERNEL_STACK)
        stack->time = bpf_ktime_get_ns();
    /* A finished stack can wait until someone asks for it, so wake the reader only now and then. */
    __u64 waiting = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA);
    bool wake = stack->end == WALK_GOES_ON || waiting % WAKE_UP_BYTES + size + BPF_RINGBUF_HDR_SZ >= WAKE_UP_BYTES;
    return !bpf_ringbuf_output(&stack_ring, stack, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* `result` may be NULL. */
VERIFIED_ONCE long stack_publish(struct walk *walk, struct text *result)
{
    if (!walk)
        return 0;
    __u64 id = walk->stack.id;
    __u32 index = id >> 48;
    __u64 *sent = bpf_map_lookup_elem(&stack_sent, &index);
    if (sent && *sent != id) {
        if (send_stack(walk)) {
            *sent = id;
        } else {
            stack_count(COUNTER_LOST);
            id = LOST_STACK;
        }
    }
    return result ? stack_token(result, id) : 0;
}

static long hash_word(__u64 index, struct walk **context)
{
    struct walk *walk = *context;
    walk->hash = stack_mix(walk->hash, ((__u64 *)walk->frames)[masked(index, FRAME_WORDS - 1)]);
    return 0;
}

/* Makes the hash that of the first words of `frames`. */
VERIFIED_ONCE long stack_hash_words(struct walk *walk, __u32 count)
{
    if (!walk)
        return 0;
    walk->hash = STACK_SEED;
    return bpf_loop(count, hash_word, &walk, 0);
}

VERIFIED_ONCE long stack_publish_kernel(struct walk *walk, struct text *result, __u32 count, __u32 end)
{
    if (!walk)
        return 0;
    struct stack_record *stack = &walk->stack;
    stack->record.kind = RECORD_KERNEL_STACK;
    stack->space = 0;
    stack->era = stack_control.code_era;
    stack->frame_count = count;
    stack->end = end;
    stack_hash_words(walk, count);
    stack->id = stack_id(walk->hash, stack);
    return stack_publish(walk, result);
}

/* Takes off the frames before the one at an address, if there is one among the first. Returns how many are left. */
VERIFIED_ONCE long stack_start_at(struct walk *walk, __u64 count, __u64 address)
{
    if (!walk)
        return 0;
    __u64 *words = (__u64 *)walk->frames;
    for (__u64 i = 0; i < MOST_OWN_FRAMES && i < count; i = opaque(i + 1)) {
        if (words[i] == address) {
            bpf_probe_read_kernel(words, masked((count - i) * sizeof *words, sizeof walk->frames - 1), words + i);
            return (long)(count - i);
        }
    }
    return (long)count;
}

static __always_inline long take_kernel_stack(void *context, struct hit *hit, struct text *result, __u64 first)
{
    struct walk *walk = walk_of_slot(hit->slot);
    if (!walk)
        return no_stack(result);
    __u64 room = stack_settings.max_kernel_frames * sizeof(__u64);
    long size = bpf_get_stack(context, walk->frames, room, 0);
    if (size < 0)
        return stack_publish_kernel(walk, result, 0, WALK_KERNEL_BUSY);
    if (!size)
        return no_stack(result);
    __u64 count = size / sizeof(__u64);
    return stack_publish_kernel(walk, result, first ? stack_start_at(walk, count, first) : count,
                                (__u64)size == room ? WALK_KERNEL_TOO_DEEP : WALK_KERNEL_ENDED);
}

VERIFIED_PER_CALL long kernel_kernel_stack(void *context, struct hit *hit, struct text *result)
{
    return take_kernel_stack(context, hit, result, 0);
}

VERIFIED_PER_CALL long kernel_kernel_stack_from(void *context, struct hit *hit, struct text *result, __u64 first)
{
    return take_kernel_stack(context, hit, result, first);
}

VERIFIED_ONCE long kernel_kernel_frame(struct hit *hit, struct text *result, __u64 address)
{
    struct walk *walk = hit ? walk_of_slot(hit->slot) : NULL;
    if (!walk)
        return 0;
    walk->frames[0].address = address;
    return stack_publish_kernel(walk, result, 1, WALK_WHOLE);
}
