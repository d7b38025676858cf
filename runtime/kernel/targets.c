/* The set of the target's descendants: a bit for each pid, which the kernel keeps up at every fork. */
#include "lib/process_tree.h"
#include "runtime/kernel/state.h"

#include <unistd.h>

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

static void add_running_descendants(struct kernel *kernel)
{
    g_autoptr(GArray) tree = process_tree(kernel->options.target);
    for (unsigned i = 0; i < tree->len; i++)
        if (g_array_index(tree, pid_t, i) != getpid())
            add_target(kernel, g_array_index(tree, pid_t, i));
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

bool load_followers(struct kernel *kernel, GError **error)
{
    for (unsigned i = 0; kernel->settings.follows_target && i < FOLLOWERS; i++) {
        kernel->followers[i] =
            runtime_object_program(kernel->object, "follow_fork", BPF_PROG_TYPE_RAW_TRACEPOINT, error);
        if (kernel->followers[i] < 0)
            return false;
    }
    return true;
}

bool start_following(struct kernel *kernel, GError **error)
{
    if (kernel->settings.in_pid_namespace && !learn_pid_namespace(kernel, error))
        return false;
    if (!kernel->settings.follows_target)
        return true;
    int map = bpf_map__fd(runtime_object_use_map(kernel->object, "targets"));
    if (!map_into_memory(&kernel->targets, map, sizeof(struct pid_set), error))
        return false;
    add_target(kernel, kernel->options.target);
    for (unsigned i = 0; i < FOLLOWERS; i++) {
        kernel->follower_links[i] = bpf_raw_tracepoint_open("sched_process_fork", kernel->followers[i]);
        if (kernel->follower_links[i] < 0)
            return fail_errno(error, "cannot follow the target's children");
    }
    if (kernel->settings.target_was_running)
        add_running_descendants(kernel);
    return true;
}
