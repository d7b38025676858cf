/* What the parts of the runtime that run a hit share. */
#pragma once

#include "lang/bpf/slot.h"
#include "runtime/bpf/words.bpf.h"

static __always_inline struct batch *batch_of(struct slot *slot)
{
    return (struct batch *)slot->output.words;
}

static __always_inline void *packet_end(struct packet *packet)
{
    return (char *)packet->words + masked(packet->length, PACKET_CAPACITY - 8);
}

/* output.bpf.c */
long send_output(struct slot *slot);
long start_record(struct slot *slot, __u64 header, __u64 size);
long pack_number(struct packet *packet, __u64 number);
long wake_reader(void);

/* task.bpf.c */
long kernel_pid(void);
long kernel_user_registers(void);
long kernel_in_compat_syscall(void);
long kernel_in_target_set(__u64 pid);
