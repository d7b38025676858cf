/* Reads of the kernel's and the traced program's memory. */
#include "runtime/bpf/runtime.bpf.h"

typedef long reader(void *to, __u32 size, const void *from);

static __always_inline long read_number(reader *read, struct hit *hit, __u64 address, __u64 size)
{
    __u64 value = 0;
    if (hit && read(&value, masked(size - 1, sizeof value - 1) + 1, pointer(address)))
        return hit_fail(hit, address);
    return (long)value;
}

/* Reads one byte more than fits, to tell a string that is cut from one that just fits. */
static __always_inline long read_text(reader *read, struct hit *hit, struct text *result, __u64 address, __u64 limit)
{
    if (!hit || !result)
        return 0;
    __u64 longest = settings.longest_text;
    long size = read(result->bytes, at_most(limit, longest + 1) + 1, pointer(address));
    result->length = size > 0 ? size - 1 : 0;
    if (size < 0)
        return hit_fail(hit, address);
    if (result->length > longest) {
        result->length = longest;
        count_cut();
    }
    return 0;
}

VERIFIED_ONCE long kernel_read_kernel(struct hit *hit, __u64 address, __u64 size)
{
    return read_number(bpf_probe_read_kernel, hit, address, size);
}

VERIFIED_ONCE long kernel_read_user(struct hit *hit, __u64 address, __u64 size)
{
    return read_number(bpf_probe_read_user, hit, address, size);
}

VERIFIED_ONCE long kernel_read_kernel_text(struct hit *hit, struct text *result, __u64 address, __u64 limit)
{
    return read_text(bpf_probe_read_kernel_str, hit, result, address, limit);
}

VERIFIED_ONCE long kernel_read_user_text(struct hit *hit, struct text *result, __u64 address, __u64 limit)
{
    return read_text(bpf_probe_read_user_str, hit, result, address, limit);
}
