#include "runtime/cli/repl/repl.h"

#include "runtime/cli/repl/lines.h"
#include "runtime/cli/repl/state.h"
#include "runtime/cli/script.h"
#include "runtime/cli/signals.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static GPtrArray *complete(void *context, const char *line, size_t word_length)
{
    return repl_complete(context, line, word_length);
}

static void run_command(struct repl *repl, const struct repl_command *command, const char *argument)
{
    g_autoptr(GError) error = NULL;
    if (!*argument && command->argument && command->argument[0] != '[')
        fail(&error, "write: %s %s", command->name, command->argument);
    else
        command->run(repl, argument, &error);
    if (error)
        notice("%s", error->message);
}

static void take_line(struct repl *repl, char *line)
{
    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    const char *argument, *words = g_strchomp(line) + strspn(line, " \t");
    const struct repl_command *command = repl->pending->len ? NULL : repl_find_command(words, &argument);
    /* A variable may have a command's name. */
    if (command && (*argument || !workspace_find(&repl->workspace, DEFINITION_GLOBAL, words))) {
        run_command(repl, command, argument);
    } else if (*words || repl->pending->len) {
        g_string_append_printf(repl->pending, "%s%s", repl->pending->len ? "\n" : "", line);
        if (repl_evaluate(repl, repl->pending->str))
            g_string_truncate(repl->pending, 0);
    }
    fflush(stdout);
}

/* Serves the probes meanwhile. False if a signal or the end of the run came first. */
static bool await_input(struct repl *repl)
{
    if (lines_are_waiting())
        return true;
    if (repl->live)
        return session_serve(&repl->live->session, STDIN_FILENO);
    struct pollfd events[] = {{STDIN_FILENO, .events = POLLIN}, {signals_descriptor(), .events = POLLIN}};
    return poll(events, G_N_ELEMENTS(events), -1) > 0 && !events[1].revents;
}

static void read_input(struct repl *repl)
{
    g_autofree char *line = NULL;
    enum line_result result = lines_read(&line);
    if (result == LINE_READ)
        take_line(repl, line);
    if (result == LINE_END && repl->pending->len)
        notice("error: the input ends before this is complete: %.*s", (int)strcspn(repl->pending->str, "\n"),
               repl->pending->str);
    repl->is_leaving |= result == LINE_END;
}

static const char *prompt(const struct repl *repl)
{
    return repl->pending->len ? "      ... " : repl->live ? " running> " : "stacktap> ";
}

static void converse(struct repl *repl)
{
    while (!repl->is_leaving) {
        lines_prompt(prompt(repl));
        bool has_input = await_input(repl);
        if (has_input)
            read_input(repl);
        if (signals_received()) {
            lines_abandon();
            g_string_truncate(repl->pending, 0);
        }
        /* A Ctrl-C that interrupted a statement has done its work. */
        if (!has_input && repl->live) {
            lines_hide();
            live_stop(repl);
            lines_show(prompt(repl));
        }
        repl->is_leaving |= signals_received() && signals_received() != SIGINT;
        if (signals_received() == SIGINT)
            signals_forget();
    }
}

/* Once only, so that what is typed later is not undone by each compilation. */
static void assign_parameters(struct repl *repl)
{
    for (const char **assignment = repl->options->assignments; assignment && *assignment; assignment++) {
        g_auto(GStrv) sides = g_strsplit(*assignment, "=", 2);
        const char *value = sides[0] && sides[1] ? sides[1] : "";
        g_autofree char *escaped = g_strescape(value, NULL);
        const char *quote = g_regex_match_simple("^-?(?:\\d+|0x[[:xdigit:]]+)$", value, G_REGEX_RAW, 0) ? "" : "\"";
        g_autofree char *statement = g_strdup_printf("%s = %s%s%s", sides[0] ?: "", quote, escaped, quote);
        repl_evaluate(repl, statement);
    }
}

static bool load_script(struct repl *repl, GError **error)
{
    struct script script;
    if (!script_init(&script, repl->workspace.arena, repl->options, error))
        return false;
    repl->compiler.options.arguments = script.arguments;
    return repl_define(repl, script.source);
}

static bool set_up(struct repl *repl, GError **error)
{
    const struct options *options = repl->options;
    if (options->output_path || options->export.paths || options->export.record || options->export.functions)
        return fail(error, "-i takes no -o, --export, --annotate or --record; `save` the script, and run that");
    if (options->replay && !live_open_recording(repl, options->replay, error))
        return false;
    if (script_is_given(options) && !load_script(repl, error))
        return false;
    assign_parameters(repl);
    return lines_open(repl->is_terminal, complete, repl, error);
}

bool repl_run(const struct options *options, GError **error)
{
    struct repl repl = {
        .options = options,
        .store = store_create(),
        .pending = g_string_new(NULL),
        .is_terminal = isatty(STDIN_FILENO),
    };
    compiler_init(&repl.compiler, options, &NO_TARGET, NULL);
    workspace_init(&repl.workspace);
    output_open(&repl.output, NULL, options->export.owner, NULL);
    signals_install(true);

    bool is_ready = set_up(&repl, error);
    if (is_ready) {
        if (repl.is_terminal)
            printf("stacktap " VERSION ". Try `x = 6`, then `x * 7`. `help` says more; Ctrl-D leaves.\n");
        converse(&repl);
        lines_close();
    }
    if (repl.live)
        live_stop(&repl);
    workspace_deinit(&repl.workspace);
    compiler_deinit(&repl.compiler);
    store_destroy(repl.store);
    g_string_free(repl.pending, TRUE);
    return output_close(&repl.output, is_ready ? error : NULL) && is_ready && !repl.has_lost_output;
}
