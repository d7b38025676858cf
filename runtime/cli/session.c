#include "runtime/cli/session.h"

#include "lib/process_tree.h"
#include "runtime/cli/report.h"
#include "runtime/cli/signals.h"
#include "runtime/cli/status_line.h"
#include "runtime/cli/system.h"
#include "runtime/cli/timers.h"
#include "runtime/cli/upkeep.h"
#include "runtime/export/recording.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void session_init(struct session *session, const struct session_plan *plan)
{
    const struct options *options = plan->options;
    *session = (struct session){
        .plan = *plan,
        .timers = g_array_new(FALSE, FALSE, sizeof(struct timer)),
        .counts = g_new0(struct handler_counts, plan->program->handlers->len),
    };
    session->stacks = stacks_create(&(struct stacks_options){
        .debug_directories = options->debug_directories,
        .sysroot = options->sysroot,
        .debuginfod = options->debuginfod,
        .verbosity = options->verbosity,
    });
    struct vm_options vm = {
        .output = plan->output->stream,
        .output_is_terminal = isatty(plan->output->descriptor),
        .switch_output = output_switch,
        .switch_context = plan->output,
        .memory_limit = (size_t)options->memory_kilobytes << 10,
        .stacks = session->stacks,
        .target = plan->invocation->target,
        .suppress_errors = options->suppress_errors,
        .hide_warnings = options->hide_warnings,
    };
    session->vm = vm_create(plan->program, &vm);
    signals_watch_run(session->vm);
}

void session_deinit(struct session *session)
{
    if (session->exporter)
        export_destroy(session->exporter);
    if (session->kernel)
        kernel_destroy(session->kernel);
    signals_watch_run(NULL);
    vm_destroy(session->vm);
    stacks_destroy(session->stacks);
    g_array_unref(session->timers);
    g_free(session->counts);
}

bool session_load(struct session *session, GError **error)
{
    const struct session_plan *plan = &session->plan;
    const struct options *options = plan->options;
    struct export_options export = options->export;
    export.output = plan->output->stream;
    struct export_source source = {
        .program = plan->program,
        .vm = session->vm,
        .stacks = session->stacks,
        .invocation = plan->replayed ? NULL : plan->invocation,
        .replayed = plan->replayed,
    };
    session->exporter = export_create(&export, &source, error);
    if (!session->exporter || !kernel_is_needed(plan->program))
        return session->exporter;

    struct kernel_options kernel = {
        .probes = plan->probes,
        .stacks = session->stacks,
        .target = plan->target->pid,
        .program = plan->target->is_child ? plan->target->program : NULL,
        .output = plan->output->descriptor,
        .target_only = options->target_only && plan->target->pid,
        .suppress_errors = options->suppress_errors,
        .time_handlers = options->time_handlers,
        .show_verifier_log = options->show_verifier_log,
        .ring_bytes = options->ring_bytes,
        .memory_limit = (size_t)options->memory_kilobytes << 10,
    };
    session->kernel = kernel_create(plan->program, session->vm, &kernel, error);
    if (session->kernel && plan->program->kernel_flags & USES_STACKS && !options->hide_warnings)
        system_warn_of_limits();
    return session->kernel;
}

/* Once a run has begun, a failure is printed and ends it in the usual way. */
static void give_up(struct session *session, GError **error)
{
    notice("%s", (*error)->message);
    g_clear_error(error);
    session->has_failed = true;
}

static char *describe_losses(struct session *session)
{
    GString *losses = g_string_new(session->plan.replayed ? recording_losses(session->plan.replayed) : "");
    if (session->kernel)
        kernel_describe_losses(session->kernel, losses);
    return g_string_free(losses, FALSE);
}

static void run_handler(struct session *session, const struct ir_handler *handler, unsigned site)
{
    uint64_t start_ns = monotonic_ns();
    vm_run(session->vm, handler, site, handler->function, NULL);
    session->counts[handler->index].hits++;
    session->counts[handler->index].nanoseconds += monotonic_ns() - start_ns;
}

struct call {
    const struct ir_handler *handler;
    unsigned site;
    int64_t order;
    enum visits visits;
};

static int compare_calls(const void *a, const void *b)
{
    const struct call *first = a, *second = b;
    return (first->order > second->order) - (first->order < second->order);
}

/* The sites of one hook, by their order and then as written. */
static GArray *list_calls(const struct ir_program *program, enum hook hook, bool visiting)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct call));
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        if (handler->hook != hook)
            continue;
        FOR_EACH (const struct site *, site, handler->sites)
            if ((site->visits != VISITS_NOTHING) == visiting)
                g_array_append_vals(calls, &(struct call){handler, site_index, site->order, site->visits}, 1);
    }
    g_array_sort(calls, compare_calls);
    return calls;
}

static bool script_has_failed(struct session *session)
{
    return vm_status(session->vm)->errors && !session->plan.options->suppress_errors;
}

static bool should_end(struct session *session)
{
    const struct vm_status *status = vm_status(session->vm);
    return session->is_over || session->has_failed || status->exit_requested || session->plan.output->failure ||
           signals_received();
}

/*
 * As in SystemTap, exit() skips the remaining begin probes, and an error the remaining end probes too. A signal skips
 * none, since the end probes rely on them.
 */
static void run_hook(struct session *session, enum hook hook)
{
    g_autoptr(GArray) calls = list_calls(session->plan.program, hook, false);
    for (guint i = 0; i < calls->len; i++) {
        if (hook == HOOK_BEGIN ? vm_status(session->vm)->exit_requested
                               : hook == HOOK_END && script_has_failed(session))
            break;
        const struct call *call = &g_array_index(calls, struct call, i);
        run_handler(session, call->handler, call->site);
    }
    vm_flush(session->vm);
}

static void visit_process(struct session *session, const GArray *calls, pid_t process)
{
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        g_autoptr(GArray) threads = call->visits == VISITS_THREADS ? process_threads(process) : NULL;
        for (guint j = 0; j < (threads ? threads->len : 1) && !should_end(session); j++) {
            vm_visit(session->vm, process, threads ? g_array_index(threads, pid_t, j) : process);
            run_handler(session, call->handler, call->site);
        }
    }
    vm_visit(session->vm, 0, 0);
}

/* The last thing before going live. Later rounds are for the processes that were born during the one before. */
static void visit_running_tasks(struct session *session)
{
    enum {
        MOST_ROUNDS = 8
    };
    g_autoptr(GArray) calls = list_calls(session->plan.program, HOOK_BEGIN, true);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
    for (guint round = 0, known = 0; calls->len && round < MOST_ROUNDS && known < g_hash_table_size(seen); round++) {
        known = g_hash_table_size(seen);
        g_autoptr(GArray) processes = process_list();
        for (guint i = 0; i < processes->len; i++)
            if (g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(processes, pid_t, i))))
                visit_process(session, calls, g_array_index(processes, pid_t, i));
    }
}

static void start_timers(struct session *session)
{
    const struct options *options = session->plan.options;
    g_autoptr(GArray) calls = list_calls(session->plan.program, HOOK_TIMER, false);
    session->start_ns = monotonic_ns();
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        const struct site *site = call->handler->sites->pdata[call->site];
        struct timer timer = {TIMER_PROBE, site->interval_ns, site->jitter_ns, call->handler, .site = call->site};
        timers_add(session->timers, timer, session->start_ns);
    }
    const struct timer others[] = {
        {TIMER_LIMIT, .interval_ns = options->time_limit_ns},
        {TIMER_EXPORT, .interval_ns = options->export.every_seconds * NS_PER_SECOND},
        {TIMER_STATUS, .interval_ns = !options->interactive && status_line_is_possible() ? NS_PER_SECOND : 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i].interval_ns)
            timers_add(session->timers, others[i], session->start_ns);
}

void session_start(struct session *session)
{
    GError *error = NULL;
    run_hook(session, HOOK_BEGIN);
    if (should_end(session))
        return;
    if (session->kernel) {
        target_await_gate(session->plan.target);
        if (!kernel_start(session->kernel, &error)) {
            give_up(session, &error);
            return;
        }
        visit_running_tasks(session);
        if (!vm_status(session->vm)->exit_requested)
            kernel_go_live(session->kernel);
    }
    session->is_live = true;
    output_begin(session->plan.output);
    /* Attaching can take long enough for the user to think better of it. */
    if (signals_received())
        return;
    start_timers(session);
    target_release(session->plan.target);
    if (session->plan.options->verbosity)
        notice("the probes are live");
}

static void export_one_interval(struct session *session)
{
    GError *error = NULL;
    g_autofree char *losses = describe_losses(session);
    if (!export_interval(session->exporter, losses, &error))
        give_up(session, &error);
}

static void run_timer(struct session *session, const struct timer *timer)
{
    bool must_run = session->kernel && kernel_begin_timer(session->kernel, timer->handler);
    if (must_run || !vm_status(session->vm)->exit_requested)
        run_handler(session, timer->handler, timer->site);
    if (session->kernel)
        kernel_end_timer(session->kernel);
}

static void fire(struct session *session, const struct timer *timer)
{
    if (session->kernel && timer->kind == TIMER_EXPORT)
        kernel_snapshot(session->kernel);
    if (vm_status(session->vm)->exit_requested)
        return;
    switch (timer->kind) {
    case TIMER_PROBE:
        run_timer(session, timer);
        break;
    case TIMER_EXPORT:
        export_one_interval(session);
        break;
    case TIMER_STATUS:
        report_progress(session);
        break;
    case TIMER_LIMIT:
        session->is_over = true;
        break;
    }
}

/* Sleeps until there is something to do. Returns whether `input` is readable. */
static bool await_event(struct session *session, const struct timer *timer, int input)
{
    uint64_t wait_ns = session->kernel ? DRAIN_INTERVAL_MS * NS_PER_MS : 3600 * NS_PER_SECOND;
    if (timer) {
        uint64_t now_ns = monotonic_ns();
        wait_ns = MIN(wait_ns, MAX(timer->due_ns, now_ns) - now_ns);
    }
    struct timespec timeout = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
    struct pollfd events[] = {
        {input, .events = POLLIN},
        {session->plan.target->descriptor, .events = POLLIN},
        {session->plan.output->descriptor, .events = 0},
        {signals_descriptor(), .events = POLLIN},
        {session->kernel ? kernel_descriptor(session->kernel) : -1, .events = POLLIN},
    };
    ppoll(events, G_N_ELEMENTS(events), &timeout, NULL);
    if (events[1].revents)
        session->is_over = true;
    /* The reader has gone. Waiting for the next write to tell us could take for ever. */
    if (events[2].revents && !session->is_over && !signals_received())
        session->plan.output->failure = EPIPE;
    return events[0].revents;
}

bool session_serve(struct session *session, int input)
{
    bool has_input = false;
    while (!has_input && !should_end(session)) {
        struct timer *timer = timers_next(session->timers);
        has_input = await_event(session, timer, input);
        if (session->kernel)
            kernel_drain(session->kernel);
        if (timer && timer->due_ns <= monotonic_ns() && !should_end(session)) {
            fire(session, timer);
            timer_rearm(timer, monotonic_ns());
        }
        upkeep_stacks(session);
        vm_flush(session->vm);
    }
    return !should_end(session);
}

/* A run that is ended on purpose takes its command along. One that fails has no right to. */
static void part_with_command(struct session *session)
{
    GError *error = NULL;
    struct target *target = session->plan.target;
    if ((!session->has_failed || signals_received()) && target_command_is_running(target))
        target_end_command(target);
    else if (!signals_received() && !target_check_command(target, &error))
        give_up(session, &error);
    if (target_command_is_running(target))
        notice("the command is still running, as process %d", target->pid);
}

bool session_finish(struct session *session)
{
    GError *error = NULL;
    status_line_hide();
    if (session->kernel)
        kernel_stop(session->kernel);
    g_autofree char *losses = describe_losses(session);
    /* A run that fails before it has traced anything leaves the files of an earlier one alone. */
    bool has_traced = session->is_live || !(session->has_failed || script_has_failed(session));
    vm_resume(session->vm);
    if (has_traced) {
        output_begin(session->plan.output);
        export_before_end(session->exporter, losses);
        run_hook(session, HOOK_END);
    }
    if (!has_traced || script_has_failed(session)) {
        session->has_failed = true;
        run_hook(session, HOOK_ERROR);
    }
    if (has_traced && !export_after_end(session->exporter, &error))
        give_up(session, &error);

    if (!output_check(session->plan.output, &error))
        give_up(session, &error);
    report_run(session, losses);
    part_with_command(session);
    if (session->plan.options->verbosity)
        report_totals(session);
    return !session->has_failed;
}
