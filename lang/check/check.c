#include "lang/check/checker.h"
#include "lang/limits.h"

static struct checker *checker_create(struct index *index, const struct compile_options *options)
{
    struct arena *arena = index->syntax.arena;
    struct checked_script *script = ARENA_NEW(arena, struct checked_script, 1);
    *script = (struct checked_script){arena_list(arena), arena_list(arena)};
    struct checker *checker = ARENA_NEW(arena, struct checker, 1);
    *checker = (struct checker){
        .arena = arena,
        .index = index,
        .diagnostics = index->syntax.diagnostics,
        .options = options,
        .script = script,
        .matcher = {.index = index, .options = options, .steps_left = MAX_ALIAS_STEPS, .sites_left = MAX_SITES},
        .expansions = file_create(arena, NULL, FILE_LIBRARY),
        .queries = arena_list(arena),
        .waiting = arena_list(arena),
        .printed = arena_list(arena),
        .looping_calls = arena_list(arena)};
    return checker;
}

void refuse_embedded_c(struct index *index)
{
    FOR_EACH (const struct node *, node, index->script->embedded)
        report_error(index->syntax.diagnostics, node->location, ERROR_EMBEDDED_C);
}

/* Checking a file can bring in more, which joins the end of the list. */
static void check_files_from(struct checker *checker, guint first)
{
    const GPtrArray *files = checker->index->used_files;
    for (guint i = first; i < files->len; i++) {
        const struct file *file = files->pdata[i];
        FOR_EACH (const struct probe_definition *, probe, file->probes)
            if (!is_hopeless(checker) && checker->matcher.steps_left)
                check_probe(checker, probe);
        while (checker->waiting->len)
            check_bodies(checker, g_ptr_array_remove_index(checker->waiting, checker->waiting->len - 1));
    }
}

static void print_unread_globals(struct checker *checker)
{
    g_autofree char *text = unread_globals_probe(checker);
    if (!text)
        return;
    struct index *index = checker->index;
    struct file *file = index_generate(index, "<unread globals>", text, FILE_SCRIPT);
    FOR_EACH (const struct probe_definition *, probe, file->probes)
        check_probe(checker, probe);
}

/* Code that has been left out may be what would have told; then a long will do. */
static void check_printed_types(struct checker *checker)
{
    if (checker->has_skipped_code)
        return;
    FOR_EACH (const struct term *, term, checker->printed) {
        struct inferred *root = inferred_root(term->type);
        if (root->type == TYPE_UNKNOWN && !term->location.source->is_library) {
            check_error(checker, term->location, "nothing says whether this is a long or a string");
            root->type = TYPE_LONG;
        }
    }
}

static void require_handlers(struct checker *checker)
{
    const struct file *script = checker->index->script;
    if (checker->script->handlers->len > 0 || checker->options->replayed_globals)
        return;
    if (script->probes->len == 0)
        report_error(checker->diagnostics, (struct location){script->source, .line = 1, .column = 1},
                     "the script has no probe");
    else
        report_error(checker->diagnostics, ((const struct probe_definition *)script->probes->pdata[0])->location,
                     "none of the script's probe points matches anything");
}

static void drop_idle_entries(struct checker *checker)
{
    FOR_EACH (struct checked_handler *, handler, checker->script->handlers) {
        const struct site *site = handler->entry && !handler->saved->len ? handler->sites->pdata[0] : NULL;
        if (site && !(site->needs_entry && *site->needs_entry))
            handler->entry = NULL;
    }
}

struct checked_script *check_script(struct index *index, const struct compile_options *options)
{
    struct checker *checker = checker_create(index, options);
    const struct diagnostics *diagnostics = checker->diagnostics;
    if (options->replayed_globals)
        apply_replayed_globals(checker);
    check_files_from(checker, 0);
    guint checked_files = index->used_files->len;
    apply_assignments(checker);
    check_files_from(checker, checked_files);
    check_looping_calls(checker);
    if (diagnostics->errors)
        return NULL;

    drop_idle_entries(checker);
    warn_of_definitions(checker);
    require_handlers(checker);
    check_printed_types(checker);
    if (!diagnostics->errors)
        print_unread_globals(checker);
    return diagnostics->errors ? NULL : checker->script;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct listed_point *const *)a)->name, (*(struct listed_point *const *)b)->name);
}

GPtrArray *check_listing(struct index *index, const struct source *pattern, const struct compile_options *options)
{
    struct checker *checker = checker_create(index, options);
    index->script = file_create(checker->arena, pattern, FILE_SCRIPT);
    index->script->macros = arena_list(checker->arena);
    const struct node *points = parse_points(&index->syntax, index->script);
    if (!points)
        return NULL;
    g_autoptr(GArray) matches = checker->matcher.matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    checker->matcher.sites_left = SIZE_MAX;
    match_points(&checker->matcher, points, index->script);
    if (checker->diagnostics->errors)
        return NULL;

    /* A local that an alias cannot set here is left out, and that is all. */
    struct diagnostics *diagnostics = checker->diagnostics;
    g_autoptr(GString) unshown = g_string_new(NULL);
    struct diagnostics quiet;
    checker->diagnostics = index->syntax.diagnostics = &quiet;
    GPtrArray *listed = arena_list(checker->arena);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (!match->name || !g_hash_table_add(seen, (char *)match->name))
            continue;
        quiet = (struct diagnostics){.text = g_string_truncate(unshown, 0), .hide_warnings = true};
        struct listed_point point = {match->name, match->site, list_alias_locals(checker, match, points->location)};
        g_ptr_array_add(listed, arena_copy(checker->arena, &point, sizeof point));
    }
    checker->diagnostics = index->syntax.diagnostics = diagnostics;
    g_ptr_array_sort(listed, by_name);
    return listed;
}
