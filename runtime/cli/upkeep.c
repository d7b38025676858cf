#include "runtime/cli/upkeep.h"

#include "runtime/cli/timers.h"
#include "runtime/stacks/raw.h"

#define LEAST_PAUSE_NS (NS_PER_SECOND / 2)

enum {
    PAUSE_PER_WORK = 20,
};

static void reclaim(struct session *session)
{
    raw_stacks_begin_marking(stacks_raw(session->stacks));
    bool can_sweep = !session->kernel || kernel_begin_marking(session->kernel);
    if (can_sweep) {
        vm_mark_globals(session->vm);
        export_mark_stacks(session->exporter);
    }
    if (session->kernel)
        can_sweep &= kernel_end_marking(session->kernel);
    if (can_sweep)
        stacks_sweep(session->stacks);
}

void upkeep_stacks(struct session *session)
{
    stacks_tend(session->stacks, false);
    uint64_t now_ns = monotonic_ns();
    if (now_ns < MAX(session->reclaim_ns, session->start_ns + LEAST_PAUSE_NS) ||
        !raw_stacks_are_crowded(stacks_raw(session->stacks)))
        return;
    uint64_t work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    reclaim(session);
    session->reclaim_ns = now_ns + MAX(LEAST_PAUSE_NS, PAUSE_PER_WORK * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - work_ns));
}
