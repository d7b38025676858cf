/* Keeping attachments alive, and ending them quickly. */
#include "probes/family.h"
#include "probes/kernel/missed.h"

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

uint64_t probes_missed(struct probes *probes)
{
    uint64_t missed = probes->missed;
    for (guint i = 0; i < probes->kprobes->len; i++)
        missed += kprobe_link_missed(g_array_index(probes->kprobes, int, i));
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
    g_array_set_size(probes->kprobes, 0);
}
