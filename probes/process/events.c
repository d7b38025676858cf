/*
 * process.begin, .end, .thread.begin, .thread.end and .syscall. They stand on tracepoints that run in the task itself
 * while it has its memory, so that pid(), the stack and the program's variables are its own. A task that runs already
 * cannot be made to pass one without being disturbed, so for its .begin the interpreter visits it.
 */
#include "probes/process/site.h"
#include "probes/tracepoint.h"

#include "lib/list.h"

#define IS_MAIN "__tid() == __pid()"
#define IS_OTHER "__tid() != __pid()"
#define STARTS                                           \
    {                                                    \
        "sys_exit", "__is_task_start(__context_word(1))" \
    }
#define EXITS                                            \
    {                                                    \
        "sys_enter", "__is_exit_call(__context_word(1))" \
    }
#define IS_KILLED                                                                   \
    {                                                                               \
        "signal_deliver", "__is_fatal_signal(__context_word(0), __context_word(2))" \
    }

struct cause {
    const char *tracepoint, *condition;
};

static const struct event {
    const char *name, *thread;
    struct cause causes[2];
    enum visits visits;
} events[] = {
    {".begin", IS_MAIN, {STARTS}, VISITS_PROCESSES},
    {".end", IS_MAIN, {EXITS, IS_KILLED}, VISITS_NOTHING},
    {".thread.begin", IS_OTHER, {STARTS}, VISITS_THREADS},
    {".thread.end", IS_OTHER, {EXITS, IS_KILLED}, VISITS_NOTHING},
    {".syscall", NULL, {{"sys_enter", "1"}}, VISITS_NOTHING},
    {".syscall.return", NULL, {{"sys_exit", "1"}}, VISITS_NOTHING},
};

#define FORMS(process)                                                                                    \
    process ".begin", process ".end", process ".thread.begin", process ".thread.end", process ".syscall", \
        process ".syscall.return"

static const char *const forms[] = {FORMS("process"), FORMS("process(S)"), FORMS("process(N)"), NULL};

struct event_site {
    struct site site;
    const struct event *event;
    const char *tracepoint;
    const char *module;
};

static struct event_site *add_site(const struct subject *subject, const struct event *event, enum hook hook,
                                   const char *condition, GPtrArray *sites)
{
    struct probes *probes = subject->probes;
    struct event_site *site = probes_new_site(probes, &process_event_family, sizeof *site, hook,
                                              arena_printf(probes->arena, "%s%s", subject->spelling, event->name));
    site->site.guard = arena_printf(probes->arena, "%s && %s && %s", condition, event->thread ?: "1",
                                    subject_guard(subject, subject->program != NULL) ?: "1");
    site->event = event;
    site->module = subject->binary ? subject->binary->reachable_path : NULL;
    g_ptr_array_add(sites, site);
    return site;
}

static void add_sites(const struct subject *subject, const struct event *event, GPtrArray *sites)
{
    struct probes *probes = subject->probes;
    for (const struct cause *cause = event->causes; cause < event->causes + 2 && cause->tracepoint; cause++)
        add_site(subject, event, HOOK_TRACEPOINT, cause->condition, sites)->tracepoint = cause->tracepoint;
    bool is_of_command = probes->options.has_target && !probes->options.target && !subject->pid;
    if (event->visits && !is_of_command) {
        const char *condition =
            arena_printf(probes->arena, "%s && __visit_task()", subject_guard(subject, false) ?: "1");
        add_site(subject, event, HOOK_BEGIN, condition, sites)->site.visits = event->visits;
    }
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    for (int index = 0; (index = point_next_fit(point, forms, index)) >= 0; index++) {
        const struct point_part *argument = point_argument(point, 0);
        struct subject anyone = {.probes = probes, .spelling = "process"};
        g_autoptr(GPtrArray) subjects = g_ptr_array_new();
        if (!argument)
            g_ptr_array_add(subjects, &anyone);
        else if (!subjects_of_process(probes, argument, subjects, error))
            return false;
        FOR_EACH (const struct subject *, subject, subjects) {
            if (subject->binary != subject->program)
                return fail(error, "'%s' is a library, and only programs have these events", subject->binary->path);
            add_sites(subject, &events[index % G_N_ELEMENTS(events)], sites);
        }
    }
    return true;
}

enum {
    SYSCALL_ARGUMENTS = 6,
    MOST_VARIABLES = SYSCALL_ARGUMENTS + 1,
};

static size_t variables_of(struct probes *probes, const struct site *base, struct c_variable *variables)
{
    const struct event_site *site = (const struct event_site *)base;
    if (site->event->thread)
        return 0;
    const struct c_type *type = c_type_integer(probes->types, 8, true);
    variables[0] = (struct c_variable){"syscall", type, {.kind = PLACE_VALUE, .text = "__context_word(1)"}};
    if (g_str_equal(site->tracepoint, "sys_exit")) {
        variables[1] = (struct c_variable){"return", type, variables[0].place};
        variables[0].place.text = "__syscall_saved_number()";
        return 2;
    }
    for (unsigned i = 1; i <= SYSCALL_ARGUMENTS; i++) {
        const char *value = arena_printf(probes->arena, "__syscall_argument(%u)", i - 1);
        variables[i] =
            (struct c_variable){arena_printf(probes->arena, "arg%u", i), type, {.kind = PLACE_VALUE, .text = value}};
    }
    return MOST_VARIABLES;
}

static const char *expand(struct probes *probes, const struct site *site, const struct target_expression *target,
                          GError **error)
{
    struct c_variable variables[MOST_VARIABLES];
    return probes_expand_parameter(probes, variables, variables_of(probes, site, variables), target, error);
}

static void list_variables(struct probes *probes, const struct site *site, GPtrArray *names)
{
    struct c_variable variables[MOST_VARIABLES];
    probes_list_parameters(probes, variables, variables_of(probes, site, variables), names);
}

static const char *module(const struct site *site)
{
    return ((const struct event_site *)site)->module;
}

static const char *mechanism(const struct site *site)
{
    return site->visits ? "a visit to each running task" : "raw tracepoint";
}

static bool attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target G_GNUC_UNUSED,
                   GError **error)
{
    return tracepoint_attach(probes, ((const struct event_site *)sites->pdata[0])->tracepoint, program, error);
}

const struct probe_family process_event_family = {
    .name = "process event",
    .forms = forms,
    .match = match,
    .expand = expand,
    .module = module,
    .list_variables = list_variables,
    .mechanism = mechanism,
    .program_kind = tracepoint_program_kind,
    .attach = attach,
};
