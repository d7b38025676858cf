/* Arithmetic that is more than one instruction on Linux 6.1, which has no signed division. */
#include "lang/bpf/aggregate.h"
#include "runtime/bpf/runtime.bpf.h"

static __always_inline __u64 negated_if(__u64 value, long sign)
{
    __u64 mask = sign >> 63;
    return (value ^ mask) - mask;
}

VERIFIED_ONCE long quotient(long a, long b)
{
    return (long)negated_if(negated_if(a, a) / negated_if(b, b), a ^ b);
}

VERIFIED_ONCE long remainder_of(long a, long b)
{
    return (long)negated_if(negated_if(a, a) % negated_if(b, b), a);
}

VERIFIED_ONCE long find_log_bucket(long sample)
{
    return (long)log_bucket(sample);
}

VERIFIED_ONCE long find_linear_bucket(long sample, long low, __u64 step, __u64 buckets)
{
    return (long)linear_bucket(sample, low, step, buckets);
}

VERIFIED_ONCE long add_sample(struct aggregate *aggregate, long sample)
{
    if (!aggregate)
        return 0;
    aggregate_add(aggregate, sample);
    aggregate_add_square(aggregate, sample);
    return 0;
}

VERIFIED_ONCE long kernel_random(void)
{
    return bpf_get_prandom_u32();
}
