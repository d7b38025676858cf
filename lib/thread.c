#include "lib/thread.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    SPINS = 10000, /* a handler that takes longer has been preempted, perhaps by this thread */
};

struct sharing {
    size_t next, count;
    void (*work)(size_t index, void *context);
    void *context;
};

GThread *thread_start(GThreadFunc run, void *context, GError **error)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    GThread *thread = g_thread_try_new("stacktap", run, context, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

void thread_outrank_others(void)
{
    setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

void wait_for_handler(unsigned *tries)
{
    if (++*tries > SPINS)
        g_usleep(1);
}

static void *take_share(void *context)
{
    struct sharing *sharing = context;
    for (size_t index; (index = __atomic_fetch_add(&sharing->next, 1, __ATOMIC_RELAXED)) < sharing->count;)
        sharing->work(index, sharing->context);
    return NULL;
}

void threads_share(size_t count, unsigned threads, void (*work)(size_t index, void *context), void *context)
{
    struct sharing sharing = {0, count, work, context};
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (GThread *other; others->len + 1 < MIN(count, threads) && (other = thread_start(take_share, &sharing, NULL));)
        g_ptr_array_add(others, other);
    take_share(&sharing);
    for (guint i = 0; i < others->len; i++)
        g_thread_join(others->pdata[i]);
}
