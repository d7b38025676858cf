/* What can be said of the globals only for the script as a whole. */
#include "lang/check/checker.h"
#include "lang/syntax/tokens.h"

enum {
    CALLS_PER_TERM = 16, /* following this many is as much work as making one */
};

static void apply_replayed(struct checker *checker, const struct ir_global *recorded,
                           struct global_declaration *declaration)
{
    struct variable *variable = global_variable(checker, declaration);
    struct global *global = variable->global;
    struct location where = declaration->location;
    if (!set_shape(checker, variable, recorded->key_count, where))
        return;
    note_contents(checker, variable, recorded->type == TYPE_AGGREGATE, where);
    if (recorded->type != TYPE_AGGREGATE)
        expect(checker, term_local(checker, variable, where), recorded->type);
    for (unsigned i = 0; i < recorded->key_count; i++)
        global->key_types[i] = (struct inferred){.type = recorded->key_types[i], .reason = where};
    global->histogram = recorded->histogram;
    global->histogram_use = where;
    global->is_shown_at_end = recorded->is_shown_at_end;
}

void apply_replayed_globals(struct checker *checker)
{
    FOR_EACH (const struct ir_global *, recorded, checker->options->replayed_globals) {
        struct global_declaration *declaration = index_unique_global(checker->index, recorded->name);
        if (declaration)
            apply_replayed(checker, recorded, declaration);
    }
}

static void assign_global(struct checker *checker, struct variable *variable, const char *text)
{
    struct global *global = variable->global;
    struct location where = global->declaration->location;
    if (global->key_count || global->aggregate_use.source || global->declaration->size) {
        check_error(checker, where, "-G cannot set '%s', which is an array or an aggregate", variable->name);
        return;
    }
    int64_t number = 0;
    bool is_number = token_number(text, &number);
    struct inferred *type = inferred_root(&variable->type);
    if (type->type == TYPE_UNKNOWN)
        *type = (struct inferred){.type = is_number ? TYPE_LONG : TYPE_STRING, .reason = where};
    if (type->type == TYPE_LONG && !is_number)
        check_error(checker, where, "-G %s=%s: '%s' is a long, and that is not a number", variable->name, text,
                    variable->name);
    global->initial = type->type == TYPE_LONG ? ir_number(number) : ir_text(arena_strdup(checker->arena, text));
}

void apply_assignments(struct checker *checker)
{
    for (const char *const *assignment = checker->options->assignments; assignment && *assignment; assignment++) {
        size_t length = strcspn(*assignment, "=");
        const char *name = arena_strndup(checker->arena, *assignment, length);
        struct global_declaration *declaration = index_global(checker->index, name, checker->index->script);
        if (!(*assignment)[length]) {
            check_error(checker, (struct location){0}, "-G takes NAME=VALUE, not '%s'", name);
        } else if (declaration) {
            assign_global(checker, global_variable(checker, declaration), *assignment + length + 1);
        } else {
            check_error(checker, (struct location){0}, "-G %s: the script has no global named '%s'", *assignment, name);
            struct guess guess = {.written = name};
            guess_offer_all(&guess, checker->index->parsed[NAME_GLOBAL]);
            guess_report(&guess, checker->diagnostics);
        }
    }
}

/* Returns how many calls it has followed. */
static size_t mark_writers(const struct variable *array)
{
    size_t calls = 0;
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_extend(pending, array->global->writers, NULL, NULL);
    for (; pending->len; calls++) {
        struct callee *callee = g_ptr_array_remove_index(pending, pending->len - 1);
        if (callee->writes != array)
            g_ptr_array_extend(pending, callee->callers, NULL, NULL);
        callee->writes = array;
    }
    return calls;
}

static int by_array(const void *a, const void *b)
{
    const struct variable *left = (*(struct looping_call *const *)a)->iteration.array;
    const struct variable *right = (*(struct looping_call *const *)b)->iteration.array;
    return strcmp(left->name, right->name) ? strcmp(left->name, right->name) : (left > right) - (left < right);
}

void check_looping_calls(struct checker *checker)
{
    g_ptr_array_sort(checker->looping_calls, by_array);
    const struct variable *marked = NULL;
    FOR_EACH (const struct looping_call *, looping, checker->looping_calls) {
        const struct variable *array = looping->iteration.array;
        if (is_hopeless(checker))
            return;
        if (looping_index == 0 || array != marked)
            count_work(checker, mark_writers(marked = array) / CALLS_PER_TERM, looping->iteration.location);
        if (looping->call->callee->writes == array) {
            check_error(checker, looping->call->location, "this call changes '%s' inside a foreach over it",
                        array->name);
            report_note(checker->diagnostics, looping->iteration.location, "the foreach is here");
        }
    }
}

static void append_printing(GString *text, struct variable *variable)
{
    struct global *global = variable->global;
    g_autoptr(GString) label = g_string_new(variable->name);
    g_autoptr(GString) keys = g_string_new(NULL);
    for (unsigned i = 0; i < global->key_count; i++) {
        g_string_append(label, i ? "," : "[");
        g_string_append(label, inferred_type(&global->key_types[i]) == TYPE_STRING ? "\\\"%s\\\"" : "%d");
        g_string_append_printf(keys, "%s__key%u_%s", i ? ", " : "", i, variable->name);
    }
    g_autofree char *place =
        global->key_count ? g_strdup_printf("%s[%s]", variable->name, keys->str) : g_strdup(variable->name);
    if (global->key_count) {
        g_string_append_printf(text, "    foreach ([%s] in %s-)\n", keys->str, variable->name);
        g_string_append(label, "]");
        g_string_append(keys, ", ");
    }
    if (!global->aggregate_use.source) {
        g_string_append_printf(text, "    printf(\"%s=%s\\n\", %s%s)\n", label->str,
                               inferred_type(&variable->type) == TYPE_STRING ? "\\\"%s\\\"" : "%d", keys->str, place);
        return;
    }
    if (!global->key_count)
        g_string_append_printf(text, "    if (!@count(%s)) printf(\"%s @count=0x0\\n\") else\n", place, place);
    g_string_append_printf(text,
                           "    printf(\"%s @count=%%d @min=%%d @max=%%d @sum=%%d @avg=%%d\\n\", "
                           "%s@count(%s), @min(%s), @max(%s), @sum(%s), @avg(%s))\n",
                           label->str, keys->str, place, place, place, place, place);
}

char *unread_globals_probe(struct checker *checker)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const struct global_declaration *, declaration, checker->index->script->globals) {
        struct variable *variable = declaration->variable;
        if (!variable)
            continue;
        bool *is_shown = &variable->global->is_shown_at_end;
        *is_shown = !variable->is_read && (checker->options->replayed_globals ? *is_shown : variable->is_written);
        if (*is_shown && !checker->options->keep_unread)
            append_printing(text, variable);
    }
    return text->len ? g_strdup_printf("probe end(9223372036854775807) {\n%s}\n", text->str) : NULL;
}
