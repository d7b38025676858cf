/*
 * A thread of its own serves the kernel, so that a busy script never makes it miss a short-lived file. Whoever asks
 * the store for a stack that has not come yet does the same work, under the same lock.
 */
#include "runtime/stacks/capture.h"

#include "lang/bpf/abi.h"
#include "lib/btf.h"
#include "lib/cpu_arrivals.h"
#include "lib/list.h"
#include "lib/spill.h"
#include "lib/thread.h"
#include "probes/process/libraries.h"
#include "runtime/stacks/capture/code_loads.h"
#include "runtime/stacks/capture/finish.h"
#include "runtime/stacks/capture/layout.h"
#include "runtime/stacks/capture/watch.h"

#include <link.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum map {
    MAP_RING,
    MAP_COUNTERS,
    MAP_WALKS,
    MAP_SENT,
    KERNEL_STACK_MAPS,
    MAP_NUMBERS = KERNEL_STACK_MAPS,
    MAP_INSPECTION,
    MAP_TABLES,
    MAP_SPACES,
    MAP_COUNT,
};

static const char *const map_names[MAP_COUNT] = {
    "stack_ring",  "stack_counters",   "stack_walks",  "stack_sent",
    "stack_files", "stack_inspection", "stack_tables", "stack_spaces",
};

/* Why the thread woke. */
enum news {
    NEWS_OF_RECORDS,
    NEWS_OF_CPUS,
    NEWS_OF_END,
};

struct capture {
    struct raw_stacks *raw;
    struct runtime_object *object;
    struct capture_options options;
    struct debug_search search;
    struct bpf_map *maps[MAP_COUNT];
    volatile struct stack_control *control;
    struct ring ring;
    struct spill *spill;
    int epoll, stop, inspector;
    GThread *thread;
    GCond became_ready;
    bool is_ready;
    GError *failure;
    /* The rest is for user stacks. */
    struct files *files;
    struct spaces *spaces;
    struct watch *watch;
    GHashTable *samples;  /* by slot */
    GQueue wanted_tables; /* file numbers */
};

static uint32_t kernel_frame_limit(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_max_stack", &text, NULL, NULL);
    return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : PERF_MAX_STACK_DEPTH;
}

/*
 * Making the ring takes about as long as reading the kernel's types, so they are done side by side. Whoever needs them
 * next finds out if they failed.
 */
static void prepare(size_t part, void *map)
{
    if (part == 0) {
        btf_kernel(NULL);
        return;
    }
    int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, map_names[MAP_RING], 0, 0, bpf_map__max_entries(map), NULL);
    if (ring < 0)
        return;
    /* libbpf renames its map after the kernel's, which it leaves nameless if its test for names was refused. */
    struct bpf_map_info made = {0};
    if (bpf_obj_get_info_by_fd(ring, &made, &(uint32_t){sizeof made}) == 0 && made.name[0])
        bpf_map__reuse_fd(map, ring);
    close(ring);
}

struct capture *capture_create(struct stacks *stacks, struct runtime_object *object,
                               const struct capture_options *options, GError **error)
{
    struct bpf_map *ring = runtime_object_use_map(object, map_names[MAP_RING]);
    bpf_map__set_max_entries(ring, options->ring_size);
    threads_share(2, 2, prepare, ring);
    struct stack_settings settings = {
        .ring_size = options->ring_size,
        .max_frames = CLAMP(options->max_frames, 1, FRAME_CAPACITY),
        .max_kernel_frames = MIN(kernel_frame_limit(), FRAME_CAPACITY),
        .module_name = options->kernel_names ? code_loads_module_name() : 0,
        .inspection_slot = (uint32_t)libbpf_num_possible_cpus() * SLOTS_PER_CPU,
    };
    if (options->user_stacks && !layout_read(&settings, error))
        return NULL;
    runtime_object_set(object, "stack_settings", &settings, sizeof settings);

    struct capture *capture = g_new0(struct capture, 1);
    capture->raw = stacks_raw(stacks);
    capture->object = object;
    capture->control = runtime_object_variable(object, "stack_control", sizeof *capture->control);
    capture->search = *stacks_debug_search(stacks);
    g_cond_init(&capture->became_ready);
    capture->options = *options;
    capture->options.max_frames = settings.max_frames;
    capture->epoll = capture->stop = capture->inspector = -1;
    for (size_t i = 0; i < (options->user_stacks ? MAP_COUNT : KERNEL_STACK_MAPS); i++)
        capture->maps[i] = runtime_object_use_map(object, map_names[i]);
    bpf_map__set_max_entries(capture->maps[MAP_WALKS], settings.inspection_slot + 1);
    return capture;
}

static void take_mapping(void *context, pid_t process, const struct code_mapping *mapping, bool is_of_target)
{
    struct capture *capture = context;
    if ((capture->options.target_only && !is_of_target) || spaces_take_jitdump(capture->spaces, process, mapping))
        return;
    uint32_t number = files_hold_mapped(capture->files, mapping);
    if (number && is_of_target)
        g_queue_push_tail(&capture->wanted_tables, GUINT_TO_POINTER(number));
}

static void take_mappings(struct capture *capture)
{
    if (capture->watch)
        watch_read(capture->watch, take_mapping, capture);
}

static void take_file(struct capture *capture, const struct file_record *record)
{
    if (files_match(capture->files, record))
        return;
    take_mappings(capture);
    if (!files_match(capture->files, record))
        files_catch(capture->files, record);
}

static struct sample *sample_of(struct capture *capture, const struct record *record)
{
    struct sample *sample = g_hash_table_lookup(capture->samples, GUINT_TO_POINTER(record->slot));
    if (!sample) {
        sample = sample_create();
        g_hash_table_insert(capture->samples, GUINT_TO_POINTER(record->slot), sample);
    }
    return sample;
}

static struct space *space_of(void *context, const struct state_record *state)
{
    struct capture *capture = context;
    struct space *space = spaces_find(capture->spaces, state->space);
    if (space)
        return space;
    take_mappings(capture);
    return spaces_introduce(capture->spaces, state);
}

static void store_user_stack(struct capture *capture, struct stack_record record, const void *frames)
{
    struct space *space = NULL;
    if (record.space) {
        struct state_record *state = &sample_of(capture, &record.record)->state;
        bool was_introduced = state->space == record.space;
        space = was_introduced ? space_of(capture, state) : spaces_find(capture->spaces, record.space);
        if (was_introduced) {
            if (state->time > space->map_written)
                record.era = space->map_size;
            space->plain_stacks++;
            spaces_tell(capture->spaces, space);
            state->space = 0;
        }
        if (!space || !space->dump)
            record.time = 0;
    }
    store_add(capture->raw, &record, frames, space ? &space->numbered : NULL);
}

static void finish_stack(struct capture *capture, const struct stack_record *unfinished)
{
    const struct sample *sample = sample_of(capture, &unfinished->record);
    struct finisher finisher = {capture->raw, capture->files, capture->options.max_frames, space_of, capture};
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct captured_frame));
    g_array_append_vals(frames, unfinished + 1, unfinished->frame_count);
    struct stack_record record = {.record = unfinished->record, .id = unfinished->id};
    record.end = sample_finish(sample, &finisher, frames);
    record.frame_count = frames->len;
    for (size_t i = 0; i < frames->len; i++) {
        if (g_array_index(frames, struct captured_frame, i).place & PLACE_ANONYMOUS) {
            record.space = sample->state.space;
            record.time = time_bucket(sample->state.time);
            record.era = unfinished->era;
        }
    }
    store_user_stack(capture, record, frames->data);
}

static void take_record(void *context, const void *data, size_t size)
{
    struct capture *capture = context;
    const struct stack_record *stack = data;
    switch (stack->record.kind) {
    case RECORD_FILE:
        take_file(capture, data);
        break;
    case RECORD_STACK_READ:
        store_get(capture->raw, ((const struct read_record *)data)->id);
        break;
    case RECORD_MODULE_LOAD:
    case RECORD_MODULE_FREE:
        code_loads_take_module(capture->raw->code_loads, data);
        break;
    case RECORD_KERNEL_STACK:
        store_add(capture->raw, stack, stack + 1, NULL);
        break;
    case RECORD_USER_STACK:
    case RECORD_SIGHTING:
        if (stack->end == WALK_GOES_ON)
            finish_stack(capture, stack);
        else
            store_user_stack(capture, *stack, stack + 1);
        break;
    default:
        sample_add(sample_of(capture, data), data, size);
    }
}

static void catch_up(void *context)
{
    struct capture *capture = context;
    if (!capture->is_ready || capture->failure)
        return;
    if (capture->raw->code_loads)
        code_loads_read(capture->raw->code_loads);
    take_mappings(capture);
    spill_read(capture->spill, take_record, capture);
}

static void let_go(void *context)
{
    struct capture *capture = context;
    if (!capture->files)
        return;
    files_let_go(capture->files);
    spaces_let_go(capture->spaces);
}

static void watch_spaces(void *capture)
{
    spaces_watch(((struct capture *)capture)->spaces);
}

/* The thread has little to do, but must do it before a short process ends. The kernel may refuse. */
static void ask_for_precedence(void)
{
    struct { /* sched_attr, which the C library does not declare */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } attributes = {.size = sizeof attributes, .policy = SCHED_NORMAL, .nice = -20, .slice_ns = 100000};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void preload_mapping(void *context, const struct code_mapping *mapping)
{
    struct capture *capture = context;
    files_table(capture->files, files_hold_mapped(capture->files, mapping));
}

static int preload_system_library(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *files)
{
    if (strstr(library->dlpi_name, "/libc.so") || strstr(library->dlpi_name, "/ld-"))
        files_table(files, files_hold_path(files, library->dlpi_name));
    return 0;
}

static void preload_program(struct files *files, const char *path)
{
    files_table(files, files_hold_path(files, path));
    g_autoptr(arena_t) arena = arena_create();
    struct probes_options no_options = {0};
    struct binary *program = binary_open(types_create(arena, &no_options), path, NULL);
    g_autoptr(GPtrArray) libraries = program ? libraries_find(program, 0, "*") : g_ptr_array_new();
    FOR_EACH (const struct binary *, library, libraries)
        files_table(files, files_hold_path(files, library->reachable_path));
}

/* What is sure to be needed, so that the first samples do not have to be copied. */
static void preload(struct capture *capture)
{
    struct files *files = capture->files;
    files_table(files, files_hold_vdso(files));
    dl_iterate_phdr(preload_system_library, files);
    if (capture->options.program)
        preload_program(files, capture->options.program);
    else if (capture->options.target)
        process_each_mapping(capture->options.target, preload_mapping, capture);
}

static int map_descriptor(const struct capture *capture, enum map map)
{
    return bpf_map__fd(capture->maps[map]);
}

static bool start_user_stacks(struct capture *capture, GError **error)
{
    capture->inspector = runtime_object_program(capture->object, "stack_inspect", BPF_PROG_TYPE_RAW_TRACEPOINT, error);
    if (capture->inspector < 0)
        return false;
    struct file_maps maps = {{capture->inspector, map_descriptor(capture, MAP_INSPECTION)},
                             map_descriptor(capture, MAP_NUMBERS),
                             map_descriptor(capture, MAP_TABLES)};
    if (!inspector_check(&maps.inspector, error))
        return false;
    capture->files = files_create(capture->raw, maps, &capture->search);
    capture->spaces = spaces_create(capture->raw, map_descriptor(capture, MAP_SPACES));
    capture->samples = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sample_destroy);
    capture->watch = watch_create(capture->epoll, capture->options.target);
    preload(capture);
    files_keep_all(capture->files);
    return true;
}

static bool open_ring(struct capture *capture, GError **error)
{
    int map = map_descriptor(capture, MAP_RING);
    if (ring_init(&capture->ring, map, capture->options.ring_size, error))
        capture->spill = spill_create(&capture->ring, map, NULL, error);
    return capture->spill;
}

static bool follow_kernel_code(struct capture *capture, GError **error)
{
    capture->raw->code_loads = code_loads_create(capture->object, capture->control, capture->epoll, error);
    return capture->raw->code_loads;
}

static void follow_cpus(struct capture *capture)
{
    if (capture->watch)
        watch_follow_cpus(capture->watch);
    if (capture->raw->code_loads)
        code_loads_follow_cpus(capture->raw->code_loads);
}

static void *serve(void *context)
{
    struct capture *capture = context;
    ask_for_precedence();
    struct cpu_arrivals *arrivals = cpu_arrivals_create(capture->epoll, (epoll_data_t){.u32 = NEWS_OF_CPUS});
    g_mutex_lock(&capture->raw->lock);
    bool is_serving = open_ring(capture, &capture->failure) &&
                      (!capture->options.kernel_names || follow_kernel_code(capture, &capture->failure)) &&
                      (!capture->options.user_stacks || start_user_stacks(capture, &capture->failure));
    capture->is_ready = true;
    g_cond_signal(&capture->became_ready);
    g_mutex_unlock(&capture->raw->lock);

    for (bool is_busy = false; is_serving;) {
        struct epoll_event event = {.data.u32 = NEWS_OF_RECORDS};
        epoll_wait(capture->epoll, &event, 1, is_busy ? 0 : -1);
        is_serving = event.data.u32 != NEWS_OF_END;
        g_mutex_lock(&capture->raw->lock);
        if (event.data.u32 == NEWS_OF_CPUS && cpu_arrivals_take(arrivals))
            follow_cpus(capture);
        catch_up(capture);
        /* One at a time: holding files is more urgent. */
        if (capture->wanted_tables.length)
            files_table(capture->files, GPOINTER_TO_UINT(g_queue_pop_head(&capture->wanted_tables)));
        is_busy = capture->wanted_tables.length || spill_holds_records(capture->spill);
        g_mutex_unlock(&capture->raw->lock);
    }
    cpu_arrivals_destroy(arrivals);
    return NULL;
}

bool capture_start(struct capture *capture, GError **error)
{
    int ring = map_descriptor(capture, MAP_RING);
    capture->epoll = epoll_create1(EPOLL_CLOEXEC);
    capture->stop = eventfd(0, EFD_CLOEXEC);
    if (capture->epoll < 0 || capture->stop < 0 ||
        epoll_ctl(capture->epoll, EPOLL_CTL_ADD, capture->stop, &(struct epoll_event){EPOLLIN, {.u32 = NEWS_OF_END}}) ||
        epoll_ctl(capture->epoll, EPOLL_CTL_ADD, ring, &(struct epoll_event){.events = EPOLLIN | EPOLLET}))
        return fail_errno(error, "cannot wait for stacks");
    capture->raw->feeder = (struct feeder){catch_up, let_go, watch_spaces, capture};
    capture->thread = thread_start(serve, capture, error);
    return capture->thread;
}

bool capture_wait_ready(struct capture *capture, GError **error)
{
    g_mutex_lock(&capture->raw->lock);
    while (!capture->is_ready)
        g_cond_wait(&capture->became_ready, &capture->raw->lock);
    g_mutex_unlock(&capture->raw->lock);
    return !capture->failure || fail(error, "%s", capture->failure->message);
}

static bool clear_sent_ids(const struct capture *capture)
{
    size_t size = bpf_map__max_entries(capture->maps[MAP_SENT]) * sizeof(uint64_t);
    void *ids = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map_descriptor(capture, MAP_SENT), 0);
    if (ids == MAP_FAILED)
        return false;
    memset(ids, 0, size);
    munmap(ids, size);
    return true;
}

bool capture_begin_marking(struct capture *capture)
{
    g_mutex_lock(&capture->raw->lock);
    if (capture->files) {
        spaces_dismiss(capture->spaces);
        capture->control->flushes += files_dismiss(capture->files);
    }
    g_mutex_unlock(&capture->raw->lock);
    capture->control->has_missed_read = false;
    capture->control->reports_reads = true;
    return clear_sent_ids(capture);
}

bool capture_end_marking(struct capture *capture)
{
    capture->control->reports_reads = false;
    return !capture->control->has_missed_read;
}

void capture_stop(struct capture *capture)
{
    if (capture->thread) {
        eventfd_write(capture->stop, 1);
        g_thread_join(g_steal_pointer(&capture->thread));
        catch_up(capture);
    }
    /* Modules can still come while the end probes run, but files no longer matter. */
    g_clear_pointer(&capture->watch, watch_destroy);
}

uint64_t capture_losses(const struct capture *capture)
{
    uint32_t key = COUNTER_LOST;
    uint64_t count = 0;
    bpf_map_lookup_elem(map_descriptor(capture, MAP_COUNTERS), &key, &count);
    return count;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    capture_stop(capture);
    capture->raw->feeder = (struct feeder){0};
    g_clear_pointer(&capture->raw->code_loads, code_loads_destroy);
    if (capture->files) {
        g_hash_table_unref(capture->samples);
        spaces_destroy(capture->spaces);
        files_destroy(capture->files);
    }
    g_cond_clear(&capture->became_ready);
    g_clear_error(&capture->failure);
    g_queue_clear(&capture->wanted_tables);
    spill_destroy(capture->spill);
    ring_deinit(&capture->ring);
    int descriptors[] = {capture->epoll, capture->stop, capture->inspector};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_free(capture);
}
