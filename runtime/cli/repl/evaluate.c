/* Script text typed at the prompt: definitions are kept, statements run, and expressions are shown. */
#include "runtime/cli/repl/inspection.h"
#include "runtime/cli/repl/state.h"
#include "runtime/cli/signals.h"
#include "runtime/cli/sources.h"
#include "runtime/export/restore.h"

#include <string.h>
#include <unistd.h>

#define NAME "[A-Za-z_]\\w*"
#define STRING_OR_COMMENT "\"(?:\\\\.|[^\"\\\\])*\"|(?:#|//)[^\\n]*|/\\*(?s:.*?)\\*/"
#define ASSIGNMENT "(?:(?:[-+*/%.&|^]|<<|>>)?=(?![=~])|<<<|\\+\\+|--)"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

char *repl_replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL) ?: g_strdup(text);
}

struct ir_program *repl_compile(struct repl *repl, struct compiler *compiler, enum workspace_part part,
                                const char *const *texts)
{
    g_autoptr(arena_t) arena = arena_create();
    g_autoptr(GArray) pieces = workspace_pieces(&repl->workspace, part);
    for (; texts && *texts; texts++)
        pieces_append(pieces, source_from_text(arena, TYPED_NAME, *texts));

    struct compile_options options = compiler->options;
    options.keep_unread = options.keep_all_probes = options.keep_statistics = true;
    options.replayed_globals = store_globals(repl->store);
    options.assignments = NULL; /* repl.c turns them into statements */
    struct ir_program *program =
        compile(source_from_pieces(arena, pieces), &options, compiler_fresh_diagnostics(compiler));
    if (program)
        arena_own(program->arena, g_steal_pointer(&arena), (GDestroyNotify)arena_destroy);
    return program;
}

/* A point such as process.function("f") means nothing until a run has a target. */
static bool can_check_probes(const struct repl *repl)
{
    g_autoptr(GString) text = workspace_text(&repl->workspace, WORKSPACE_ALL);
    return !matches("\\bprocess\\.(?:function|statement|mark|provider|library|plt)", text->str);
}

static bool add_definitions(struct repl *repl, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) before = g_ptr_array_copy(repl->workspace.entries, NULL, NULL);
    workspace_add(&repl->workspace, entries);
    enum workspace_part part = can_check_probes(repl) ? WORKSPACE_ALL : WORKSPACE_BUT_PROBES;
    struct ir_program *program = repl_compile(repl, &repl->compiler, part, (const char *[]){"probe never {}", NULL});
    compiler_print_messages(&repl->compiler);
    if (!program) {
        workspace_restore(&repl->workspace, before);
        return false;
    }
    ir_program_destroy(program);
    FOR_EACH (const struct workspace_entry *, entry, entries)
        if (entry->definition.kind == DEFINITION_GLOBAL && strchr(entry->text, '='))
            store_forget(repl->store, entry->definition.name);
    return true;
}

bool repl_define(struct repl *repl, const struct source *source)
{
    g_autoptr(arena_t) arena = arena_create();
    bool is_incomplete;
    GPtrArray *entries = workspace_parse(&repl->workspace, &repl->compiler, arena, source, &is_incomplete);
    if (!entries)
        compiler_print_messages(&repl->compiler);
    return entries && add_definitions(repl, entries);
}

/* A variable that is assigned becomes a global, so that it lasts; but not the counter in the head of a `for`. */
static void declare_assigned(struct repl *repl, const char *code)
{
    g_autofree char *statements = repl_replace("\\bfor\\s*(\\((?:[^()]++|(?1))*\\))", code, " ");
    g_autoptr(GRegex) regex = g_regex_new("(?<![\\w$@>])(?|(" NAME ")\\s*(\\[(?:[^][]++|(?2))*\\])?\\s*" ASSIGNMENT
                                          "|(?:\\+\\+|--)(" NAME "))",
                                          G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, statements, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *counter = g_strdup_printf("\\bfor\\s*\\(\\s*%s\\s*=", name);
        if (!matches(counter, code))
            workspace_add_implicit_global(&repl->workspace, name);
    }
}

static struct ir_program *compile_statements(struct repl *repl, const char *before, const char *input,
                                             const char *after)
{
    return repl_compile(repl, &repl->compiler, WORKSPACE_BUT_PROBES,
                        (const char *[]){"probe begin {", before, input, after, "}", NULL});
}

/* `code` is the input without its strings and comments. */
static struct ir_program *compile_input(struct repl *repl, const char *input, const char *code)
{
    const struct stored_global *stored = store_find(repl->store, code);
    if (stored && inspection_is_needed(stored)) {
        g_autofree char *inspection = inspection_write(stored);
        return compile_statements(repl, "", inspection, "");
    }
    declare_assigned(repl, code);
    bool may_be_shown = !g_str_has_prefix(code, "print") && !matches("(?<![=!<>])" ASSIGNMENT, code);
    const char *opening = g_str_has_prefix(code, "@hist_") ? "print(" : "println(";
    struct ir_program *shown = may_be_shown ? compile_statements(repl, opening, input, ")") : NULL;
    if (!shown && matches("^" NAME "$", code) && !workspace_find(&repl->workspace, DEFINITION_GLOBAL, code)) {
        compiler_fresh_diagnostics(&repl->compiler);
        notice("there is no variable or command '%s'; `help` lists the commands", code);
        return NULL;
    }
    return shown ?: compile_statements(repl, "", input, "");
}

/* The running probes' global of the same name, if `program` changes it; else NULL. */
static const struct ir_global *changed_live_global(const struct repl *repl, const struct ir_program *program,
                                                   const struct ir_global *global)
{
    if (!repl->live || !program_writes(program, global))
        return NULL;
    FOR_EACH (const struct ir_global *, live, repl->live->program->globals)
        if (g_str_equal(live->name, global->name))
            return live;
    return NULL;
}

/* Gives `global` the running one's histogram, so that its value can be copied there. */
static bool fit_to_live(struct ir_global *global, const struct ir_global *live, GError **error)
{
    if (live->class == CLASS_KERNEL)
        return fail(error, "'%s' is in the kernel while the probes run; `stop` them to change it", global->name);
    if (global->histogram.kind == HISTOGRAM_NONE)
        global->histogram = live->histogram;
    bool is_alike = globals_have_same_types(live, global) && histograms_are_equal(&live->histogram, &global->histogram);
    return is_alike || fail(error, "the running probes give '%s' another type; `stop` them first", global->name);
}

static bool execute(struct repl *repl, struct ir_program *program, GError **error)
{
    FOR_EACH (struct ir_global *, global, program->globals) {
        const struct ir_global *live = changed_live_global(repl, program, global);
        if (live && !fit_to_live(global, live, error))
            return false;
    }
    if (!store_prepare(repl->store, program, error))
        return false;

    struct stacks *stacks = store_stacks(repl->store);
    struct vm_options options = {
        .output = repl->output.stream,
        .output_is_terminal = isatty(repl->output.descriptor),
        .stacks = stacks,
        .target = repl->live ? repl->live->target.pid : 0,
        .hide_warnings = repl->options->hide_warnings,
        .memory_limit = (size_t)repl->options->memory_kilobytes << 10,
    };
    struct vm *vm = vm_create(program, &options);
    FOR_EACH (const struct ir_global *, global, program->globals)
        store_load(repl->store, global, vm, stacks);
    signals_watch_statement(vm);
    FOR_EACH (const struct ir_handler *, handler, program->handlers)
        if (handler->hook == HOOK_BEGIN && !handler->location.source->is_library)
            vm_run(vm, handler, 0, handler->function, NULL);
    signals_watch_statement(NULL);
    vm_flush(vm);

    FOR_EACH (const struct ir_global *, global, program->globals) {
        if (program_writes(program, global))
            store_save(repl->store, global, vm, stacks);
        const struct ir_global *live = changed_live_global(repl, program, global);
        if (live)
            live_take_global(repl, repl->live, live);
    }
    repl->is_leaving |= vm_status(vm)->output_errno != 0;
    vm_destroy(vm);
    return true;
}

static void run_statements(struct repl *repl, const char *input, const char *code)
{
    if (repl->live)
        live_snapshot(repl);
    g_autoptr(GPtrArray) before = g_ptr_array_copy(repl->workspace.entries, NULL, NULL);
    struct ir_program *program = compile_input(repl, input, code);
    compiler_print_messages(&repl->compiler);
    if (!program) {
        workspace_restore(&repl->workspace, before);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (!execute(repl, program, &error))
        notice("%s", error->message);
    ir_program_destroy(program);
}

static bool parses(struct repl *repl, const char *before, const char *input, const char *after, bool *is_incomplete)
{
    g_autoptr(arena_t) arena = arena_create();
    const struct source *source =
        source_from_text(arena, TYPED_NAME, arena_printf(arena, "%s%s%s", before, input, after));
    return workspace_parse(&repl->workspace, &repl->compiler, arena, source, is_incomplete);
}

static bool needs_more(struct repl *repl, const char *input, bool is_definition)
{
    bool is_incomplete;
    if (is_definition)
        return !parses(repl, "", input, "", &is_incomplete) && is_incomplete;
    return !parses(repl, "probe begin {\n", input, "\n}", &is_incomplete) &&
           !parses(repl, "probe begin {\n", input, "", &is_incomplete) && is_incomplete;
}

bool repl_evaluate(struct repl *repl, const char *input)
{
    g_autofree char *code = g_strstrip(repl_replace(STRING_OR_COMMENT, input, " "));
    bool is_definition = matches("^(?:global|function|probe|private|@define)\\b", code);
    if (needs_more(repl, input, is_definition))
        return false;
    if (is_definition)
        repl_define(repl, source_from_text(repl->workspace.arena, TYPED_NAME, input));
    else if (*code || matches("^\\s*\"", input))
        run_statements(repl, input, code);
    return true;
}
