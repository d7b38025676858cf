/* The kernel side of lang/primitives/linux.def. */
#include "runtime/bpf/hit.bpf.h"

#include "runtime/bpf/constants.h"

enum {
    X32_BIT = 1 << 30,
    EXECVE_64 = 59,
    EXECVE_32 = 11,
    EXECVE_X32 = X32_BIT | 520,
    LONGEST_HOOK = 9, /* at a function's start: endbr64, and the call */
};

/* Writes whole words, so there must be room for the longest name. */
static __always_inline void append_name(struct text *text, const union short_name *name)
{
    __u64 *words = (__u64 *)&text->bytes[masked(text->length, TEXT_CAPACITY - 1)];
    for (int i = 0; i < NAME_WORDS; i++)
        words[i] = name->words[i];
    text->length += name->length;
}

VERIFIED_ONCE long kernel_syscall_name(struct text *result, __u64 number)
{
    if (!result)
        return 0;
    result->length = 0;
    if (number < SYSCALL_NAME_COUNT && settings.longest_text >= sizeof(union short_name))
        append_name(result, &syscall_names[number]);
    return 0;
}

/* An exec that succeeds returns through the interface of the new program. */
VERIFIED_ONCE long kernel_native_call(long number, long has_returned_zero)
{
    bool is_32_bit = kernel_in_compat_syscall();
    if (!is_32_bit && (__u64)number / X32_BIT != 1)
        return number;
    if (has_returned_zero && number == (is_32_bit ? EXECVE_32 : EXECVE_X32))
        return EXECVE_64;
    count_loss(LOST_FOREIGN_CALL, 1);
    return X32_BIT;
}

VERIFIED_ONCE long kernel_lose_return(void)
{
    count_loss(LOST_RETURN, 1);
    return 0;
}

struct naming {
    struct text *result;
    __u32 first, value, unnamed;
};

static long name_constant(__u32 round, struct naming *naming)
{
    __u64 row = masked((__u64)naming->first + round, 0xffff);
    struct text *result = naming->result;
    __u64 room_needed = result->length + 1 + sizeof(union short_name);
    if (row >= CONSTANT_COUNT || room_needed > NAMES_LONGEST || room_needed > settings.longest_text)
        return 1;
    if (!constant_take(&constants[row], naming->value, &naming->unnamed))
        return 0;
    if (result->length)
        result->bytes[masked(result->length++, TEXT_CAPACITY - 1)] = '|';
    append_name(result, &constants[row].name);
    return !naming->unnamed;
}

VERIFIED_ONCE long kernel_constant_names(struct text *result, __u64 set, __u64 value)
{
    if (!result)
        return 0;
    result->length = 0;
    if (set >= SET_COUNT)
        return 0;
    struct naming naming = {result, set_starts[set], (__u32)value, (__u32)-1};
    bpf_loop(set_starts[set + 1] - naming.first, name_constant, &naming, 0);
    if (naming.value & naming.unnamed)
        result->length = 0;
    return 0;
}

/* Through helpers, since the verifier refuses a plain load of an argument that points to a pointer or a function. */
VERIFIED_PER_CALL long kernel_function_argument(void *context, __u64 position)
{
    __u64 value = 0;
    bpf_get_func_arg(context, (__u32)position, &value);
    return (long)value;
}

VERIFIED_PER_CALL long kernel_function_result(void *context)
{
    __u64 value = 0;
    bpf_get_func_ret(context, &value);
    return (long)value;
}

/*
 * The context is the arguments in the frame of the kernel's trampoline. Above them are the result, the frame pointer,
 * and then the way back: through the function's own start, unless that reached the trampoline by a jump.
 */
VERIFIED_PER_CALL long kernel_return_address(void *context, __u64 function)
{
    __u64 ways_back[2] = {0}, below = masked(bpf_get_func_arg_cnt(context), 0xff) + 2;
    bpf_probe_read_kernel(ways_back, sizeof ways_back, (__u64 *)context + below);
    return (long)(ways_back[0] - function <= LONGEST_HOOK ? ways_back[1] : ways_back[0]);
}

VERIFIED_ONCE long kernel_pid_namespace(void)
{
    return settings.in_pid_namespace ? (long)control.pid_namespace : 0;
}

VERIFIED_ONCE long kernel_own_pid(void)
{
    return settings.own_pid;
}
