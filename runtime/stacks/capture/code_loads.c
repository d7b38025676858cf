#include "runtime/stacks/capture/code_loads.h"

#include "lib/btf.h"
#include "lib/clock.h"
#include "lib/cpu_arrivals.h"
#include "lib/reader.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    BUFFER_PAGES = 4,
    PROGRAM_ALIGNMENT = 64, /* no two programs start in one such piece */
};

static const struct {
    const char *program, *tracepoint;
} module_hooks[] = {{"note_module_load", "module_load"}, {"note_module_free", "module_free"}};

struct code_loads {
    volatile struct stack_control *control;
    int links[G_N_ELEMENTS(module_hooks)], events, epoll;
    struct perf_buffer *buffer;
    uint64_t count;
    GHashTable *modules;     /* the times of their last loads, by name */
    GHashTable *programs;    /* likewise, by where they start */
    GHashTable *freed_pages; /* the time at which a program first left each */
    uint64_t module_freed;   /* the first time for any module's code */
    uint64_t missed_program; /* the last time at which news of one was lost */
};

uint32_t code_loads_module_name(void)
{
    const struct btf_types *types = btf_kernel(NULL);
    return types ? btf_field(types, "module.name").offset : 0;
}

static uint64_t time_in(GHashTable *times, uint64_t key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(times, GSIZE_TO_POINTER(key)));
}

static void set_time(GHashTable *times, uint64_t key, uint64_t time)
{
    g_hash_table_insert(times, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(time));
}

static void count_program(struct code_loads *loads)
{
    loads->count++;
    /* So that its samples do not count under the stacks of one that was there before. */
    __atomic_fetch_add(&loads->control->code_era, 1, __ATOMIC_RELAXED);
}

/* The CPUs' records are not in order. */
static void take_program(struct code_loads *loads, struct reader body, uint64_t time)
{
    uint64_t start = reader_unsigned(&body, 8), end = start + reader_unsigned(&body, 4);
    reader_bytes(&body, 2); /* its kind */
    if (reader_unsigned(&body, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) {
        for (uint64_t page = start / STACK_PAGE; page <= end / STACK_PAGE; page++)
            set_time(loads->freed_pages, page, MIN(time_in(loads->freed_pages, page) ?: time, time));
        return;
    }
    uint64_t piece = start / PROGRAM_ALIGNMENT;
    set_time(loads->programs, piece, MAX(time_in(loads->programs, piece), time));
    count_program(loads);
}

static enum bpf_perf_event_ret take_event(void *context, int cpu G_GNUC_UNUSED, struct perf_event_header *header)
{
    struct code_loads *loads = context;
    uint64_t time;
    memcpy(&time, (const char *)header + header->size - sizeof time, sizeof time);
    if (header->type == PERF_RECORD_KSYMBOL) {
        take_program(loads, reader_over(header + 1, header->size - sizeof *header), time);
    } else if (header->type == PERF_RECORD_LOST) {
        loads->missed_program = MAX(loads->missed_program, time);
        count_program(loads);
    }
    return LIBBPF_PERF_EVENT_CONT;
}

static void follow_programs(struct code_loads *loads)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .ksymbol = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    loads->buffer = perf_buffer__new_raw(loads->events, BUFFER_PAGES, &attributes, take_event, loads, NULL);
    if (loads->buffer)
        epoll_ctl(loads->epoll, EPOLL_CTL_ADD, perf_buffer__epoll_fd(loads->buffer),
                  &(struct epoll_event){EPOLLIN | EPOLLET, {0}});
    else
        loads->missed_program = UINT64_MAX;
}

static bool follow_modules(struct code_loads *loads, struct runtime_object *object, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(module_hooks) && code_loads_module_name(); i++) {
        int program = runtime_object_program(object, module_hooks[i].program, BPF_PROG_TYPE_RAW_TRACEPOINT, error);
        if (program < 0)
            return false;
        loads->links[i] = bpf_raw_tracepoint_open(module_hooks[i].tracepoint, program);
        close(program);
        /* A kernel without modules may still describe their structure. */
        if (loads->links[i] < 0 && loads->links[i] != -ENOENT)
            return fail_errno(error, "cannot follow the loading of modules");
    }
    return true;
}

struct code_loads *code_loads_create(struct runtime_object *object, volatile struct stack_control *control, int epoll,
                                     GError **error)
{
    struct code_loads *loads = g_new(struct code_loads, 1);
    *loads = (struct code_loads){
        .control = control,
        .links = {-1, -1},
        .events = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "code_loads", sizeof(int), sizeof(int),
                                 libbpf_num_possible_cpus(), NULL),
        .epoll = epoll,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .programs = g_hash_table_new(NULL, NULL),
        .freed_pages = g_hash_table_new(NULL, NULL),
        .module_freed = UINT64_MAX,
    };
    follow_programs(loads);
    if (!follow_modules(loads, object, error))
        g_clear_pointer(&loads, code_loads_destroy);
    return loads;
}

void code_loads_destroy(struct code_loads *loads)
{
    perf_buffer__free(loads->buffer);
    const int descriptors[] = {loads->links[0], loads->links[1], loads->events};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_hash_table_unref(loads->modules);
    g_hash_table_unref(loads->programs);
    g_hash_table_unref(loads->freed_pages);
    g_free(loads);
}

void code_loads_take_module(struct code_loads *loads, const struct module_record *record)
{
    /* By the time of a second load, the first module's start-up code may have been freed. */
    if (record->record.kind == RECORD_MODULE_FREE || g_hash_table_size(loads->modules))
        loads->module_freed = MIN(loads->module_freed, record->time);
    if (record->record.kind == RECORD_MODULE_LOAD) {
        g_hash_table_insert(loads->modules, g_strdup(record->name), GSIZE_TO_POINTER(record->time));
        loads->count++;
    }
}

void code_loads_read(struct code_loads *loads)
{
    if (loads->buffer)
        perf_buffer__consume(loads->buffer);
}

void code_loads_follow_cpus(struct code_loads *loads)
{
    long unwatched = loads->buffer ? sysconf(_SC_NPROCESSORS_ONLN) : 0;
    for (size_t i = 0; unwatched && i < perf_buffer__buffer_cnt(loads->buffer); i++)
        unwatched -= cpu_event_is_alive(perf_buffer__buffer_fd(loads->buffer, i));
    if (!unwatched)
        return;
    code_loads_read(loads);
    perf_buffer__free(loads->buffer);
    follow_programs(loads);
    loads->missed_program = MAX(loads->missed_program, monotonic_ns());
    count_program(loads);
}

uint64_t code_loads_count(const struct code_loads *loads)
{
    return loads->count + loads->control->missed_module;
}

uint64_t code_loads_time(const struct code_loads *loads, const char *module, uint64_t start)
{
    if (module)
        return MAX(GPOINTER_TO_SIZE(g_hash_table_lookup(loads->modules, module)), loads->control->missed_module);
    return MAX(time_in(loads->programs, start / PROGRAM_ALIGNMENT), loads->missed_program);
}

uint64_t code_loads_first_reuse(const struct code_loads *loads, uint64_t address)
{
    uint64_t first = MIN(loads->module_freed, time_in(loads->freed_pages, address / STACK_PAGE) ?: UINT64_MAX);
    return loads->control->missed_module ? MIN(first, loads->control->missed_module) : first;
}
