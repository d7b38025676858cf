/* Sessions that the prompt starts: the probes against a target, and the opening of a recording. */
#include "runtime/cli/repl/state.h"
#include "runtime/cli/script.h"
#include "runtime/export/recording.h"

static void live_destroy(struct live_run *live)
{
    if (live->session.vm)
        session_deinit(&live->session);
    if (live->program)
        ir_program_destroy(live->program);
    if (live->compiler.probes)
        compiler_deinit(&live->compiler);
    target_deinit(&live->target);
    g_strfreev(live->words);
    g_free(live);
}

/* Without arguments, the target is the one on stacktap's own command line. */
static bool choose_target(struct live_run *live, const char *arguments, GError **error)
{
    struct options *options = &live->options;
    if (*arguments != '-') {
        if (*arguments) {
            bool is_pid = !arguments[strspn(arguments, G_CSET_DIGITS)];
            live->words = g_strdupv((char *[]){"", is_pid ? "-x" : "-c", (char *)arguments, NULL});
        }
    } else {
        g_autofree char *line = g_strconcat("run ", arguments, NULL);
        if (!g_shell_parse_argv(line, NULL, &live->words, error))
            return false;
    }
    if (!live->words)
        return true;

    struct options given;
    bool is_valid = options_parse(&given, (int)g_strv_length(live->words), live->words, "cxTtv", error);
    if (is_valid && given.words)
        is_valid = fail(error, "unexpected '%s'; put the command of -c in quotes", given.words[0]);
    if (given.command || given.pid) {
        options->command = given.command;
        options->pid = given.pid;
    }
    options->time_limit_ns = given.time_limit_ns ?: options->time_limit_ns;
    options->time_handlers |= given.time_handlers;
    options->verbosity += given.verbosity;
    options_deinit(&given);
    return is_valid;
}

static bool has_probes(const struct workspace *workspace)
{
    FOR_EACH (const struct workspace_entry *, entry, workspace->entries)
        if (entry->definition.kind == DEFINITION_PROBE)
            return true;
    return false;
}

void live_take_global(struct repl *repl, struct live_run *live, const struct ir_global *global)
{
    if (!kernel_is_needed(live->program) || !store_has_stacks(repl->store, global->name))
        store_load(repl->store, global, live->session.vm, live->session.stacks);
    else
        notice("the running probes do not get '%s': stacks cannot be put into a run", global->name);
}

/* Stacks cannot go on from an earlier run, so neither may the totals that belong with them. */
static void forget_last_profile(struct store *store, const struct ir_program *program)
{
    bool has_stacks = false;
    FOR_EACH (const struct ir_global *, global, program->globals)
        has_stacks |= store_has_stacks(store, global->name) && program_writes(program, global);
    FOR_EACH (const struct ir_global *, global, program->globals)
        if (has_stacks && kernel_is_needed(program) && program_writes(program, global))
            store_forget(store, global->name);
}

static bool prepare(struct repl *repl, struct live_run *live, GError **error)
{
    if (!target_init(&live->target, &live->options, error))
        return false;
    compiler_init(&live->compiler, &live->options, &live->target, repl->compiler.options.arguments);
    live->program = repl_compile(repl, &live->compiler, WORKSPACE_ALL, NULL);
    compiler_print_messages(&live->compiler);
    if (!live->program)
        return false;
    forget_last_profile(repl->store, live->program);
    if (!store_prepare(repl->store, live->program, error))
        return false;

    live->invocation = (struct invocation){.command = live->options.command, .target = live->target.pid};
    struct session_plan plan = {&live->options, live->program, live->compiler.probes,
                                &live->target,  &repl->output, .invocation = &live->invocation};
    session_init(&live->session, &plan);
    FOR_EACH (const struct ir_global *, global, live->program->globals)
        live_take_global(repl, live, global);
    return session_load(&live->session, error);
}

bool live_start(struct repl *repl, const char *arguments, bool in_background, GError **error)
{
    if (repl->live)
        return fail(error, "the probes are running already; `stop` them first");
    if (!has_probes(&repl->workspace))
        return fail(error, "there are no probes; define one, or `load` a script or a recipe");

    struct live_run *live = g_new0(struct live_run, 1);
    live->target = NO_TARGET;
    live->options = *repl->options;
    g_autoptr(GString) text = workspace_text(&repl->workspace, WORKSPACE_ALL);
    live->options.target_only |= !script_follows_target_itself(text->str);
    live->options.command_has_no_input = in_background || !repl->is_terminal;
    if (!choose_target(live, arguments, error) || !prepare(repl, live, error)) {
        live_destroy(live);
        return false;
    }
    repl->live = live;
    session_start(&live->session);
    return true;
}

static void save_globals(struct repl *repl)
{
    const struct live_run *live = repl->live;
    FOR_EACH (const struct ir_global *, global, live->program->globals)
        if (program_writes(live->program, global))
            store_save(repl->store, global, live->session.vm, live->session.stacks);
}

void live_snapshot(struct repl *repl)
{
    if (repl->live->session.kernel)
        kernel_snapshot(repl->live->session.kernel);
    vm_flush(repl->live->session.vm);
    save_globals(repl);
}

void live_stop(struct repl *repl)
{
    session_finish(&repl->live->session);
    repl->has_lost_output |= vm_status(repl->live->session.vm)->output_errno != 0;
    repl->is_leaving |= repl->has_lost_output;
    save_globals(repl);
    live_destroy(g_steal_pointer(&repl->live));
}

/* The file may be anyone's, so none of its script is kept or run: only its globals. */
static bool take_globals(struct repl *repl, struct recording *recording, const struct ir_program *program,
                         GError **error)
{
    struct target target = NO_TARGET;
    struct session session;
    session_init(&session, &(struct session_plan){repl->options, program, repl->compiler.probes, &target, &repl->output,
                                                  recording_invocation(recording), recording});
    bool is_loaded = session_load(&session, error);
    FOR_EACH (const struct ir_global *, global, program->globals) {
        if (!is_loaded || global->location.source->is_library)
            continue;
        workspace_add_implicit_global(&repl->workspace, global->name);
        store_save(repl->store, global, session.vm, session.stacks);
        printf("global %s\n", global->name);
    }
    session_deinit(&session);
    return is_loaded;
}

bool live_open_recording(struct repl *repl, const char *path, GError **error)
{
    if (repl->live)
        return fail(error, "the probes are running; `stop` them first");
    struct recording *recording = recording_open(path, error);
    if (!recording)
        return false;
    struct compile_options options = repl->compiler.options;
    options.assignments = NULL;
    recording_set_options(recording, &options);
    const struct source *script = recording_invocation(recording)->script;
    struct ir_program *program = compile(script, &options, compiler_fresh_diagnostics(&repl->compiler));
    compiler_print_messages(&repl->compiler);
    bool is_open = program && take_globals(repl, recording, program, error);
    if (program)
        ir_program_destroy(program);
    recording_close(recording);
    return is_open;
}
