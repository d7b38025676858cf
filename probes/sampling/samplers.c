#include "probes/sampling/samplers.h"

#include "lib/cpu_arrivals.h"
#include "lib/list.h"
#include "lib/thread.h"
#include "probes/sampling/cpu_event.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct samplers {
    struct cpu_arrivals *arrivals;
    int epoll, stop;
    GThread *thread;
    GMutex mutex;
    GPtrArray *events; /* of struct cpu_event, under the mutex */
};

/* `subject` is a cpu_event, or NULL for the order to stop. News of CPUs has the samplers. */
static bool watch(struct samplers *samplers, int descriptor, void *subject)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = subject};
    return epoll_ctl(samplers->epoll, EPOLL_CTL_ADD, descriptor, &wanted) == 0;
}

static void follow_cpus(struct samplers *samplers)
{
    uint64_t since_ns = cpu_arrivals_take(samplers->arrivals);
    FOR_EACH (struct cpu_event *, event, samplers->events) {
        if (!since_ns || cpu_event_is_alive(event->descriptor))
            continue;
        epoll_ctl(samplers->epoll, EPOLL_CTL_DEL, event->descriptor, NULL);
        if (cpu_event_reopen(event, (int64_t)since_ns))
            watch(samplers, event->descriptor, event);
    }
}

static void *serve(void *context)
{
    struct samplers *samplers = context;
    thread_outrank_others(); /* each wait for a CPU loses samples */
    for (;;) {
        struct epoll_event ready;
        if (epoll_wait(samplers->epoll, &ready, 1, -1) != 1)
            continue;
        if (!ready.data.ptr)
            return NULL;
        g_mutex_lock(&samplers->mutex);
        if (ready.data.ptr == samplers)
            follow_cpus(samplers);
        else
            cpu_event_read(ready.data.ptr);
        g_mutex_unlock(&samplers->mutex);
    }
}

struct samplers *samplers_create(GError **error)
{
    struct samplers *samplers = g_new(struct samplers, 1);
    *samplers = (struct samplers){.epoll = epoll_create1(EPOLL_CLOEXEC),
                                  .stop = eventfd(0, EFD_CLOEXEC),
                                  .events = g_ptr_array_new_with_free_func(g_free)};
    g_mutex_init(&samplers->mutex);
    samplers->arrivals = cpu_arrivals_create(samplers->epoll, (epoll_data_t){.ptr = samplers});
    if (watch(samplers, samplers->stop, NULL))
        samplers->thread = thread_start(serve, samplers, error);
    else
        fail_errno(error, "cannot watch the perf events");
    if (samplers->thread)
        return samplers;
    samplers_destroy(samplers, NULL);
    return NULL;
}

void samplers_destroy(struct samplers *samplers, struct probes *probes)
{
    if (samplers->thread) {
        eventfd_write(samplers->stop, 1);
        g_thread_join(samplers->thread);
    }
    close(samplers->epoll);
    close(samplers->stop);
    cpu_arrivals_destroy(samplers->arrivals);
    FOR_EACH (struct cpu_event *, event, samplers->events) {
        int link = cpu_event_close(event);
        if (link >= 0)
            probes_hold(probes, link);
    }
    g_ptr_array_unref(samplers->events);
    g_mutex_clear(&samplers->mutex);
    g_free(samplers);
}

static bool open_everywhere(struct samplers *samplers, struct perf_event_attr attributes, int program)
{
    bool is_anywhere = false;
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        struct cpu_event *event = g_new(struct cpu_event, 1);
        *event = (struct cpu_event){.attributes = attributes, .cpu = cpu, .program = program, .link = -1};
        g_ptr_array_add(samplers->events, event);
        if (cpu_event_open(event) && watch(samplers, event->descriptor, event))
            is_anywhere = true;
        else if (errno != ENODEV)
            return false;
    }
    return is_anywhere;
}

bool samplers_add(struct samplers *samplers, struct perf_event_attr attributes, int program)
{
    g_mutex_lock(&samplers->mutex);
    bool is_open = open_everywhere(samplers, attributes, program);
    int reason = errno;
    g_mutex_unlock(&samplers->mutex);
    errno = reason;
    return is_open;
}

void samplers_add_losses(struct samplers *samplers, struct probe_losses *losses)
{
    g_mutex_lock(&samplers->mutex);
    FOR_EACH (struct cpu_event *, event, samplers->events) {
        cpu_event_read(event);
        cpu_event_add_losses(event, losses);
    }
    g_mutex_unlock(&samplers->mutex);
}
