/* What Tab offers: commands, functions, globals, probe points, context variables and structure members. */
#include "probes/types/types.h"
#include "runtime/cli/reference.h"
#include "runtime/cli/repl/state.h"
#include "runtime/cli/script.h"
#include "runtime/embedded.h"

#include <string.h>

struct completion {
    struct repl *repl;
    struct arena *arena;
    const char *word; /* what the editor will replace */
    GPtrArray *offers;
};

/* `typed` is the end of the line, and may be longer or shorter than the word. */
static void offer(struct completion *completion, const char *typed, const char *candidate)
{
    if (g_str_has_prefix(candidate, typed))
        g_ptr_array_add(completion->offers, g_strconcat(completion->word, candidate + strlen(typed), NULL));
}

/* The first group of the pattern's match, or NULL. */
static const char *capture(struct arena *arena, const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? arena_own(arena, g_match_info_fetch(match, 1), g_free) : NULL;
}

static GPtrArray *list_points(struct completion *completion, const char *pattern)
{
    return compiler_find_points(&completion->repl->compiler, completion->arena, pattern)
               ?: arena_list(completion->arena);
}

/* Only as far as the next dot or argument: a list of all 700 system-call points helps nobody who has typed "sy". */
static void offer_next_part(struct completion *completion, const char *typed, const char *point)
{
    if (!g_str_has_prefix(point, typed))
        return;
    const char *end = point + strlen(typed) + strcspn(point + strlen(typed), ".(");
    const char *opening = *end == '.' ? "." : !*end ? "" : end[1] == 'S' ? "(\"" : "(";
    offer(completion, typed, arena_printf(completion->arena, "%.*s%s", (int)(end - point), point, opening));
}

/* `typed` ends inside a string, of which `argument` is the start. */
static void offer_point_arguments(struct completion *completion, const char *typed, const char *argument)
{
    struct arena *arena = completion->arena;
    GPtrArray *points = list_points(completion, arena_printf(arena, "%s*\")", typed));
    FOR_EACH (const struct listed_point *, point, points) {
        const char *start = g_strrstr(point->name, "(\"");
        if (!start)
            continue;
        /* Neither a function's source file nor a tracepoint's system need be typed. */
        const char *name = arena_printf(arena, "%.*s\")", (int)strcspn(start + 2, "@\""), start + 2);
        offer(completion, argument, name);
        if (*argument && strchr(name, ':'))
            offer(completion, argument, strchr(name, ':') + 1);
    }
}

static void offer_points(struct completion *completion, const char *typed)
{
    struct arena *arena = completion->arena;
    struct compiler *compiler = &completion->repl->compiler;
    const char *argument = capture(arena, "\\(\"([^\"]*)$", typed);
    if (argument) {
        offer_point_arguments(completion, typed, argument);
        return;
    }
    /* A point that fits nothing draws out every form that the families know, such as "timer.ms(N)". */
    GPtrArray *names = arena_list(arena);
    struct resolver *resolver = compiler->options.resolver;
    resolver->suggest(resolver, &(struct probe_point){&(struct point_part){.name = "?none"}, 1}, names);
    GPtrArray *library = library_definitions(arena, &compiler->options);
    FOR_EACH (const struct definition *, definition, library)
        if (definition->kind == DEFINITION_ALIAS)
            g_ptr_array_add(names, (char *)definition->name);
    FOR_EACH (const struct workspace_entry *, entry, completion->repl->workspace.entries)
        if (entry->definition.kind == DEFINITION_ALIAS)
            g_ptr_array_add(names, (char *)entry->definition.name);
    GPtrArray *calls = list_points(completion, "syscall.*, syscall.*.return");
    FOR_EACH (const struct listed_point *, point, calls)
        g_ptr_array_add(names, (char *)point->name);

    g_autofree char *without_text = repl_replace("\\(\"[^\"]*\"\\)", typed, "(S)");
    g_autofree char *form = repl_replace("\\(\\d+\\)", without_text, "(N)");
    FOR_EACH (const char *, name, names)
        offer_next_part(completion, form, name);
}

/* `chain` is "$file->f_inode->i_". */
static void offer_members(struct completion *completion, const struct site *site, const char *chain)
{
    g_auto(GStrv) names = g_strsplit(chain + 1, "->", -1);
    size_t count = g_strv_length(names) - 2;
    struct target_step *steps = ARENA_NEW(completion->arena, struct target_step, count + 1);
    for (size_t i = 0; i < count; i++)
        steps[i].member = names[i + 1];

    struct resolver *resolver = completion->repl->compiler.options.resolver;
    const struct target_type *type = NULL;
    struct target_expression target = {TARGET_VARIABLE, names[0], .steps = steps, .step_count = count,
                                       .points_to = &type};
    resolver->expand(resolver, site, &target, NULL);
    /* A structure that is inside another has no value, only an address. */
    target.address_of = true;
    if (!type)
        resolver->expand(resolver, site, &target, NULL);
    GPtrArray *members = arena_list(completion->arena);
    if (type)
        c_type_list_members((const struct c_type *)type, members);
    FOR_EACH (const char *, member, members)
        offer(completion, names[count + 1], member);
}

static void offer_variables(struct completion *completion, const struct listed_point *point, const char *typed)
{
    GPtrArray *variables = compiler_find_variables(&completion->repl->compiler, completion->arena, point);
    FOR_EACH (const char *, variable, variables)
        offer(completion, typed, arena_strndup(completion->arena, variable, strcspn(variable, ":")));
}

static void offer_definition(struct completion *completion, const char *typed, const struct definition *definition,
                             bool in_code)
{
    if (in_code && definition->kind == DEFINITION_FUNCTION)
        offer(completion, typed, arena_printf(completion->arena, "%s(", definition->name));
    else if (!in_code || definition->kind == DEFINITION_GLOBAL || definition->kind == DEFINITION_MACRO)
        offer(completion, typed, definition->name);
}

static void offer_definitions(struct completion *completion, const char *typed, bool in_code)
{
    struct repl *repl = completion->repl;
    FOR_EACH (const struct workspace_entry *, entry, repl->workspace.entries)
        offer_definition(completion, typed, &entry->definition, in_code);
    GPtrArray *library = reference_entries(completion->arena, &repl->compiler.options);
    FOR_EACH (const struct definition *, definition, library)
        offer_definition(completion, typed, definition, in_code);
}

static void offer_code(struct completion *completion, const char *input)
{
    static const char *const keywords[] = {"probe ",  "function ", "global ", "foreach (", "delete ", "return",
                                           "while (", "continue",  "break",   "limit ",    "catch"};
    struct arena *arena = completion->arena;
    const char *typed = capture(arena, "([$@]?\\w*)$", input);
    const char *chain = capture(arena, "(\\$\\w+(?:->\\w*)+)$", input);
    const char *pattern = capture(arena, "^.*\\bprobe\\s+([^{]*?)\\s*(?:\\bif\\b[^{]*)?{", input);
    GPtrArray *points = pattern ? list_points(completion, pattern) : NULL;
    const struct listed_point *point = points && points->len ? points->pdata[0] : NULL;
    if (point && chain)
        offer_members(completion, point->site, chain);
    if (chain)
        return;
    if (point)
        offer_variables(completion, point, typed);
    offer_definitions(completion, typed, true);
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        offer(completion, typed, keywords[i]);
}

static void offer_commands(struct completion *completion, const char *typed, bool with_space)
{
    for (const struct repl_command *command = repl_commands; command->name; command++)
        offer(completion, typed,
              arena_printf(completion->arena, "%s%s", command->name, with_space && command->argument ? " " : ""));
}

/* False if it should be a file's name. */
static bool offer_argument(struct completion *completion, const char *command, const char *typed)
{
    if (g_str_equal(command, "points")) {
        offer_points(completion, typed);
    } else if (g_str_equal(command, "help")) {
        offer_commands(completion, typed, false);
        offer_definitions(completion, typed, false);
    } else if (g_str_equal(command, "remove")) {
        FOR_EACH (const struct workspace_entry *, entry, completion->repl->workspace.entries)
            offer(completion, typed, entry->definition.name);
    } else {
        for (size_t i = 0; g_str_equal(command, "load") && i < embedded_recipes.count; i++)
            offer(completion, typed, arena_own(completion->arena, recipe_name(&embedded_recipes.files[i]), g_free));
        return completion->offers->len > 0;
    }
    return true;
}

GPtrArray *repl_complete(struct repl *repl, const char *line, size_t word_length)
{
    g_autoptr(arena_t) arena = arena_create();
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(g_free);
    struct completion completion = {repl, arena, line + strlen(line) - word_length, offers};
    const char *argument, *words = line + strspn(line, " \t");
    if (capture(arena, "(process|library)\\(\"[^\"]*$", line))
        return NULL;
    const struct repl_command *command = repl->pending->len ? NULL : repl_find_command(words, &argument);
    if (command && strchr(words, ' '))
        return offer_argument(&completion, command->name, argument) ? g_steal_pointer(&offers) : NULL;

    const char *input = arena_printf(arena, "%s\n%s", repl->pending->str, line);
    const char *point = capture(arena, "\\bprobe\\s+(?:[^{]*[,=]\\s*)?([^{,=\\s]*)$", input);
    if (point)
        offer_points(&completion, point);
    else
        offer_code(&completion, input);
    if (!repl->pending->len)
        offer_commands(&completion, words, true);
    return g_steal_pointer(&offers);
}
