#include "probes/process/task_watch.h"

#include "lib/thread.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum {
    RING_PAGES = 32,
};

struct task_watch {
    task_listener *listen;
    void *context;
    int map, stop;
    struct perf_buffer *rings;
    GMutex lock; /* for the rings and the records */
    GArray *records;
    GThread *thread;
};

static enum bpf_perf_event_ret take_record(void *context, int cpu G_GNUC_UNUSED, struct perf_event_header *header)
{
    struct task_watch *watch = context;
    struct task_record record = {.header = *header};
    if (header->type != PERF_RECORD_LOST)
        memcpy(&record, header, MIN(header->size, sizeof record));
    g_array_append_val(watch->records, record);
    return LIBBPF_PERF_EVENT_CONT;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    const struct task_record *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void task_watch_catch_up(struct task_watch *watch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    perf_buffer__consume(watch->rings);
    g_array_sort(watch->records, compare_times); /* each CPU has its own ring */
    for (guint i = 0; i < watch->records->len; i++)
        watch->listen(watch->context, &g_array_index(watch->records, struct task_record, i));
    g_array_set_size(watch->records, 0);
}

static void *watch_tasks(void *argument)
{
    struct task_watch *watch = argument;
    /* The listener may be racing a new child to its first instructions. */
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    struct pollfd waits[] = {{watch->stop, POLLIN, 0}, {perf_buffer__epoll_fd(watch->rings), POLLIN, 0}};
    while (!waits[0].revents) {
        poll(waits, G_N_ELEMENTS(waits), -1);
        task_watch_catch_up(watch);
    }
    return NULL;
}

struct task_watch *task_watch_create(task_listener *listen, void *context)
{
    struct perf_event_attr tasks = {
        .size = sizeof tasks,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .task = true,
        .watermark = true,
        .wakeup_watermark = 1,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    struct task_watch *watch = g_new(struct task_watch, 1);
    *watch = (struct task_watch){
        .listen = listen,
        .context = context,
        .records = g_array_new(FALSE, FALSE, sizeof(struct task_record)),
        .stop = eventfd(0, EFD_CLOEXEC),
        .map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, 4, 4, libbpf_num_possible_cpus(), NULL),
    };
    g_mutex_init(&watch->lock);
    if (watch->stop >= 0 && watch->map >= 0 &&
        (watch->rings = perf_buffer__new_raw(watch->map, RING_PAGES, &tasks, take_record, watch, NULL)) &&
        (watch->thread = thread_start(watch_tasks, watch, NULL)))
        return watch;
    int reason = errno;
    task_watch_destroy(watch);
    errno = reason;
    return NULL;
}

void task_watch_destroy(struct task_watch *watch)
{
    if (watch->thread) {
        eventfd_write(watch->stop, 1);
        g_thread_join(watch->thread);
    }
    perf_buffer__free(watch->rings);
    if (watch->map >= 0)
        close(watch->map);
    if (watch->stop >= 0)
        close(watch->stop);
    g_array_unref(watch->records);
    g_mutex_clear(&watch->lock);
    g_free(watch);
}
