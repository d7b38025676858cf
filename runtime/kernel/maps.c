/* Creates the run's maps, each sized by what the script does, and maps those that user space reads directly. */
#include "lang/ir/texts.h"
#include "lib/btf.h"
#include "lib/output_readers.h"
#include "lib/procfs.h"
#include "lib/thread.h"
#include "runtime/kernel/state.h"
#include "runtime/stacks/capture.h"

#include <sys/mman.h>
#include <unistd.h>

static bool find_task_layout(struct task_layout *task, GError **error)
{
    const struct btf_offset_request requests[] = {
        {"task_struct.pid", &task->pid, false},
        {"task_struct.tgid", &task->tgid, false},
        {"task_struct.comm", &task->comm, false},
        {"task_struct.thread_info.status", &task->status, false},
        {"task_struct.group_leader", &task->group_leader, false},
        {"task_struct.real_parent", &task->real_parent, false},
        {"task_struct.thread_pid", &task->thread_pid, false},
        {"pid.level", &task->pid_level, false},
        {"pid.numbers", &task->pid_numbers, false},
        {"upid.nr", &task->upid_number, false},
        {"upid.ns", &task->upid_namespace, false},
    };
    if (!btf_kernel_offsets(requests, G_N_ELEMENTS(requests), error))
        return false;
    task->upid_size = btf_field(btf_kernel(NULL), "upid").size;
    return true;
}

static void *read_kernel_types(void *unused)
{
    btf_kernel_offsets(&(struct btf_offset_request){"task_struct.pid", &(uint32_t){0}, true}, 1, NULL);
    return unused;
}

GThread *kernel_prepare(void)
{
    return thread_start(read_kernel_types, NULL, NULL);
}

static void use_maps(struct kernel *kernel)
{
    bpf_map__set_max_entries(runtime_object_use_map(kernel->object, "ring"), kernel->needs.ring_size);
    if (kernel->needs.table_size) {
        struct bpf_map *tables = runtime_object_use_map(kernel->object, "tables");
        bpf_map__set_value_size(tables, kernel->needs.table_size);
        bpf_map__set_max_entries(tables, 2 * kernel->settings.cpus);
    }
    if (kernel->needs.matches)
        runtime_object_use_map(kernel->object, "match_scratch");
    if (kernel->settings.follows_target)
        runtime_object_use_map(kernel->object, "targets");
}

/* Whoever names a process as the target wants all of it, and a command's descendants do not read our output. */
static void find_echoes(struct kernel *kernel)
{
    const struct kernel_options *options = &kernel->options;
    if (!kernel->layout->prints || (options->target_only && options->program))
        return;
    g_autoptr(GArray) processes = output_readers(options->output);
    g_array_prepend_val(processes, kernel->settings.own_pid);
    for (guint i = 0, count = 0; i < processes->len && count < MOST_ECHOES; i++)
        if (g_array_index(processes, pid_t, i) != options->target)
            kernel->settings.echoes[count++] = g_array_index(processes, pid_t, i);
}

static bool load_object(struct kernel *kernel, GError **error)
{
    const struct kernel_options *options = &kernel->options;
    kernel->needs = find_needs(kernel->layout, options->ring_bytes);
    kernel->settings = (struct settings){
        .longest_text = longest_text(kernel->program),
        .cpus = kernel->layout->slot_count / SLOTS_PER_CPU,
        .slot_size = kernel->layout->slot_size,
        .output_room = kernel->layout->output_room,
        .ring_size = kernel->needs.ring_size,
        .wake_mark = kernel->needs.wake_mark,
        .table_room = kernel->needs.table_room,
        .key_mask = kernel->needs.key_mask,
        .own_pid = getpid(),
        .in_pid_namespace = process_is_in_pid_namespace(),
        .follows_target = options->target && (options->target_only || (kernel->program->kernel_flags & USES_TARGETS)),
        .target_was_running = !options->program,
        .target_only = options->target_only,
        .time_handlers = options->time_handlers,
        .suppress_errors = options->suppress_errors,
        .target = options->target,
    };
    if (!(kernel->object = runtime_object_open(error)))
        return false;
    find_echoes(kernel);
    use_maps(kernel);
    if (kernel->program->kernel_flags & USES_STACKS || kernel->needs.names_kernel_code) {
        struct capture_options capture = {.user_stacks = kernel->needs.takes_user_stacks,
                                          .kernel_names = kernel->needs.names_kernel_code,
                                          .target = options->target,
                                          .program = options->program,
                                          .target_only = options->target_only,
                                          .ring_size = kernel->needs.stack_ring_size,
                                          .max_frames = kernel->program->limits.backtrace};
        if (!(kernel->capture = capture_create(options->stacks, kernel->object, &capture, error)))
            return false;
    }
    if (!find_task_layout(&kernel->settings.task, error))
        return false;
    runtime_object_set(kernel->object, "settings", &kernel->settings, sizeof kernel->settings);
    kernel->control = runtime_object_variable(kernel->object, "control", sizeof *kernel->control);
    return runtime_object_load(kernel->object, error);
}

bool map_into_memory(struct mapping *mapping, int map, size_t size, GError **error)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (start == MAP_FAILED)
        return fail_errno(error, "cannot map %zu KB of the kernel's tables", size / KB);
    *mapping = (struct mapping){start, size};
    return true;
}

struct slot *slot_at(const struct kernel *kernel, unsigned index)
{
    return (struct slot *)(kernel->memory.start + kernel->layout->frame_size +
                           (size_t)index * kernel->layout->slot_size);
}

static bool create_memory(struct kernel *kernel, GError **error)
{
    const struct layout *layout = kernel->layout;
    size_t size = layout_memory_size(layout);
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
    kernel->memory_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "stacktap_memory", sizeof(uint32_t), size, 1, &options);
    if (kernel->memory_map < 0)
        return fail_errno(error, "the kernel has no %zu KB for the script's variables", size / KB);
    if (!map_into_memory(&kernel->memory, kernel->memory_map, size, error))
        return false;
    memcpy(kernel->memory.start + layout_data_offset(layout), layout->data->data, layout->data->len);
    for (unsigned i = 0; i < layout->slot_count; i++) {
        struct slot *slot = slot_at(kernel, i);
        slot->hit.slot = i;
        slot->offset = i * layout->slot_size;
        slot->output.length = sizeof(struct batch);
    }
    return true;
}

bool create_maps(struct kernel *kernel, GError **error)
{
    if (!load_object(kernel, error) || !create_memory(kernel, error) || !create_arrays(kernel, error))
        return false;
    kernel->ring_map = bpf_map__fd(runtime_object_use_map(kernel->object, "ring"));
    if (!ring_init(&kernel->ring, kernel->ring_map, kernel->needs.ring_size, error))
        return false;
    return !kernel->needs.table_size ||
           map_into_memory(&kernel->tables, bpf_map__fd(runtime_object_use_map(kernel->object, "tables")),
                           (size_t)kernel->needs.table_size * 2 * kernel->settings.cpus, error);
}

void destroy_maps(struct kernel *kernel)
{
    const struct mapping mappings[] = {kernel->memory, kernel->tables, kernel->targets};
    for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++)
        if (mappings[i].start)
            munmap(mappings[i].start, mappings[i].size);
    ring_deinit(&kernel->ring);
    if (kernel->memory_map >= 0)
        close(kernel->memory_map);
    if (kernel->capture)
        capture_destroy(kernel->capture);
    runtime_object_close(kernel->object);
}
