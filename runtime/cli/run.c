#include "runtime/cli/run.h"

#include "lang/ir/print.h"
#include "runtime/cli/compiler.h"
#include "runtime/cli/explain.h"
#include "runtime/cli/output.h"
#include "runtime/cli/script.h"
#include "runtime/cli/session.h"
#include "runtime/cli/signals.h"
#include "runtime/export/recording.h"

#include <signal.h>

/* `plan` lacks only its output. */
static bool run_session(struct session_plan plan, GError **error)
{
    bool is_running = plan.options->last_pass == PASS_RUN;
    struct output output;
    if (!output_open(&output, is_running ? plan.options->output_path : NULL, plan.options->export.owner, error))
        return false;
    plan.output = &output;

    struct session session;
    session_init(&session, &plan);
    bool is_fine = session_load(&session, error);
    if (is_fine && is_running) {
        signals_install(false);
        if (!plan.replayed) {
            session_start(&session);
            session_serve(&session, -1);
        }
        is_fine = session_finish(&session);
    }
    session_deinit(&session);
    return output_close(&output, is_fine ? error : NULL) && is_fine;
}

static void print_ir(const struct ir_program *program)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_program(program, text);
    fputs(text->str, stdout);
}

static bool run_passes(const struct options *options, const struct script *script, struct target *target,
                       struct compiler *compiler, GError **error)
{
    if (options->last_pass == PASS_PARSE) {
        bool is_valid = check_syntax(script->source, &compiler->options, &compiler->diagnostics);
        compiler_print_messages(compiler);
        return is_valid;
    }
    compiler->options.keep_statistics = options->export.record != NULL;
    struct ir_program *program = compiler_run(compiler, script->source);
    if (!program)
        return false;

    struct invocation invocation = {
        .script = script->source,
        .arguments = script->arguments,
        .assignments = options->assignments,
        .command = options->command,
        .target = target->pid,
    };
    struct session_plan plan = {options, program, compiler->probes, target, .invocation = &invocation};
    bool is_fine = true;
    if (options->explain)
        is_fine = explain(program, compiler->probes, options->ring_bytes, error);
    else if (options->last_pass < PASS_LOAD)
        print_ir(program);
    else
        is_fine = run_session(plan, error);
    ir_program_destroy(program);
    return is_fine;
}

static bool run_with_target(const struct options *options, const struct script *script, GError **error)
{
    struct target target;
    bool is_fine = target_init(&target, options, error);
    if (is_fine) {
        /* A shell ignores it for a background job. The command keeps that, but we must not miss it as we compile. */
        signal(SIGINT, SIG_DFL);
        /* A script with a target is nearly sure to have kernel probes. */
        GThread *preparing = target.pid ? kernel_prepare() : NULL;
        struct compiler compiler;
        compiler_init(&compiler, options, &target, script->arguments);
        is_fine = run_passes(options, script, &target, &compiler, error);
        compiler_deinit(&compiler);
        if (preparing)
            g_thread_join(preparing);
    }
    target_deinit(&target);
    return is_fine;
}

bool run_script(struct options *options, GError **error)
{
    g_autoptr(arena_t) arena = arena_create();
    struct script script;
    if (!script_init(&script, arena, options, error))
        return false;
    options->target_only |= script.is_recipe && !script_follows_target_itself(script.source->text);
    return run_with_target(options, &script, error);
}

/* `edited` stands in for the recorded script, unless it is NULL. */
static bool replay(const struct options *options, struct recording *recording, const struct script *edited,
                   GError **error)
{
    const struct invocation *invocation = recording_invocation(recording);
    struct target target = NO_TARGET;
    struct compiler compiler;
    compiler_init(&compiler, options, &target, edited ? edited->arguments : NULL);
    recording_set_options(recording, &compiler.options);
    struct ir_program *program = compiler_run(&compiler, edited ? edited->source : invocation->script);
    struct session_plan plan = {
        options, program, compiler.probes, &target, .invocation = invocation, .replayed = recording};
    bool is_fine = program && (edited || recording_check_script(recording, program, error)) && run_session(plan, error);
    if (program)
        ir_program_destroy(program);
    compiler_deinit(&compiler);
    return is_fine;
}

bool run_replay(struct options *options, GError **error)
{
    struct recording *recording = recording_open(options->replay, error);
    if (!recording)
        return false;
    bool is_fine;
    if (script_is_given(options)) {
        g_autoptr(arena_t) arena = arena_create();
        struct script edited;
        is_fine = script_init(&edited, arena, options, error) && replay(options, recording, &edited, error);
    } else {
        is_fine = replay(options, recording, NULL, error);
    }
    recording_close(recording);
    return is_fine;
}

bool run_diff(struct options *options, GError **error)
{
    if (!options->words || g_strv_length((char **)options->words) != 2)
        return fail(error, "--diff needs two recordings: BEFORE and AFTER");
    struct output output;
    if (!output_open(&output, options->output_path, options->export.owner, error))
        return false;
    options->export.output = output.stream;
    bool is_fine = export_diff(options->words[0], options->words[1], &options->export, error);
    return output_close(&output, is_fine ? error : NULL) && is_fine;
}
