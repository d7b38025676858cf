/*
 * Warnings about names that are only read, only assigned, or never used: mostly, they are misspelt. Where code has been
 * left out, by @defined or an optional probe point, it may hold the missing use, so nothing is said.
 */
#include "lang/check/checker.h"

static bool wants_warnings(const struct checker *checker, const char *name, const struct file *file)
{
    return name && name[0] != '_' && file->origin == FILE_SCRIPT && !checker->options->replayed_globals;
}

static void warn_of_variable(struct checker *checker, const struct variable *variable, GHashTable *locals)
{
    if (variable->is_read == variable->is_written || !wants_warnings(checker, variable->name, variable->file))
        return;
    report_warning(checker->diagnostics, variable->first_use, "'%s' is never %s", variable->name,
                   variable->is_read ? "assigned" : "read");
    if (checker->diagnostics->is_muted)
        return;
    struct guess guess = {.written = variable->name};
    guess_offer_all(&guess, checker->index->parsed[NAME_GLOBAL]);
    if (locals)
        guess_offer_all(&guess, locals);
    guess_report(&guess, checker->diagnostics);
}

void warn_of_locals(struct checker *checker, const struct scope *scope)
{
    checker->has_skipped_code |= scope->has_skipped_code;
    FOR_EACH (const struct variable *, local, scope->body->locals)
        if (!scope->has_skipped_code && !checker->diagnostics->errors)
            warn_of_variable(checker, local, scope->names);
}

static void warn_of_call(struct checker *checker, const struct node *call)
{
    if (is_built_in(call->text))
        return;
    g_autoptr(GPtrArray) definitions = index_functions(checker->index, call->text, call->file);
    if (!definitions) {
        report_warning(checker->diagnostics, call->location, ERROR_UNKNOWN_FUNCTION, call->text);
        suggest_function(checker, call->text);
        return;
    }
    count_work(checker, definitions->len - 1, call->location);
    index_choose_overloads(definitions, call->count);
    if (definitions->len == 0)
        report_warning(checker->diagnostics, call->location, ERROR_ARGUMENT_COUNT, call->text, call->count,
                       call->count == 1 ? "" : "s");
}

/* The name that the node uses as an array, or NULL. Reading `p[0]` is no such use, since `p` may be a pointer. */
static const struct node *array_of(const struct node *node)
{
    const struct node *place = node->kind == NODE_FOREACH ? node->children[FOREACH_ARRAY]
                               : node->kind == NODE_IN    ? node->children[0]
                               : changes_place(node) && node->children[0]->kind == NODE_INDEX ? node->children[0]
                                                                                              : NULL;
    if (place && place->kind == NODE_INDEX)
        place = place->children[0];
    return place && place->kind == NODE_NAME ? place : NULL;
}

/* In a function that nothing calls, types cannot be known but names can. What is wrong there cannot harm the run. */
static void warn_of_names(struct checker *checker, const struct node *node)
{
    if (!node || is_hopeless(checker))
        return;
    if (node->kind == NODE_CALL)
        warn_of_call(checker, node);
    const struct node *array = array_of(node);
    if (array && !index_global(checker->index, array->text, array->file))
        report_warning(checker->diagnostics, array->location, ERROR_NOT_GLOBAL, array->text, "an array");
    for (unsigned i = 0; i < node->count; i++)
        warn_of_names(checker, node->children[i]);
}

void warn_of_definitions(struct checker *checker)
{
    const struct file *script = checker->index->script;
    if (checker->has_skipped_code)
        return;
    bool are_all_called = true;
    FOR_EACH (const struct function_definition *, function, script->functions) {
        are_all_called &= function->callee != NULL;
        if (!function->callee && wants_warnings(checker, function->name, script)) {
            report_warning(checker->diagnostics, function->location, "'%s' is never called", function->name);
            if (!checker->diagnostics->is_muted)
                warn_of_names(checker, function->body);
        }
    }
    FOR_EACH (const struct global_declaration *, declaration, script->globals) {
        const struct variable *variable = declaration->variable;
        if (!variable && are_all_called && wants_warnings(checker, declaration->name, script))
            report_warning(checker->diagnostics, declaration->location, "'%s' is never used", declaration->name);
        else if (variable && variable->is_read && variable->global->initial.kind == VALUE_NONE)
            warn_of_variable(checker, variable, NULL);
    }
}
