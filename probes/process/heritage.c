#include "probes/process/heritage.h"

#include "lib/btf.h"
#include "probes/process/trace_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NEVER_SWAPPED = PERF_SAMPLE_READ | PERF_SAMPLE_TID, /* samples that hold their own task's count */
};

struct heritage {
    bool is_known, is_possible;
    struct trace_events *events;
};

static struct heritage *heritage_of(struct probes *probes)
{
    static const char key;
    return probes_state(probes, &key, sizeof(struct heritage));
}

static int open_event(struct perf_event_attr event, pid_t thread)
{
    event.size = sizeof event;
    event.disabled = true; /* the breakpoints and the program do not depend on it */
    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool hold_event(struct perf_event_attr event, pid_t thread, struct probes *holder)
{
    int descriptor = open_event(event, thread);
    if (descriptor >= 0)
        probes_hold(holder, descriptor);
    return descriptor >= 0;
}

/* Older kernels refuse the flags before they look for the type, of which there is none. */
bool heritage_can_be_swapped(void)
{
    struct perf_event_attr trial = {.type = INT32_MAX, .inherit = true, .sample_type = NEVER_SWAPPED};
    return open_event(trial, 0) < 0 && errno != ENOENT;
}

/* What __uprobe_key follows. */
static bool kernel_shows_keys(void)
{
    static const char *const members[] = {
        "task_struct.utask",    "uprobe_task.vaddr", "uprobe_dispatch_data.tu",
        "trace_uprobe.tp.args", "probe_arg.code",    "fetch_insn.immediate",
    };
    const struct btf_types *kernel = btf_kernel(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (!kernel || !btf_field(kernel, members[i]).found)
            return false;
    return true;
}

bool heritage_is_possible(struct probes *probes)
{
    struct heritage *heritage = heritage_of(probes);
    if (!heritage->is_known)
        heritage->is_possible = trace_events_can_be_defined() && kernel_shows_keys();
    heritage->is_known = true;
    return heritage->is_possible;
}

uint32_t heritage_create(struct probes *probes, const struct breakpoints *breakpoints, struct probes *holder)
{
    struct heritage *heritage = heritage_of(probes);
    if (!heritage->events && !(heritage->events = trace_events_create()))
        return 0;
    return trace_events_define(heritage->events, breakpoints, holder);
}

bool heritage_give(uint32_t event, pid_t thread, bool is_deferred, struct probes *holder)
{
    struct perf_event_attr inherited = {.type = PERF_TYPE_TRACEPOINT, .config = event, .inherit = true};
    inherited.sample_type = heritage_can_be_swapped() ? 0 : NEVER_SWAPPED;
    inherited.enable_on_exec = is_deferred; /* with which the kernel expects exec to set the breakpoints */
    return hold_event(inherited, thread, holder);
}

/* The kernel's pass for a process that is new to the event, here our own, serves all that have it. */
bool heritage_deliver(uint32_t event)
{
    int descriptor = open_event((struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = event}, 0);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool heritage_anchor(uint32_t event, pid_t process, struct probes *holder)
{
    return hold_event((struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = event}, process, holder);
}

void heritage_end(struct probes *probes)
{
    g_clear_pointer(&heritage_of(probes)->events, trace_events_destroy);
}
