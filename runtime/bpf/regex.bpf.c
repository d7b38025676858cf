/* Matching regular expressions in the kernel. */
#include "runtime/bpf/runtime.bpf.h"

#include "runtime/bpf/regex.h"

enum {
    MOST_ROUNDS = 1 << 23, /* what bpf_loop allows */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOTS_PER_CPU);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct matcher));
} match_scratch SEC(".maps");

struct matching {
    struct matcher *matcher;
    const struct text *text, *program;
};

VERIFIED_ONCE long match_step(struct matcher *matcher, const struct text *text, const struct text *program)
{
    return !matcher || !text || !program || matcher_step(matcher, program->bytes, text->bytes, text->length);
}

/* Two steps to a round, so that the rounds suffice for the longest program on the longest text. */
static long match_round(__u32 round, struct matching *matching)
{
    (void)round;
    for (int step = 0; step < 2; step++)
        if (match_step(matching->matcher, matching->text, matching->program))
            return 1;
    return 0;
}

VERIFIED_ONCE long kernel_match(struct hit *hit, const struct text *text, const struct text *program, __s64 group)
{
    if (!hit || !text || !program)
        return -1;
    __u32 slot = hit->slot % SLOTS_PER_CPU;
    struct matching matching = {bpf_map_lookup_elem(&match_scratch, &slot), text, program};
    if (!matching.matcher)
        return -1;
    matcher_start(matching.matcher, group);
    bpf_loop(MOST_ROUNDS, match_round, &matching, 0);
    return matcher_result(matching.matcher);
}
