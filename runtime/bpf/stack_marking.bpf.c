/* The kernel's part in marking the stacks that a script still holds (runtime/kernel/marking.c). */
#include "runtime/bpf/stack.bpf.h"

struct stack_control stack_control;

static long report_token(__u64 index, const struct text **context)
{
    const char *at = (*context)->bytes + masked(index, TEXT_CAPACITY - 1);
    if (at[0] || at[1] != TOKEN_STACK || at[2] != sizeof(__u64))
        return 0;
    struct read_record record = {.record.kind = RECORD_STACK_READ};
    bpf_probe_read_kernel(&record.id, sizeof record.id, at + sizeof(struct token));
    if (bpf_ringbuf_output(&stack_ring, &record, sizeof record, BPF_RB_NO_WAKEUP))
        stack_control.has_missed_read = true;
    return 0;
}

/* For each string that is read from a global and may hold a token. */
VERIFIED_ONCE long report_stacks_in(const struct text *text)
{
    const struct text *context = text;
    if (text && stack_control.reports_reads)
        bpf_loop(text->length, report_token, &context, 0);
    return 0;
}
