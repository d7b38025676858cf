/* Tells user space when modules come and go, since one may get the addresses of another. */
#include "runtime/bpf/stack.bpf.h"

static __always_inline long send_module(__u64 module, enum record_kind kind)
{
    struct module_record record = {.record.kind = kind, .time = bpf_ktime_get_ns()};
    bpf_probe_read_kernel_str(record.name, sizeof record.name, pointer(module + stack_settings.module_name));
    if (bpf_ringbuf_output(&stack_ring, &record, sizeof record, BPF_RB_NO_WAKEUP))
        stack_control.missed_module = record.time;
    return 0;
}

/* The tracepoint comes before the module's code runs. */
VERIFIED_PER_CALL long note_module_load(const __u64 *arguments)
{
    send_module(arguments[0], RECORD_MODULE_LOAD);
    __sync_fetch_and_add(&stack_control.code_era, 1);
    return 0;
}

VERIFIED_PER_CALL long note_module_free(const __u64 *arguments)
{
    return send_module(arguments[0], RECORD_MODULE_FREE);
}
