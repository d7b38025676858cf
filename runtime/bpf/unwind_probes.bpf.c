/* What uprobes do to a stack. This puts back return addresses, and spots the rarer cases for user space. */
#include "runtime/bpf/registers_x86.h"
#include "runtime/bpf/stack.bpf.h"

enum {
    MOST_RETURNS = 64, /* the kernel nests no more return probes */
};

/* Whether the thread may have been caught on its way into or out of a probe. User space then finds its real frame. */
VERIFIED_ONCE long probes_hide_frame(struct walk *walk, __u64 place)
{
    if (!walk)
        return false;
    __u64 pc = walk->cursor.pc;
    if (!(place & PLACE_ANONYMOUS) && !follows_breakpoint(walk_read_code(walk, pc - 1)))
        return false;
    read_task_facts(walk, PEEK_PROBES);
    const struct probe_state *probes = &walk->facts.probes;
    return probes->record &&
           (!(place & PLACE_ANONYMOUS) || pc % STACK_PAGE < TRAMPOLINE_BYTES || (pc ^ probes->slot) < STACK_PAGE);
}

static __always_inline bool next_return(struct walk *walk)
{
    if (!walk->facts.next_return)
        return false;
    read_facts(walk, PEEK_RETURN);
    return true;
}

static long match_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    if (!next_return(walk))
        return 1;
    if (walk->facts.probed.at != walk->cursor.sp - walk->cursor.word)
        return 0;
    walk->cursor.pc = walk->facts.probed.address;
    return 1;
}

/* If the pc is the return trampoline, which starts a page, puts back the real one. */
VERIFIED_ONCE long probes_restore_return(struct walk *walk)
{
    if (!walk)
        return false;
    struct walk *context = walk;
    __u64 pc = walk->cursor.pc;
    read_task_facts(walk, PEEK_PROBES);
    bpf_loop(MOST_RETURNS, match_return, &context, 0);
    return walk->cursor.pc != pc;
}

static long send_return(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    return !next_return(walk) ||
           !walk_send(walk, &walk->facts.probed.record, RECORD_RETURN, sizeof walk->facts.probed, BPF_RB_NO_WAKEUP);
}

/* PEEK_PROBES must have just been read. */
VERIFIED_ONCE long probes_send_returns(struct walk *walk)
{
    return walk && bpf_loop(MOST_RETURNS, send_return, &walk, 0);
}
