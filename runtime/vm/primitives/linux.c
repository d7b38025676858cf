/* The user-space side of lang/primitives/linux.def. */
#include "lib/kernel_memory.h"
#include "runtime/bpf/constants.h"
#include "runtime/vm/machine.h"

#include <unistd.h>

USER_PRIMITIVE(syscall_name)
{
    uint64_t number = (uint64_t)arguments[0].number;
    return text_value(number < SYSCALL_NAME_COUNT ? syscall_names[number].bytes : "");
}

USER_PRIMITIVE(constant_names)
{
    uint64_t set = (uint64_t)arguments[0].number;
    if (set >= SET_COUNT)
        return text_value("");
    uint32_t value = (uint32_t)arguments[1].number, unnamed = UINT32_MAX;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t row = set_starts[set]; row < set_starts[set + 1]; row++)
        if (constant_take(&constants[row], value, &unnamed))
            g_string_append_printf(names, "%s%s", names->len ? "|" : "", constants[row].name.bytes);
    return text_value(value & unnamed ? "" : names->str);
}

USER_PRIMITIVE(own_pid)
{
    return number_value(getpid());
}

USER_PRIMITIVE(own_id)
{
    const int64_t ids[] = {getuid(), geteuid(), getgid(), getegid(), getppid(), getpgrp(), getsid(0)};
    uint64_t which = (uint64_t)arguments[0].number;
    return number_value(which < G_N_ELEMENTS(ids) ? ids[which] : 0);
}

USER_PRIMITIVE(own_task)
{
    if (kernel_memory_obstacle())
        vm_throw(vm, kernel_memory_obstacle());
    return number_value((int64_t)kernel_memory_own_task());
}
