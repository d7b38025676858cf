#include "probes/process/follower.h"

#include "lib/list.h"
#include "lib/process_tree.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum {
    RING_PAGES = 32,
    CLOSING_THREADS = 16,
};

struct task_record {
    struct perf_event_header header;
    int32_t process, parent, thread, parent_thread;
    uint64_t time;
};

struct follower {
    struct probes *probes;
    pid_t target;
    const char *file;
    GMutex lock;           /* for the next two */
    GPtrArray *sets;       /* of struct breakpoints, each with its own descriptor of the program */
    GHashTable *processes; /* each id has a struct probes, which holds its breakpoints */
    int map, stop;
    struct perf_buffer *rings;
    GArray *records;
    GThread *thread;
    GThreadPool *closers;
    unsigned late;
};

static struct follower *follower_of(struct probes *probes)
{
    static const char key;
    return probes_state(probes, &key, sizeof(struct follower));
}

static void close_holder(void *holder, void *unused G_GNUC_UNUSED)
{
    probes_destroy(holder);
}

static void add_process(struct follower *follower, pid_t process)
{
    if (g_hash_table_contains(follower->processes, GINT_TO_POINTER(process)))
        return;
    struct probes *holder = probes_create(&follower->probes->options);
    g_hash_table_insert(follower->processes, GINT_TO_POINTER(process), holder);
    follower->late += follower->sets->len > 0;
    FOR_EACH (struct breakpoints *, breakpoints, follower->sets)
        if (!breakpoints_set(breakpoints, process, holder))
            break; /* it has ended already */
}

static void add_tree(struct follower *follower)
{
    g_autoptr(GArray) tree = process_tree(follower->target, NULL);
    for (guint i = 0; i < tree->len; i++)
        add_process(follower, g_array_index(tree, pid_t, i));
}

static enum bpf_perf_event_ret take_record(void *context, int cpu G_GNUC_UNUSED, struct perf_event_header *header)
{
    struct follower *follower = context;
    struct task_record record = {.header = *header};
    memcpy(&record, header, MIN(header->size, sizeof record));
    g_array_append_val(follower->records, record);
    return LIBBPF_PERF_EVENT_CONT;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    const struct task_record *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void apply_record(struct follower *follower, const struct task_record *record)
{
    void *holder;
    if (record->header.type == PERF_RECORD_LOST)
        add_tree(follower);
    else if (record->process != record->thread)
        return;
    else if (record->header.type == PERF_RECORD_FORK &&
             g_hash_table_contains(follower->processes, GINT_TO_POINTER(record->parent)))
        add_process(follower, record->process);
    else if (record->header.type == PERF_RECORD_EXIT &&
             g_hash_table_steal_extended(follower->processes, GINT_TO_POINTER(record->process), NULL, &holder))
        g_thread_pool_push(follower->closers, holder, NULL);
}

static void *follow(void *argument)
{
    struct follower *follower = argument;
    /* It races each new child to its first instructions. */
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    struct pollfd waits[] = {{follower->stop, POLLIN, 0}, {perf_buffer__epoll_fd(follower->rings), POLLIN, 0}};
    while (!waits[0].revents) {
        poll(waits, G_N_ELEMENTS(waits), -1);
        perf_buffer__consume(follower->rings);
        g_array_sort(follower->records, compare_times); /* each CPU has its own ring */
        g_mutex_lock(&follower->lock);
        for (guint i = 0; i < follower->records->len; i++)
            apply_record(follower, &g_array_index(follower->records, struct task_record, i));
        g_mutex_unlock(&follower->lock);
        g_array_set_size(follower->records, 0);
    }
    return NULL;
}

static void stop(struct probes *probes)
{
    struct follower *follower = follower_of(probes);
    eventfd_write(follower->stop, 1);
    g_thread_join(follower->thread);
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->processes);
    for (void *holder; g_hash_table_iter_next(&each, NULL, &holder);)
        g_thread_pool_push(follower->closers, holder, NULL);
    g_thread_pool_free(follower->closers, FALSE, TRUE);
    if (follower->late)
        notice("%u child process%s may have run for a moment before the probes in %s reached %s; without -c or -x "
               "they are set in every process, and miss nothing",
               follower->late, follower->late == 1 ? "" : "es", follower->file, follower->late == 1 ? "it" : "them");

    FOR_EACH (struct breakpoints *, breakpoints, follower->sets)
        close(breakpoints->program);
    g_ptr_array_unref(follower->sets);
    g_hash_table_unref(follower->processes);
    g_array_unref(follower->records);
    perf_buffer__free(follower->rings);
    close(follower->map);
    close(follower->stop);
    g_mutex_clear(&follower->lock);
    *follower = (struct follower){0};
}

static bool start(struct follower *follower)
{
    struct perf_event_attr births = {
        .size = sizeof births,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .task = true,
        .watermark = true,
        .wakeup_watermark = 1,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    follower->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, 4, 4, libbpf_num_possible_cpus(), NULL);
    if (follower->map < 0)
        return false;
    follower->rings = perf_buffer__new_raw(follower->map, RING_PAGES, &births, take_record, follower, NULL);
    follower->stop = follower->rings ? eventfd(0, EFD_CLOEXEC) : -1;
    if (follower->stop < 0) {
        perf_buffer__free(follower->rings);
        close(follower->map);
        return false;
    }
    g_mutex_init(&follower->lock);
    follower->sets = g_ptr_array_new();
    follower->processes = g_hash_table_new(NULL, NULL);
    follower->records = g_array_new(FALSE, FALSE, sizeof(struct task_record));
    follower->closers = g_thread_pool_new(close_holder, NULL, CLOSING_THREADS, FALSE, NULL);
    add_tree(follower);
    follower->thread = g_thread_new("follow", follow, follower);
    follower->probes->before_detach = stop;
    return true;
}

bool follower_add(struct probes *probes, pid_t target, struct breakpoints *breakpoints, const char *file)
{
    struct follower *follower = follower_of(probes);
    if (!follower->thread) {
        *follower = (struct follower){.probes = probes, .target = target, .file = file};
        if (!start(follower))
            return false;
    }
    if ((breakpoints->program = fcntl(breakpoints->program, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    g_ptr_array_add(follower->sets, breakpoints);
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->processes);
    for (void *process, *holder; g_hash_table_iter_next(&each, &process, &holder);)
        if (!breakpoints_set(breakpoints, GPOINTER_TO_INT(process), holder) && errno != ESRCH)
            return false;
    return true;
}
