/* The life of the kernel side: create, attach, drain, stop. */
#include "runtime/kernel/state.h"
#include "runtime/kernel/timer_view.h"
#include "runtime/stacks/capture.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/timex.h>
#include <unistd.h>

bool kernel_is_needed(const struct ir_program *program)
{
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            return true;
    return false;
}

static int *no_descriptors(unsigned count)
{
    return memset(g_new(int, count + 1), -1, count * sizeof(int));
}

/* The last first: taking the earlier of two programs off a tracepoint waits for a grace period. */
static void close_all(int *descriptors, unsigned count)
{
    for (unsigned i = count; i-- > 0;)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_free(descriptors);
}

static bool watch_ring(struct kernel *kernel, GError **error)
{
    kernel->wake_descriptor = ring_open_wake_ups(kernel->ring_map, error);
    if (kernel->wake_descriptor < 0 || !kernel->needs.adds)
        return kernel->wake_descriptor >= 0;
    struct spill_words words = {(uint32_t *)&kernel->control->awake, (uint64_t *)&kernel->control->spilled};
    kernel->spill = spill_create(&kernel->ring, kernel->ring_map, &words, error);
    return kernel->spill;
}

struct kernel *kernel_create(const struct ir_program *program, struct vm *vm, const struct kernel_options *options,
                             GError **error)
{
    struct kernel *kernel = g_new(struct kernel, 1);
    *kernel = (struct kernel){.globals = KERNEL_GLOBALS,
                              .program = program,
                              .vm = vm,
                              .options = *options,
                              .memory_map = -1,
                              .followers = no_descriptors(FOLLOWERS),
                              .follower_links = no_descriptors(FOLLOWERS),
                              .wake_descriptor = -1,
                              .arrays = no_descriptors(program->globals->len * GENERATIONS),
                              .adders = no_descriptors(program->globals->len * GENERATIONS),
                              .programs = no_descriptors(program->handlers->len),
                              .early_additions = g_byte_array_new(),
                              .key = g_byte_array_new(),
                              .payload = g_byte_array_new(),
                              .values = g_array_new(FALSE, FALSE, sizeof(union value))};
    if (!load_handlers(kernel, error) || !watch_ring(kernel, error)) {
        kernel_destroy(kernel);
        return NULL;
    }
    vm_use_kernel(vm, &kernel->globals);
    kernel->holds_globals = true;
    return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
    if (!kernel)
        return;
    kernel_stop(kernel);
    close_all(kernel->programs, kernel->program->handlers->len);
    close_all(kernel->adders, kernel->program->globals->len * GENERATIONS);
    close_all(kernel->arrays, kernel->program->globals->len * GENERATIONS);
    close_all(kernel->follower_links, FOLLOWERS);
    close_all(kernel->followers, FOLLOWERS);
    if (kernel->wake_descriptor >= 0)
        close(kernel->wake_descriptor);
    spill_destroy(kernel->spill);
    destroy_maps(kernel);
    layout_destroy(kernel->layout);
    g_byte_array_unref(kernel->early_additions);
    g_byte_array_unref(kernel->key);
    g_byte_array_unref(kernel->payload);
    g_array_unref(kernel->values);
    g_free(kernel);
}

/* BPF has no real-time clock, but it has TAI, which is ahead by the leap seconds that the kernel has been told of. */
static void follow_realtime(struct kernel *kernel)
{
    struct timex clock = {0};
    adjtimex(&clock);
    kernel->control->realtime_offset = clock.tai * INT64_C(-1000000000);
}

static bool attach(struct kernel *kernel, const struct ir_handler *handler, GError **error)
{
    return probes_attach(kernel->options.probes, handler->sites, kernel->programs[handler->index],
                         kernel->options.target, error);
}

/* Handlers of one event run in script order. Of the uprobes at one address, the kernel runs the latest first. */
static bool attach_all(struct kernel *kernel, GError **error)
{
    const GPtrArray *handlers = kernel->program->handlers;
    FOR_EACH (struct ir_handler *, handler, handlers)
        if (hook_is_kernel(handler->hook) && handler->hook < HOOK_UPROBE && !attach(kernel, handler, error))
            return false;
    for (enum hook hook = HOOK_URETPROBE; hook >= HOOK_UPROBE; hook--) {
        for (unsigned i = handlers->len; i-- > 0;) {
            const struct ir_handler *handler = handlers->pdata[i];
            if (handler->hook == hook && !attach(kernel, handler, error))
                return false;
        }
    }
    return true;
}

/* With an equal share of the CPUs, one reader falls behind many writers. The kernel may refuse. */
static void outrank_writers(struct kernel *kernel)
{
    struct sched_param parameters;
    sched_getparam(0, &parameters);
    sched_setscheduler(0, sched_getscheduler(0) | SCHED_RESET_ON_FORK, &parameters);
    kernel->niceness = getpriority(PRIO_PROCESS, 0);
    setpriority(PRIO_PROCESS, 0, kernel->niceness + PRIO_MIN);
}

bool kernel_start(struct kernel *kernel, GError **error)
{
    kernel->is_started = true;
    outrank_writers(kernel);
    if (!start_following(kernel, error) || (kernel->capture && !capture_wait_ready(kernel->capture, error)) ||
        !attach_all(kernel, error))
        return false;
    follow_realtime(kernel);
    return true;
}

void kernel_go_live(struct kernel *kernel)
{
    kernel->control->live = true;
}

int kernel_descriptor(const struct kernel *kernel)
{
    return kernel->wake_descriptor;
}

static void drain(struct kernel *kernel, bool takes_snapshot, uint32_t renewed)
{
    volatile struct control *control = kernel->control;
    ring_clear_wake_up(kernel->wake_descriptor);
    __atomic_store_n(&control->awake, false, __ATOMIC_SEQ_CST);
    /* An exit or an error must end the run even if the ring had no room for the news. */
    bool has_ended = control->exited || control->failed;
    if (takes_snapshot || has_ended || control->table_is_filling || kernel->early_additions->len)
        turn_epoch(kernel, renewed);
    read_ring(kernel);

    struct vm_status *status = vm_status(kernel->vm);
    status->errors += __atomic_exchange_n(&control->suppressed_errors, 0, __ATOMIC_RELAXED);
    if (has_ended && control->failed && !status->errors)
        vm_report_error(kernel->vm, (struct location){0}, "a handler failed while the buffer was full", NULL);
    status->exit_requested |= has_ended;
    follow_realtime(kernel);
}

void kernel_drain(struct kernel *kernel)
{
    drain(kernel, false, 0);
}

void kernel_snapshot(struct kernel *kernel)
{
    drain(kernel, true, 0);
}

bool kernel_begin_timer(struct kernel *kernel, const struct ir_handler *timer)
{
    /* A suppressed error could end the timer before its resets. */
    uint32_t renewed = kernel->options.suppress_errors ? 0 : prepare_generations(kernel, timer);
    drain(kernel, true, renewed);
    kernel->timer_view = timer_view_create();
    return renewed;
}

void kernel_end_timer(struct kernel *kernel)
{
    timer_view_destroy(g_steal_pointer(&kernel->timer_view));
    kernel->seen_generations = generations_of(kernel->control->epoch);
}

void kernel_stop(struct kernel *kernel)
{
    if (kernel->is_started) {
        kernel->control->live = false;
        collect_missed(kernel);
        /* Detaching frees the code that the kernel made for the probes, which is in their stacks. */
        if (kernel->needs.names_kernel_code)
            stacks_tend(kernel->options.stacks, true);
        probes_detach_all(kernel->options.probes);
        if (kernel->capture)
            capture_stop(kernel->capture);
        drain(kernel, true, 0);
        setpriority(PRIO_PROCESS, 0, kernel->niceness);
        kernel->is_started = false;
    }
    if (kernel->holds_globals)
        vm_use_kernel(kernel->vm, NULL);
    kernel->holds_globals = false;
}
