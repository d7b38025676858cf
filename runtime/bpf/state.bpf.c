/* The state of the whole run. */
#include "runtime/bpf/runtime.bpf.h"

const volatile struct settings settings;

char program_license[] SEC("license") = "GPL";

struct control control;

/* The kernel wants a type for each function of a program. Generated functions borrow this one's. */
VERIFIED_PER_CALL long handler(void *context)
{
    return context != NULL;
}

VERIFIED_ONCE long count_cut(void)
{
    __sync_fetch_and_add(&control.lost[LOST_TEXT], 1);
    return 0;
}
