/* Counts of hits, and of everything that was dropped, skipped or cut. */
#include "runtime/kernel/state.h"
#include "runtime/stacks/capture.h"

#include <inttypes.h>

static const char *const DESCRIPTIONS[LOSS_KINDS] = {
    [LOST_OUTPUT] = "prints: they came faster than they could be written; raise the buffer with -s MEGABYTES",
    [LOST_ADDITION] =
        "additions to arrays: new keys came faster than they could be stored; raise the buffer with -s MEGABYTES",
    [LOST_HAND_OFF] =
        "hits: they came faster than user space could finish them (see --explain); raise the buffer with -s MEGABYTES",
    [LOST_SLOT] = "hits: they came while four others were under way on the same CPU",
    [LOST_LOCK] = "hits: they interrupted a handler that held the lock on the script's globals (see --explain)",
    [LOST_FOREIGN_CALL] = "possible hits: system calls through the 32-bit and x32 interfaces are not traced",
    [LOST_RETURN] = "returns: 64 calls were already waiting on the kernel's trampoline (see --explain)",
    [LOST_UPDATE] = "changes to arrays: they interrupted a handler that was changing the same array",
    [LOST_FRAME] = "frames: ustack() gave 0 before a new file's unwind table was loaded; keep ubacktrace() instead",
    [LOST_TO_TIMER] =
        "changes to globals: a timer read them just before, and then overwrote them; have it reset them on every tick",
};

void collect_missed(struct kernel *kernel)
{
    kernel->missed = probes_losses(kernel->options.probes);
    for (unsigned i = 0; i < kernel->program->handlers->len; i++) {
        struct bpf_prog_info info = {0};
        if (kernel->programs[i] >= 0 &&
            bpf_obj_get_info_by_fd(kernel->programs[i], &info, &(uint32_t){sizeof info}) == 0)
            kernel->missed.skipped += info.recursion_misses;
    }
}

void count_user_loss(struct kernel *kernel, enum loss kind)
{
    __atomic_fetch_add(&kernel->control->lost[kind], 1, __ATOMIC_RELAXED);
}

static uint64_t lost_stacks(const struct kernel *kernel)
{
    return kernel->capture ? capture_losses(kernel->capture) : 0;
}

struct kernel_counts kernel_counts(struct kernel *kernel)
{
    if (kernel->is_started)
        collect_missed(kernel);
    struct kernel_counts counts = {.lost = kernel->missed.skipped + kernel->lost_to_size + lost_stacks(kernel)};
    for (unsigned i = 0; i < kernel->layout->slot_count; i++) {
        counts.hits += slot_at(kernel, i)->hits;
        counts.handed_off += slot_at(kernel, i)->handed_off;
    }
    for (enum loss kind = 0; kind < LOST_TEXT; kind++)
        counts.lost += kernel->control->lost[kind];
    for (enum silence_cause cause = 0; cause < SILENCE_CAUSES; cause++)
        counts.lost += kernel->missed.samples[cause];
    return counts;
}

struct handler_counts kernel_handler_counts(struct kernel *kernel, const struct ir_handler *handler)
{
    const struct handler_time *times = (const struct handler_time *)(kernel->memory.start + kernel->layout->times);
    return (struct handler_counts){times[handler->index].hits, times[handler->index].nanoseconds};
}

static void describe(GString *out, uint64_t count, const char *what)
{
    if (count)
        g_string_append_printf(out, "lost %" PRIu64 " %s\n", count, what);
}

static void describe_silences(GString *out, const struct probe_losses *losses)
{
    static const char *const reasons[SILENCE_CAUSES] = {
        [SILENCE_THROTTLED] = "the kernel throttled them; sample less often than kernel.perf_event_max_sample_rate",
        [SILENCE_NEW_CPU] = "their CPU had only just come online",
        [SILENCE_TAKING_TURNS] = "the processor has too few counters, so events took turns; probe fewer at once",
    };
    for (enum silence_cause cause = 0; cause < SILENCE_CAUSES; cause++) {
        if (losses->samples[cause])
            g_string_append_printf(out, "lost %" PRIu64 " samples: %s\n", losses->samples[cause], reasons[cause]);
        if (losses->silent_ns[cause])
            g_string_append_printf(out, "missed %.3f ms of perf events: %s\n", (double)losses->silent_ns[cause] / 1e6,
                                   reasons[cause]);
    }
}

void kernel_describe_losses(struct kernel *kernel, GString *out)
{
    for (enum loss kind = 0; kind < LOST_TEXT; kind++)
        describe(out, kernel->control->lost[kind], DESCRIPTIONS[kind]);
    describe(out, kernel->lost_to_size, "additions to arrays that had reached their declared size");
    describe(out, kernel->missed.skipped,
             "hits: the kernel skipped them: the same probe was running on the CPU, or too many calls were waiting to "
             "return");
    describe_silences(out, &kernel->missed);
    describe(out, lost_stacks(kernel), "stacks: new ones came faster than they could be stored");
    if (kernel->control->lost[LOST_ECHO])
        g_string_append_printf(out,
                               "left out %llu prints from the processes that carry this output; they would feed it\n",
                               kernel->control->lost[LOST_ECHO]);
    if (kernel->control->lost[LOST_TEXT])
        g_string_append_printf(out, "cut %llu strings at %u bytes; raise that with -D MAXSTRINGLEN=N, up to %d\n",
                               kernel->control->lost[LOST_TEXT], kernel->settings.longest_text, TEXT_CAPACITY);
}
