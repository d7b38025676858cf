/*
 * Records on their way to user space. Prints may fill only three quarters of the ring, and a hit that may hand off
 * starts only below that mark, so that hand-offs, additions and errors find room.
 */
#include "runtime/bpf/hit.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

static __always_inline bool is_crowded(__u64 waiting)
{
    return waiting + control.spilled > settings.ring_size / 4 * 3;
}

/* A wake-up costs microseconds, so there is at most one for each time that user space drains the ring. */
static __always_inline __u64 wake_flag(bool is_urgent)
{
    if (!is_urgent || control.awake)
        return BPF_RB_NO_WAKEUP;
    control.awake = true;
    return BPF_RB_FORCE_WAKEUP;
}

VERIFIED_ONCE long wake_reader(void)
{
    struct batch nothing = {0};
    return bpf_ringbuf_output(&ring, &nothing, sizeof nothing, wake_flag(true));
}

VERIFIED_ONCE long send_output(struct slot *slot)
{
    if (!slot)
        return 0;
    __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA), flags = batch_of(slot)->flags;
    bool is_refused = is_crowded(waiting) && !(flags | slot->additions);
    if (is_refused || bpf_ringbuf_output(&ring, slot->output.words, masked(slot->output.length, PACKET_CAPACITY - 1),
                                         wake_flag(flags || waiting > settings.wake_mark))) {
        count_loss(LOST_OUTPUT, slot->prints);
        count_loss(LOST_ADDITION, slot->additions);
        count_loss(LOST_HAND_OFF, flags & BATCH_HANDS_OFF);
        slot->is_ignored |= flags & BATCH_HANDS_OFF;
    } else {
        slot->handed_off += flags & BATCH_HANDS_OFF;
    }
    slot->output.length = sizeof(struct batch);
    slot->prints = slot->additions = 0;
    return 0;
}

VERIFIED_ONCE long pack_number(struct packet *packet, __u64 number)
{
    if (!packet)
        return 0;
    *(__u64 *)packet_end(packet) = number;
    packet->length += sizeof number;
    return 0;
}

VERIFIED_ONCE long pack_text(struct packet *packet, const struct text *text)
{
    if (packet && text)
        packet->length += copy_whole_words(packet_end(packet), text);
    return 0;
}

/* `size` is the most that the record's values can take. */
VERIFIED_ONCE long start_record(struct slot *slot, __u64 header, __u64 size)
{
    if (!slot)
        return 0;
    if (slot->output.length + sizeof header + size > settings.output_room) {
        /* An exit() takes effect with the hit's last batch. */
        __u16 flags = batch_of(slot)->flags;
        batch_of(slot)->flags = 0;
        send_output(slot);
        batch_of(slot)->flags = flags;
    }
    enum record_kind kind = header & RECORD_KIND_MASK;
    if (kind == RECORD_PRINT)
        slot->prints++;
    else if (kind == RECORD_ADDITION)
        slot->additions++;
    else
        batch_of(slot)->flags |= kind == RECORD_ERROR ? BATCH_FAILS : BATCH_HANDS_OFF;
    return pack_number(&slot->output, header);
}

VERIFIED_ONCE long kernel_claim_room(void)
{
    if (!is_crowded(bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA)))
        return 0;
    count_loss(LOST_HAND_OFF, 1);
    return 1;
}

VERIFIED_ONCE long report_uncaught(struct slot *slot, const struct text *message)
{
    if (!slot || !message)
        return 0;
    slot->has_thrown = false;
    if (settings.suppress_errors) {
        __sync_fetch_and_add(&control.suppressed_errors, 1);
        return 0;
    }
    control.live = false;
    control.failed = true;
    __u64 origin = slot->error_origin;
    start_record(slot,
                 RECORD_ERROR | origin >> ERROR_ORIGIN_SHIFT << RECORD_INDEX_SHIFT | (origin & ERROR_HAS_ADDRESS) << 32,
                 3 * sizeof(__u64) + message->length);
    pack_number(&slot->output, slot->hit.fault_address);
    return pack_text(&slot->output, message);
}
