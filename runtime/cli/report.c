#include "runtime/cli/report.h"

#include "runtime/cli/status_line.h"
#include "runtime/cli/timers.h"

#include <inttypes.h>

static struct kernel_counts totals(struct session *session)
{
    return session->kernel ? kernel_counts(session->kernel) : (struct kernel_counts){0};
}

void report_progress(struct session *session)
{
    struct kernel_counts counts = totals(session);
    uint64_t seconds = (monotonic_ns() - session->start_ns) / NS_PER_SECOND;
    g_autofree char *text = g_strdup_printf("stacktap: %" PRIu64 ":%02" PRIu64 " elapsed, %" PRIu64 " events, %" PRIu64
                                            " lost; Ctrl-C ends",
                                            seconds / 60, seconds % 60, counts.hits, counts.lost);
    status_line_show(text);
}

void report_totals(struct session *session)
{
    struct kernel_counts counts = totals(session);
    notice("%" PRIu64 " hits, %" PRIu64 " handed off, %" PRIu64 " lost", counts.hits, counts.handed_off, counts.lost);
}

static void report_times(struct session *session)
{
    fprintf(stderr, "%12s %12s %12s  %s\n", "hits", "total ms", "ns per hit", "probe");
    FOR_EACH (const struct ir_handler *, handler, session->plan.program->handlers) {
        struct handler_counts counts = hook_is_kernel(handler->hook) ? kernel_handler_counts(session->kernel, handler)
                                                                     : session->counts[handler->index];
        if (!counts.hits)
            continue;
        fprintf(stderr, "%12" PRIu64 " %12.3f %12" PRIu64 "  %s", counts.hits, (double)counts.nanoseconds / 1e6,
                counts.nanoseconds / counts.hits, ir_site_text(handler, 0, SITE_NAME));
        if (handler->sites->len > 1)
            fprintf(stderr, " and %u more", handler->sites->len - 1);
        if (handler->location.source)
            fprintf(stderr, " (%s:%u)", handler->location.source->name, handler->location.line);
        fputc('\n', stderr);
    }
}

void report_run(struct session *session, const char *losses)
{
    const struct options *options = session->plan.options;
    g_auto(GStrv) lines = g_strsplit(losses, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            notice("%s", *line);
    stacks_report(session->stacks);

    uint64_t errors = vm_status(session->vm)->errors;
    if (errors && options->suppress_errors && !options->hide_warnings)
        notice("%" PRIu64 " run-time %s suppressed", errors, errors == 1 ? "error was" : "errors were");
    if (options->time_handlers)
        report_times(session);
}
