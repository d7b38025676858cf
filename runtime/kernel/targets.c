/* The set of the target's descendants: a bit for each pid, which the kernel keeps up at every fork. */
#include "runtime/kernel/state.h"

#include <stdio.h>
#include <unistd.h>

bool needs_target_set(const struct kernel *kernel)
{
    return kernel->options.target_only || (kernel->program->kernel_flags & USES_TARGETS);
}

static __u64 *word_of(const struct kernel *kernel, int64_t pid)
{
    return &((struct pid_set *)kernel->targets.start)->words[pid / 64];
}

bool is_in_target_set(struct vm_kernel *globals, int64_t pid)
{
    const struct kernel *kernel = (struct kernel *)globals;
    if (!kernel->targets.start)
        return pid && pid == kernel->options.target;
    return pid > 0 && pid < PID_LIMIT && (*word_of(kernel, pid) >> pid % 64 & 1);
}

static void add_target(struct kernel *kernel, pid_t pid)
{
    __atomic_fetch_or(word_of(kernel, pid), 1ULL << pid % 64, __ATOMIC_RELAXED);
}

/* 0 if it has gone. The command's name comes before it, and may hold anything. */
static pid_t parent_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

static void add_running_descendants(struct kernel *kernel)
{
    struct kin {
        pid_t child, parent;
    };
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(struct kin));
    g_autoptr(GDir) directory = g_dir_open("/proc", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        struct kin kin = {.child = (pid_t)strtol(name, NULL, 10)};
        if (kin.child > 0 && (kin.parent = parent_of(kin.child)) && kin.child != getpid())
            g_array_append_val(processes, kin);
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (unsigned i = 0; i < processes->len; i++) {
            const struct kin *kin = &g_array_index(processes, struct kin, i);
            if (is_in_target_set(&kernel->globals, kin->parent) && !is_in_target_set(&kernel->globals, kin->child)) {
                add_target(kernel, kin->child);
                grew = true;
            }
        }
    }
}

static bool learn_pid_namespace(struct kernel *kernel, GError **error)
{
    int program = runtime_object_program(kernel->object, "learn_pid_namespace", BPF_PROG_TYPE_RAW_TRACEPOINT, error);
    if (program < 0)
        return false;
    LIBBPF_OPTS(bpf_test_run_opts, run);
    bool ran = bpf_prog_test_run_opts(program, &run) == 0 || fail_errno(error, "cannot find stacktap's pid namespace");
    close(program);
    return ran;
}

bool start_following(struct kernel *kernel, GError **error)
{
    if (kernel->settings.in_pid_namespace && !learn_pid_namespace(kernel, error))
        return false;
    if (!needs_target_set(kernel) || !kernel->options.target)
        return true;
    int map = bpf_map__fd(runtime_object_use_map(kernel->object, "targets"));
    if (!map_into_memory(&kernel->targets, map, sizeof(struct pid_set), 0, true, error))
        return false;
    add_target(kernel, kernel->options.target);
    int program = runtime_object_program(kernel->object, "follow_fork", BPF_PROG_TYPE_RAW_TRACEPOINT, error);
    if (program < 0)
        return false;
    kernel->fork_link = bpf_raw_tracepoint_open("sched_process_fork", program);
    bool follows = kernel->fork_link >= 0 || fail_errno(error, "cannot follow the target's children");
    close(program);
    /* A command that we started has no children yet. */
    if (follows && parent_of(kernel->options.target) != getpid())
        add_running_descendants(kernel);
    return follows;
}
