/* The current task, the clocks, and the set of the target's descendants. */
#include "runtime/bpf/hit.bpf.h"

enum {
    COMMAND_LENGTH = 15,
    IN_COMPAT_SYSCALL = 2, /* TS_COMPAT, in thread_info.status */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct pid_set);
} targets SEC(".maps");

/* A direct load, which the verifier allows because the offset is a constant of the run. */
#define TASK_FIELD(type, offset) (*(const type *)((const char *)bpf_get_current_task_btf() + (offset)))

static __always_inline __u64 peek(__u64 address, __u32 size)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, size, pointer(address));
    return value;
}

static __always_inline __u64 upid_at(__u64 pid, __u64 level)
{
    return pid + settings.task.pid_numbers + level * settings.task.upid_size;
}

VERIFIED_ONCE long kernel_pid_number(__u64 pid)
{
    __u64 upid = upid_at(pid, control.pid_level);
    if (settings.in_pid_namespace &&
        (peek(pid + settings.task.pid_level, sizeof(__u32)) < control.pid_level ||
         peek(upid + settings.task.upid_namespace, sizeof(__u64)) != control.pid_namespace))
        return 0;
    return (long)peek(upid + settings.task.upid_number, sizeof(__u32));
}

static __always_inline long tid_of(__u64 task)
{
    return kernel_pid_number(peek(task + settings.task.thread_pid, sizeof(__u64)));
}

VERIFIED_ONCE long kernel_pid(void)
{
    if (settings.in_pid_namespace)
        return tid_of(peek(bpf_get_current_task() + settings.task.group_leader, sizeof(__u64)));
    return TASK_FIELD(__u32, settings.task.tgid);
}

VERIFIED_ONCE long kernel_tid(void)
{
    return settings.in_pid_namespace ? tid_of(bpf_get_current_task()) : TASK_FIELD(__u32, settings.task.pid);
}

/* A program of its own, which stacktap runs once on itself. */
VERIFIED_PER_CALL long learn_pid_namespace(void *context)
{
    (void)context;
    __u64 pid = peek(bpf_get_current_task() + settings.task.thread_pid, sizeof(__u64));
    control.pid_level = peek(pid + settings.task.pid_level, sizeof(__u32));
    control.pid_namespace = peek(upid_at(pid, control.pid_level) + settings.task.upid_namespace, sizeof(__u64));
    return 0;
}

VERIFIED_ONCE long kernel_cpu(void)
{
    return bpf_get_smp_processor_id();
}

VERIFIED_ONCE long kernel_task(void)
{
    return (long)bpf_get_current_task();
}

VERIFIED_ONCE long kernel_user_registers(void)
{
    /* Subtracting makes the pointer a number. */
    __u64 task = bpf_get_current_task();
    const char *typed = (const char *)bpf_get_current_task_btf();
    __u64 distance = bpf_task_pt_regs((struct task_struct *)typed);
    asm volatile("%0 -= %1" : "+r"(distance) : "r"(typed));
    return (long)(task + distance);
}

VERIFIED_ONCE long kernel_in_compat_syscall(void)
{
    return TASK_FIELD(__u32, settings.task.status) / IN_COMPAT_SYSCALL & 1;
}

/* The bytes before a word's first zero byte, or 8. */
static __always_inline __u64 length_in_word(__u64 word)
{
    const __u64 ones = 0x0101010101010101;
    __u64 zeros = (word - ones) & ~word & ones << 7;
    return ((((zeros & -zeros) - 1) >> 7 & ones) * ones) >> 56;
}

VERIFIED_ONCE long kernel_execname(struct text *result)
{
    if (!result)
        return 0;
    const __u64 *name = &TASK_FIELD(__u64, settings.task.comm);
    __u64 *words = (__u64 *)result->bytes;
    words[0] = name[0];
    words[1] = first_bytes(name[1], COMMAND_LENGTH - sizeof(__u64));
    __u64 length = length_in_word(words[0]);
    result->length = length < sizeof(__u64) ? length : length + length_in_word(words[1]);
    return 0;
}

VERIFIED_ONCE long kernel_monotonic_ns(void)
{
    return (long)bpf_ktime_get_ns();
}

VERIFIED_ONCE long kernel_realtime_ns(void)
{
    return (long)bpf_ktime_get_tai_ns() + control.realtime_offset;
}

VERIFIED_ONCE long kernel_target(void)
{
    return (long)settings.target;
}

static __always_inline __u64 *target_word(__u64 pid)
{
    struct pid_set *set = settings.follows_target ? bpf_map_lookup_elem(&targets, &(__u32){0}) : NULL;
    return set && pid < PID_LIMIT ? &set->words[masked(pid / 64, PID_LIMIT / 64 - 1)] : NULL;
}

VERIFIED_ONCE long kernel_in_target_set(__u64 pid)
{
    const __u64 *word = target_word(pid);
    return word ? (long)(*word >> pid % 64 & 1) : 0;
}

struct ascent {
    __u64 task;
    bool has_met_target;
};

static long climb(__u64 generation, void *context)
{
    (void)generation;
    struct ascent *ascent = context;
    __u64 parent = peek(ascent->task + settings.task.real_parent, sizeof(__u64));
    ascent->task = peek(parent + settings.task.group_leader, sizeof(__u64));
    long pid = tid_of(ascent->task);
    ascent->has_met_target = pid == kernel_target();
    return ascent->has_met_target || !pid;
}

/* Until the run is live, user space may not yet have added the descendants that it found running. */
static __always_inline bool current_descends(void)
{
    long pid = kernel_pid();
    struct ascent ascent = {bpf_get_current_task(), kernel_in_target_set(pid)};
    if (settings.target_was_running && !ascent.has_met_target && !control.live && pid != settings.own_pid)
        bpf_loop(PID_LIMIT, climb, &ascent, 0);
    return ascent.has_met_target;
}

/*
 * Every new task sets or clears its bit, so reused pids come out right. A program of its own, attached twice: from
 * Linux 7.0 one can be preempted, and the kernel then skips it for the other tasks of that CPU.
 */
VERIFIED_PER_CALL long follow_fork(const __u64 *arguments)
{
    __u64 child = tid_of(arguments[1]), bit = 1ULL << child % 64;
    bool descends = current_descends();
    __u64 *word = target_word(child);
    if (!word || !child)
        return 0;
    if (descends)
        __sync_fetch_and_or(word, bit);
    else if (*word & bit)
        __sync_fetch_and_and(word, ~bit);
    return 0;
}
