/* The primitives about the system, in user space, where the current task is stacktap itself. */
#include "lib/kernel_memory.h"
#include "runtime/vm/machine.h"

#include <sched.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

USER_PRIMITIVE(pid)
{
    return number_value(getpid());
}

USER_PRIMITIVE(tid)
{
    return number_value(gettid());
}

USER_PRIMITIVE(cpu)
{
    return number_value(sched_getcpu());
}

USER_PRIMITIVE(execname)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return text_value(name);
}

USER_PRIMITIVE(task)
{
    return number_value(0);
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

static union value nanoseconds(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return number_value(time.tv_sec * 1000000000 + time.tv_nsec);
}

USER_PRIMITIVE(monotonic_ns)
{
    return nanoseconds(CLOCK_MONOTONIC);
}

USER_PRIMITIVE(realtime_ns)
{
    return nanoseconds(CLOCK_REALTIME);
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

/* No traced process's memory is in reach here, and stacktap's own is none of the script's business. */
static union value read_fault(struct vm *vm, const union value *arguments)
{
    vm_throw(vm, ERROR_READ_FAULT);
    vm->failure.has_address = true;
    vm->failure.address = arguments[0].number;
    return NO_VALUE;
}

USER_PRIMITIVE(read_kernel)
{
    uint64_t value;
    if (!kernel_memory_number((uint64_t)arguments[0].number, (size_t)arguments[1].number, &value))
        return read_fault(vm, arguments);
    return number_value((int64_t)value);
}

USER_PRIMITIVE(read_user)
{
    return read_fault(vm, arguments);
}

USER_PRIMITIVE(read_kernel_text)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!kernel_memory_text((uint64_t)arguments[0].number, (size_t)MAX(arguments[1].number, 0), text))
        return read_fault(vm, arguments);
    return text_value(text->str);
}

USER_PRIMITIVE(read_user_text)
{
    return read_fault(vm, arguments);
}
