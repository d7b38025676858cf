#include "runtime/stacks/capture/watch.h"

#include "lib/cpu_arrivals.h"
#include "lib/reader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 64 << 10,
};

struct watched_cpu {
    int descriptor;
    struct perf_event_mmap_page *page; /* NULL if it is not watched */
};

struct watch {
    int epoll, cpu_count;
    struct watched_cpu *cpus;
    GByteArray *records;
    GHashTable *family; /* the target and the processes that it has led to; NULL if there is no target */
    int64_t swept_us;
};

static void watch_cpu(struct watch *watch, int cpu)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .mmap = 1,
        .mmap2 = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    int descriptor = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return;
    void *page = mmap(NULL, STACK_PAGE + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED) {
        close(descriptor);
        return;
    }
    epoll_ctl(watch->epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    watch->cpus[cpu] = (struct watched_cpu){descriptor, page};
}

static void leave_cpu(struct watched_cpu *cpu)
{
    if (!cpu->page)
        return;
    munmap(g_steal_pointer(&cpu->page), STACK_PAGE + BUFFER_BYTES);
    close(cpu->descriptor);
}

struct watch *watch_create(int epoll, pid_t target)
{
    struct watch *watch = g_new0(struct watch, 1);
    watch->epoll = epoll;
    watch->cpu_count = libbpf_num_possible_cpus();
    watch->cpus = g_new0(struct watched_cpu, watch->cpu_count);
    watch->records = g_byte_array_new();
    if (target) {
        watch->family = g_hash_table_new(NULL, NULL);
        g_hash_table_add(watch->family, GINT_TO_POINTER(target));
    }
    watch_follow_cpus(watch);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    for (int cpu = 0; cpu < watch->cpu_count; cpu++)
        leave_cpu(&watch->cpus[cpu]);
    g_free(watch->cpus);
    g_byte_array_unref(watch->records);
    g_clear_pointer(&watch->family, g_hash_table_unref);
    g_free(watch);
}

static void take_records(struct perf_event_mmap_page *page, GByteArray *records)
{
    const uint8_t *bytes = (const uint8_t *)page + STACK_PAGE;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    size_t start = page->data_tail % BUFFER_BYTES, size = head - page->data_tail;
    size_t before_end = MIN(size, BUFFER_BYTES - start);
    g_byte_array_append(records, bytes + start, before_end);
    g_byte_array_append(records, bytes, size - before_end);
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

void watch_follow_cpus(struct watch *watch)
{
    for (int cpu = 0; cpu < watch->cpu_count; cpu++) {
        struct watched_cpu *watched = &watch->cpus[cpu];
        if (watched->page && cpu_event_is_alive(watched->descriptor))
            continue;
        if (watched->page)
            take_records(watched->page, watch->records);
        leave_cpu(watched);
        watch_cpu(watch, cpu);
    }
}

/* Skips to the body of the next record of a type. */
static bool next_record(struct reader *records, uint32_t type, struct reader *body)
{
    while (reader_left(records)) {
        uint64_t its_type = reader_unsigned(records, 4);
        reader_bytes(records, 2);
        *body = reader_part(records, reader_unsigned(records, 2) - sizeof(struct perf_event_header));
        if (its_type == type)
            return true;
    }
    return false;
}

static bool is_of_target(const struct watch *watch, pid_t process)
{
    return watch->family && g_hash_table_contains(watch->family, GINT_TO_POINTER(process));
}

/* Returns whether the family grew. */
static bool follow_forks(struct watch *watch, bool first_pass)
{
    bool grew = false;
    struct reader records = reader_over(watch->records->data, watch->records->len), body;
    while (next_record(&records, PERF_RECORD_FORK, &body)) {
        pid_t child = (pid_t)reader_unsigned(&body, 4), parent = (pid_t)reader_unsigned(&body, 4);
        if (is_of_target(watch, parent))
            grew |= g_hash_table_add(watch->family, GINT_TO_POINTER(child));
        else if (first_pass)
            g_hash_table_remove(watch->family, GINT_TO_POINTER(child));
    }
    return grew;
}

/* About once a second, or else NULL. A pid that stayed until its reuse could bring a stranger's children in. */
static GSList *find_departed(struct watch *watch)
{
    int64_t now_us = g_get_monotonic_time();
    if (!watch->family || now_us - watch->swept_us < G_USEC_PER_SEC)
        return NULL;
    watch->swept_us = now_us;
    GSList *departed = NULL;
    GHashTableIter members;
    g_hash_table_iter_init(&members, watch->family);
    for (void *member; g_hash_table_iter_next(&members, &member, NULL);)
        if (kill(GPOINTER_TO_INT(member), 0) && errno == ESRCH)
            departed = g_slist_prepend(departed, member);
    return departed;
}

void watch_read(struct watch *watch, watch_handler *handle, void *context)
{
    /* Found first and removed last, so that all of their records count. */
    g_autoptr(GSList) departed = find_departed(watch);
    for (int cpu = 0; cpu < watch->cpu_count; cpu++)
        if (watch->cpus[cpu].page)
            take_records(watch->cpus[cpu].page, watch->records);
    /* The CPUs' records are not in order, so a grandchild may come before its parent. */
    for (bool first_pass = true; watch->family && follow_forks(watch, first_pass);)
        first_pass = false;

    struct reader records = reader_over(watch->records->data, watch->records->len), body;
    while (next_record(&records, PERF_RECORD_MMAP2, &body)) {
        pid_t process = (pid_t)reader_unsigned(&body, 4);
        struct code_mapping mapping = {.thread = (pid_t)reader_unsigned(&body, 4)};
        mapping.start = reader_unsigned(&body, 8);
        mapping.end = mapping.start + reader_unsigned(&body, 8);
        reader_bytes(&body, 8); /* the offset */
        unsigned major_number = (unsigned)reader_unsigned(&body, 4);
        mapping.device = makedev(major_number, reader_unsigned(&body, 4));
        mapping.inode = reader_unsigned(&body, 8);
        reader_bytes(&body, 12); /* generation and protection */
        mapping.is_memory = reader_unsigned(&body, 4) & (MAP_SHARED | MAP_HUGETLB);
        mapping.path = reader_string(&body);
        if (!body.failed && mapping.inode)
            handle(context, process, &mapping, is_of_target(watch, process));
    }
    g_byte_array_set_size(watch->records, 0);
    for (const GSList *member = departed; member; member = member->next)
        g_hash_table_remove(watch->family, member->data);
}
