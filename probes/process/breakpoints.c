#include "probes/process/breakpoints.h"

#include "probes/perf_event.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What libbpf 1.1 and its kernel headers lack. */
enum {
    ATTACH_UPROBE_MULTI = 48,
    MULTI_RETURN = 1,
    KERNEL_NOT_SUPPORTED = 524,
    SEMAPHORE_SHIFT = 32,
};

struct multi_request {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags, process, padding;
};

static int create_link(const struct breakpoints *breakpoints, size_t first, size_t count, pid_t process)
{
    struct multi_request request = {
        .program = breakpoints->program,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)breakpoints->path,
        .offsets = (uintptr_t)(breakpoints->offsets + first),
        .semaphores = (uintptr_t)(breakpoints->semaphores + first),
        .cookies = (uintptr_t)(breakpoints->cookies + first),
        .count = count,
        .flags = breakpoints->uses_trampoline ? MULTI_RETURN : 0,
        .process = process,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

/*
 * Only a kernel that has such links looks far enough to refuse a folder. At first they followed one thread rather
 * than its process; the change that mended that also began to refuse negative ids.
 */
static void *try_shared_link(void *unused G_GNUC_UNUSED)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    uint64_t zero = 0;
    struct breakpoints trial = {.path = "/", .offsets = &zero, .semaphores = &zero, .cookies = &zero};
    trial.program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &options);
    if (trial.program < 0)
        return NULL;
    bool works =
        create_link(&trial, 0, 1, 0) < 0 && errno == EBADF && create_link(&trial, 0, 1, -1) < 0 && errno == EINVAL;
    close(trial.program);
    return GINT_TO_POINTER(works);
}

bool breakpoints_share_a_link(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, try_shared_link, NULL) != NULL;
}

struct program_kind breakpoints_program_kind(void)
{
    return (struct program_kind){
        .type = BPF_PROG_TYPE_KPROBE,
        .attach_type = (enum bpf_attach_type)(breakpoints_share_a_link() ? ATTACH_UPROBE_MULTI : 0),
    };
}

static bool is_refusal(int reason)
{
    return reason == KERNEL_NOT_SUPPORTED || reason == EOPNOTSUPP || reason == ENOEXEC;
}

/* One refused instruction fails its whole link, so that is tried again in halves. */
static bool set_shared(struct breakpoints *breakpoints, size_t first, size_t count, pid_t process,
                       struct probes *holder)
{
    int link = create_link(breakpoints, first, count, process);
    if (link >= 0)
        probes_hold(holder, link);
    else if (!is_refusal(errno))
        return false;
    else if (count == 1)
        breakpoints->refused[first] = true;
    else
        return set_shared(breakpoints, first, count / 2, process, holder) &&
               set_shared(breakpoints, first + count / 2, count - count / 2, process, holder);
    return true;
}

static bool set_each(struct breakpoints *breakpoints, pid_t process, struct probes *holder)
{
    struct perf_event_attr common = {.uprobe_path = (uintptr_t)breakpoints->path};
    if (!perf_event_choose_probe(&common, "uprobe", breakpoints->uses_trampoline)) {
        errno = ENOSYS;
        return false;
    }
    for (size_t i = 0; i < breakpoints->count; i++) {
        struct perf_event_attr event = common;
        event.probe_offset = breakpoints->offsets[i];
        event.config |= breakpoints->semaphores[i] << SEMAPHORE_SHIFT;
        if (perf_event_attach(holder, event, process ? process : -1, process ? -1 : 0, breakpoints->program,
                              breakpoints->cookies[i]))
            continue;
        if (!is_refusal(errno))
            return false;
        breakpoints->refused[i] = true;
    }
    return true;
}

bool breakpoints_set(struct breakpoints *breakpoints, pid_t process, struct probes *holder)
{
    if (breakpoints_share_a_link())
        return set_shared(breakpoints, 0, breakpoints->count, process, holder);
    return set_each(breakpoints, process, holder);
}
