/* Keeping attachments alive, and ending them quickly. */
#include "lib/kallsyms.h"
#include "lib/thread.h"
#include "probes/family.h"
#include "probes/kernel/missed.h"
#include "probes/sampling/samplers.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CLOSERS = 64,
    MOST_AWAITED = 16,     /* kernel functions */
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

struct probe_losses probes_losses(struct probes *probes)
{
    struct probe_losses losses = {0};
    for (guint i = 0; i < probes->function_links->len; i++)
        losses.skipped += kprobe_link_missed(g_array_index(probes->function_links, int, i));
    if (probes->samplers)
        samplers_add_losses(probes->samplers, &losses);
    return losses;
}

static void close_one(size_t index, void *descriptors)
{
    close(g_array_index((GArray *)descriptors, int, index));
}

static int compare_descriptors(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* In a new process: keeps only the sorted descriptors, until `release` reaches its end. */
static void keep_until_released(const GArray *descriptors, int release)
{
    unsigned next = 0;
    for (guint i = 0; i < descriptors->len; i++) {
        unsigned kept = (unsigned)g_array_index(descriptors, int, i);
        if (kept > next)
            close_range(next, kept - 1, 0);
        next = kept + 1;
    }
    close_range(next, UINT_MAX, 0);
    char byte;
    while (read(release, &byte, 1) > 0)
        ;
}

/*
 * The kernel takes probes off its functions one at a time, a tenth of a second each. Their handlers have stopped, so
 * rather than hold up the report, this gives the last reference to a process that ends when the result is closed.
 * Returns -1 if it does not.
 */
static int leave_to_background(GArray *links)
{
    int release[2];
    if (links->len <= MOST_AWAITED || pipe2(release, O_CLOEXEC) != 0)
        return -1;
    g_array_append_val(links, release[0]);
    g_array_sort(links, compare_descriptors);
    pid_t parent = fork();
    if (parent == 0) {
        if (_Fork() == 0) /* an orphan, which nobody here need wait for */
            keep_until_released(links, release[0]);
        _exit(0);
    }
    if (parent > 0)
        waitpid(parent, NULL, 0);
    close(release[0]);
    return release[1];
}

static void report_unloaded(void *module, void *instance, void *unused G_GNUC_UNUSED)
{
    if (kernel_module_instance(module) != GPOINTER_TO_SIZE(instance))
        notice("the module '%s' was unloaded during the run; its probes saw nothing after that", (char *)module);
}

static void report_unwatched(struct probes *probes)
{
    if (g_hash_table_size(probes->refused))
        notice("the kernel does not allow probes at %u of the places that a wildcard matched; they were left out",
               g_hash_table_size(probes->refused));
    g_hash_table_remove_all(probes->refused);
    g_hash_table_foreach(probes->modules, report_unloaded, NULL);
    g_hash_table_remove_all(probes->modules);
}

/* Closing waits for a grace period of the kernel's, and threads can share one. */
void probes_detach_all(struct probes *probes)
{
    report_unwatched(probes);
    if (probes->before_detach)
        probes->before_detach(probes);
    probes->before_detach = NULL;
    if (probes->samplers)
        samplers_destroy(g_steal_pointer(&probes->samplers), probes);
    int release = leave_to_background(probes->function_links);
    threads_share(probes->held->len, probes->held->len > QUICK_DESCRIPTORS ? MOST_CLOSERS : 1, close_one, probes->held);
    if (release >= 0)
        close(release);
    g_array_set_size(probes->held, 0);
    g_array_set_size(probes->function_links, 0);
}
