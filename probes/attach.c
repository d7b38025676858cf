/* Keeping attachments alive, and ending them quickly. */
#include "probes/family.h"

#include <bpf/bpf.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_CLOSERS = 64,
    QUICK_DESCRIPTORS = 2, /* fewer are not worth a thread */
};

bool probes_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error)
{
    /* An attachment can take a descriptor for each site and CPU. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    const struct site *first = sites->pdata[0];
    return first->family->attach(probes, sites, program, target, error);
}

void probes_hold(struct probes *probes, int descriptor)
{
    g_array_append_val(probes->held, descriptor);
}

/* struct bpf_link_info as Linux 6.7 has it. An older kernel leaves the counts at zero. */
struct link_info {
    uint32_t type, id, program, padding;
    union {
        struct {
            uint64_t addresses;
            uint32_t count, flags;
            uint64_t missed;
        } kprobe_multi;
        struct {
            uint32_t type, padding;
            uint64_t name;
            uint32_t name_length, offset;
            uint64_t address, missed;
        } perf_event;
    };
};

enum {
    LINK_KPROBE = 3,
    LINK_KRETPROBE = 4,
};

static uint64_t missed_by(int link)
{
    struct link_info info = {0};
    uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(link, &info, &size) != 0)
        return 0;
    if (info.type == BPF_LINK_TYPE_KPROBE_MULTI)
        return info.kprobe_multi.missed;
    bool is_kprobe = info.perf_event.type == LINK_KPROBE || info.perf_event.type == LINK_KRETPROBE;
    return info.type == BPF_LINK_TYPE_PERF_EVENT && is_kprobe ? info.perf_event.missed : 0;
}

uint64_t probes_missed(struct probes *probes)
{
    uint64_t missed = probes->missed;
    for (guint i = 0; i < probes->held->len; i++)
        missed += missed_by(g_array_index(probes->held, int, i));
    return missed;
}

struct closing {
    const GArray *descriptors;
    atomic_uint next;
};

static void *close_some(void *argument)
{
    struct closing *closing = argument;
    for (guint i; (i = closing->next++) < closing->descriptors->len;)
        close(g_array_index(closing->descriptors, int, i));
    return NULL;
}

/* Closing waits for a grace period of the kernel's, and threads can share one. */
void probes_detach_all(struct probes *probes)
{
    if (probes->refused)
        notice("the kernel does not allow probes at %zu of the places that a wildcard matched; they were left out",
               probes->refused);
    probes->refused = 0;
    if (probes->before_detach)
        probes->before_detach(probes);
    probes->before_detach = NULL;
    probes->missed = probes_missed(probes);
    struct closing closing = {.descriptors = probes->held};
    GThread *closers[MOST_CLOSERS];
    guint count = probes->held->len > QUICK_DESCRIPTORS ? MIN(probes->held->len - 1, MOST_CLOSERS) : 0;
    for (guint i = 0; i < count; i++)
        closers[i] = g_thread_try_new("detach", close_some, &closing, NULL);
    close_some(&closing);
    for (guint i = 0; i < count; i++)
        if (closers[i])
            g_thread_join(closers[i]);
    g_array_set_size(probes->held, 0);
}
