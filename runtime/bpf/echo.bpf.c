/*
 * A line that reports a write makes `tee` or the terminal write, which would print another. So the prints of such a hit
 * are dropped and counted. The rest of it takes effect.
 */
#include "runtime/bpf/hit.bpf.h"
#include "runtime/bpf/registers_x86.h"

enum {
    TASK_STACK_BYTES = 16 << 10,
};

static __always_inline bool carries_output(void)
{
    long pid = kernel_pid();
    for (int i = 0; i < MOST_ECHOES && settings.echoes[i]; i++)
        if (pid == settings.echoes[i])
            return true;
    return false;
}

/* An interrupt is no work of the task's. It either has a stack of its own, or came outside any system call. */
static __always_inline bool is_reading_or_writing(const void *context)
{
    __u64 depth = bpf_task_pt_regs(bpf_get_current_task_btf()), call = 0;
    asm volatile("%0 -= %1" : "+r"(depth) : "r"(context));
    bpf_probe_read_kernel(&call, sizeof call, pointer(kernel_user_registers() + SAVED_CALL * sizeof call));
    return depth < TASK_STACK_BYTES && call <= CALL_WRITEV &&
           (1 << CALL_READ | 1 << CALL_WRITE | 1 << CALL_READV | 1 << CALL_WRITEV) >> call & 1;
}

VERIFIED_PER_CALL long drop_echo(struct slot *slot, const void *context, long is_raised_by_task)
{
    if (!settings.echoes[0] || !carries_output() || !(is_raised_by_task || is_reading_or_writing(context)))
        return 0;
    /* The last words of a run feed nothing. */
    struct batch *batch = batch_of(slot);
    if (batch->flags & (BATCH_EXITS | BATCH_FAILS))
        return 0;
    /* Only user space can take prints apart from the rest. */
    if (batch->flags || slot->additions) {
        batch->flags |= BATCH_IS_ECHO;
        return 0;
    }
    count_loss(LOST_ECHO, slot->prints);
    slot->prints = 0;
    slot->output.length = sizeof(struct batch);
    return 0;
}
