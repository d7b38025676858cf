/* The prompt's own words. */
#include "runtime/cli/reference.h"
#include "runtime/cli/repl/state.h"
#include "runtime/cli/script.h"

#include <inttypes.h>
#include <string.h>

static bool wait_for_end(struct repl *repl, const char *argument G_GNUC_UNUSED, GError **error)
{
    if (!repl->live)
        return fail(error, "the probes are not running");
    session_serve(&repl->live->session, -1);
    live_stop(repl);
    return true;
}

static bool run(struct repl *repl, const char *argument, GError **error)
{
    return live_start(repl, argument, false, error) && wait_for_end(repl, "", error);
}

static bool start(struct repl *repl, const char *argument, GError **error)
{
    return live_start(repl, argument, true, error);
}

static bool stop(struct repl *repl, const char *argument G_GNUC_UNUSED, GError **error)
{
    if (!repl->live)
        return fail(error, "the probes are not running");
    live_stop(repl);
    return true;
}

static bool list(struct repl *repl, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    FOR_EACH (const struct workspace_entry *, entry, repl->workspace.entries) {
        g_autoptr(GString) text = g_string_new(entry->text);
        g_string_replace(text, "\n", "\n     ", 0);
        printf("%3u  %s\n", entry_index + 1, text->str);
    }
    return true;
}

static bool remove_entries(struct repl *repl, const char *argument, GError **error)
{
    GPtrArray *entries = repl->workspace.entries;
    guint count = entries->len;
    for (guint i = count; i-- > 0;) {
        const struct workspace_entry *entry = entries->pdata[i];
        g_autofree char *number = g_strdup_printf("%u", i + 1);
        if (!g_str_equal(argument, number) && !g_str_equal(argument, entry->definition.name))
            continue;
        if (entry->definition.kind == DEFINITION_GLOBAL)
            store_forget(repl->store, entry->definition.name);
        g_ptr_array_remove_index(entries, i);
    }
    return entries->len < count || fail(error, "nothing has the name or number '%s'; see `list`", argument);
}

static bool reset(struct repl *repl, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (repl->live)
        live_stop(repl);
    g_ptr_array_set_size(repl->workspace.entries, 0);
    store_destroy(repl->store);
    repl->store = store_create();
    return true;
}

static bool load(struct repl *repl, const char *name, GError **error)
{
    const struct source *source = script_read(repl->workspace.arena, name, error);
    return source && repl_define(repl, source);
}

/* A scalar that was set at the prompt keeps its value in the script. */
static void append_initial_value(GString *out, const struct stored_global *stored)
{
    if (!stored || stored->shape.key_count || !stored->cells->len)
        return;
    union value value = g_array_index(stored->cells, union value, 0);
    if (stored->shape.type == TYPE_LONG) {
        g_string_append_printf(out, " = %" PRId64, value.number);
    } else if (stored->shape.type == TYPE_STRING && !value.string->has_stacks) {
        g_autofree char *escaped = g_strescape(value.string->bytes, NULL);
        g_string_append_printf(out, " = \"%s\"", escaped);
    }
}

static bool write_script(FILE *out, const void *text, GError **error G_GNUC_UNUSED)
{
    fputs(text, out);
    return true;
}

static bool save(struct repl *repl, const char *path, GError **error)
{
    g_autoptr(GString) script = workspace_text(&repl->workspace, WORKSPACE_MACROS);
    FOR_EACH (const struct workspace_entry *, entry, repl->workspace.entries) {
        if (entry->definition.kind == DEFINITION_MACRO)
            continue;
        g_string_append(script, entry->text);
        if (entry->is_implicit)
            append_initial_value(script, store_find(repl->store, entry->definition.name));
        g_string_append_c(script, '\n');
    }
    return output_file_write(path, repl->options->export.owner, write_script, script->str, error);
}

static bool list_points(struct repl *repl, const char *pattern, GError **error G_GNUC_UNUSED)
{
    return compiler_list_points(&repl->compiler, pattern, true);
}

static void print_command(const struct repl_command *command)
{
    g_autofree char *usage = g_strjoin(" ", command->name, command->argument, NULL);
    printf("  %-22s %s\n", usage, command->help);
}

static bool help(struct repl *repl, const char *name, GError **error)
{
    const char *argument;
    const struct repl_command *command = repl_find_command(name, &argument);
    if (command) {
        print_command(command);
        return true;
    }
    FOR_EACH (const struct workspace_entry *, entry, repl->workspace.entries)
        if (entry->definition.kind != DEFINITION_PROBE && g_str_equal(entry->definition.name, name))
            return puts(entry->text) >= 0;
    if (*name)
        return reference_print(&repl->compiler, name, error);

    printf("Statements run at once, expressions are shown, and variables last. An array's name shows it.\n"
           "global, function and probe add definitions. Tab completes. Ctrl-C stops a run.\n\n");
    for (command = repl_commands; command->name; command++)
        print_command(command);
    printf("\nTARGET is a command, a pid, or the options -c, -x, -T, -t and -v. The probes see only the target\n"
           "and its descendants; with none, they see the whole system.\n");
    return true;
}

static bool quit(struct repl *repl, const char *argument G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    repl->is_leaving = true;
    return true;
}

const struct repl_command repl_commands[] = {
    {"run", "[TARGET]", "run the probes until the target ends, or Ctrl-C", run},
    {"start", "[TARGET]", "start them, and come back to the prompt", start},
    {"stop", NULL, "end them now", stop},
    {"wait", NULL, "wait for them to end", wait_for_end},
    {"list", NULL, "show the definitions, numbered", list},
    {"remove", "NAME|NUMBER", "drop a definition", remove_entries},
    {"reset", NULL, "drop all definitions and values", reset},
    {"load", "FILE|RECIPE", "add a script's definitions", load},
    {"save", "FILE", "write the definitions as a script", save},
    {"open", "RECORDING", "take the globals that --record saved", live_open_recording},
    {"points", "PATTERN", "list probe points, with their variables", list_points},
    {"help", "[NAME]", "describe a function, an alias or a command", help},
    {"quit", NULL, "leave; so do `exit` and Ctrl-D", quit},
    {0},
};

const struct repl_command *repl_find_command(const char *line, const char **argument)
{
    size_t length = strcspn(line, " \t");
    g_autofree char *word = g_strndup(line, length);
    *argument = line + length + strspn(line + length, " \t");
    if (g_regex_match_simple("^(?:(?:[-+*/%.&|^!<>]|<<|>>)?=|<<<|[[(]|[-+*/%.<>](?: |\\d)|\\+\\+|--$)", *argument,
                             G_REGEX_RAW, 0))
        return NULL;
    for (const struct repl_command *command = repl_commands; command->name; command++)
        if (g_str_equal(command->name, g_str_equal(word, "exit") ? "quit" : word))
            return command;
    return NULL;
}
