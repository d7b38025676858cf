/* The primitives about the system, in user space, where the current task is stacktap itself or one that it visits. */
#include "lib/clock.h"
#include "lib/kernel_memory.h"
#include "lib/procfs.h"
#include "runtime/vm/machine.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_TEXT_READ = 16 << 20,
};

void vm_visit(struct vm *vm, pid_t process, pid_t thread)
{
    vm->visited = (struct visited){.process = process, .thread = thread};
}

USER_PRIMITIVE(take_task)
{
    vm->visited.task = (uint64_t)arguments[0].number;
    return arguments[0];
}

USER_PRIMITIVE(pid)
{
    return number_value(vm->visited.process ?: getpid());
}

USER_PRIMITIVE(tid)
{
    return number_value(vm->visited.thread ?: gettid());
}

USER_PRIMITIVE(cpu)
{
    return number_value(sched_getcpu());
}

USER_PRIMITIVE(execname)
{
    if (vm->visited.thread) {
        g_autofree char *visited = process_name(vm->visited.thread);
        return text_value(visited);
    }
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return text_value(name);
}

USER_PRIMITIVE(task)
{
    return number_value((int64_t)vm->visited.task);
}

USER_PRIMITIVE(target)
{
    return number_value(vm->options.target);
}

USER_PRIMITIVE(in_target_set)
{
    int64_t pid = arguments[0].number;
    return number_value(pid &&
                        (pid == vm->options.target || (vm->kernel && vm->kernel->in_target_set(vm->kernel, pid))));
}

USER_PRIMITIVE(monotonic_ns)
{
    return number_value((int64_t)monotonic_ns());
}

USER_PRIMITIVE(realtime_ns)
{
    return number_value((int64_t)clock_ns(CLOCK_REALTIME));
}

static struct tm local_time(time_t seconds)
{
    struct tm local = {0};
    tzset();
    localtime_r(&seconds, &local);
    return local;
}

USER_PRIMITIVE(zone_offset)
{
    return number_value(local_time(arguments[0].number).tm_gmtoff);
}

USER_PRIMITIVE(zone_name)
{
    return text_value(local_time(arguments[0].number).tm_zone);
}

USER_PRIMITIVE(random)
{
    return number_value(g_random_int());
}

typedef bool memory_reader(const struct vm *vm, uint64_t address, size_t size, void *bytes);

static bool read_kernel(const struct vm *vm G_GNUC_UNUSED, uint64_t address, size_t size, void *bytes)
{
    return kernel_memory_read(address, size, bytes);
}

/* stacktap's own memory is none of the script's business. */
static bool read_visited(const struct vm *vm, uint64_t address, size_t size, void *bytes)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return vm->visited.thread && process_vm_readv(vm->visited.thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static union value read_fault(struct vm *vm, memory_reader *read, int64_t address)
{
    const char *obstacle = read == read_kernel && address < 0 ? kernel_memory_obstacle() : NULL;
    vm_throw(vm, obstacle ?: ERROR_READ_FAULT);
    vm->failure.has_address = !obstacle;
    vm->failure.address = address;
    return NO_VALUE;
}

static union value read_number(struct vm *vm, memory_reader *read, const union value *arguments)
{
    int64_t value = 0;
    size_t size = (size_t)arguments[1].number;
    if (size > sizeof value || !read(vm, (uint64_t)arguments[0].number, size, &value))
        return read_fault(vm, read, arguments[0].number);
    return number_value(value);
}

/* An aligned piece never spans two pages. */
static union value read_text(struct vm *vm, memory_reader *read, const union value *arguments)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t address = (uint64_t)arguments[0].number;
    for (size_t left = (size_t)CLAMP(arguments[1].number, 0, LONGEST_TEXT_READ); left;) {
        char piece[64];
        size_t size = MIN(left, sizeof piece - address % sizeof piece);
        if (!read(vm, address, size, piece))
            return read_fault(vm, read, arguments[0].number);
        size_t length = strnlen(piece, size);
        g_string_append_len(text, piece, (gssize)length);
        address += size;
        left = length < size ? 0 : left - size;
    }
    return text_value(text->str);
}

USER_PRIMITIVE(read_kernel)
{
    return read_number(vm, read_kernel, arguments);
}

USER_PRIMITIVE(read_user)
{
    return read_number(vm, read_visited, arguments);
}

USER_PRIMITIVE(read_kernel_text)
{
    return read_text(vm, read_kernel, arguments);
}

USER_PRIMITIVE(read_user_text)
{
    return read_text(vm, read_visited, arguments);
}
