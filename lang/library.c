#include "lang/library.h"

#include "lang/check/index.h"
#include "lang/syntax/tokens.h"

#include <inttypes.h>

/* The text of the doc comment that ends just before `where`. */
static const char *documentation_before(struct arena *arena, struct location where)
{
    const char *text = where.source->text, *end = text + where.offset;
    while (end > text && g_ascii_isspace(end[-1]))
        end--;
    if (end - text < 5 || memcmp(end - 2, "*/", 2) != 0)
        return "";
    const char *start = end -= 2;
    while (start > text && memcmp(start, "/**", 3) != 0 && (start == end || memcmp(start, "*/", 2) != 0))
        start--;
    if (memcmp(start, "/**", 3) != 0 || start + 3 > end)
        return "";
    g_autofree char *comment = g_strndup(start + 3, end - start - 3);
    g_auto(GStrv) lines = g_strsplit(comment, "\n", -1);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        const char *words = g_strstrip(*line);
        if (words[0] == '*')
            words += words[1] == ' ' ? 2 : 1;
        g_string_append_printf(plain, "%s\n", words);
    }
    return arena_strdup(arena, g_strstrip(plain->str));
}

struct listing {
    struct arena *arena;
    GPtrArray *definitions;
    bool is_public_only;
};

static void add(struct listing *listing, struct definition definition, bool is_private)
{
    if (listing->is_public_only &&
        (is_private || g_str_has_prefix(definition.name + (definition.name[0] == '@'), "__")))
        return;
    definition.documentation = documentation_before(listing->arena, definition.location);
    g_ptr_array_add(listing->definitions, arena_copy(listing->arena, &definition, sizeof definition));
}

static void append_typed(GString *text, const char *name, const struct node *type)
{
    g_string_append_printf(text, "%s%s%s", name, type ? ":" : "", type ? type->text : "");
}

static void add_function(struct listing *listing, const struct function_definition *function)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_typed(text, function->name, function->result);
    g_string_append_c(text, '(');
    for (unsigned i = 0; i < function->parameters->count; i++) {
        const struct node *parameter = function->parameters->children[i];
        append_typed(g_string_append(text, i ? ", " : ""), parameter->text, parameter->children[0]);
    }
    const char *signature = arena_printf(listing->arena, "%s)", text->str);
    add(listing, (struct definition){DEFINITION_FUNCTION, function->name, signature, .location = function->extent},
        function->is_private);
}

static void add_global(struct listing *listing, const struct global_declaration *global)
{
    g_autoptr(GString) text = g_string_new(global->name);
    g_string_append(text, global->wraps ? "%" : "");
    if (global->size)
        g_string_append_printf(text, "[%" PRId64 "]", global->size->number);
    if (global->initial && global->initial->kind == NODE_NUMBER)
        g_string_append_printf(text, " = %" PRId64, global->initial->number);
    if (global->initial && global->initial->kind == NODE_STRING) {
        g_autofree char *escaped = g_strescape(global->initial->text, NULL);
        g_string_append_printf(text, " = \"%s\"", escaped);
    }
    const char *signature = arena_strdup(listing->arena, text->str);
    add(listing,
        (struct definition){DEFINITION_GLOBAL, global->name, signature, .location = global->statement,
                            .own_part = global->extent},
        global->is_private);
}

static void add_macro(struct listing *listing, const struct macro *macro)
{
    g_autoptr(GString) text = g_string_new(macro->name);
    FOR_EACH (const char *, parameter, macro->parameters)
        g_string_append_printf(text, "%s%s", parameter_index ? ", " : "(", parameter + 1);
    const char *signature = arena_printf(listing->arena, "%s%s", text->str, macro->parameters->len ? ")" : "");
    add(listing, (struct definition){DEFINITION_MACRO, macro->name, signature, .location = macro->extent}, false);
}

/* An alias is listed once for each of its names, and a probe once. */
static void add_probe(struct listing *listing, const struct probe_definition *probe)
{
    const struct node *points = probe->names ? probe->names : probe->points;
    g_autoptr(GString) all = g_string_new(NULL);
    for (unsigned i = 0; i < points->count; i++) {
        for (unsigned j = 0; j < points->children[i]->count; j++) {
            struct probe_point point = point_from_node(listing->arena, points->children[i]->children[j]);
            const char *name = point_spelling(listing->arena, &point);
            g_string_append_printf(all, "%s%s", all->len ? ", " : "", name);
            if (probe->names)
                add(listing, (struct definition){DEFINITION_ALIAS, name, name, .location = probe->extent}, false);
        }
    }
    const char *name = arena_strdup(listing->arena, all->str);
    if (!probe->names)
        add(listing, (struct definition){DEFINITION_PROBE, name, name, .location = probe->extent}, true);
}

static void add_file(struct listing *listing, const struct file *file)
{
    FOR_EACH (const struct function_definition *, function, file->functions)
        add_function(listing, function);
    FOR_EACH (const struct global_declaration *, global, file->globals)
        add_global(listing, global);
    FOR_EACH (const struct probe_definition *, alias, file->aliases)
        add_probe(listing, alias);
    FOR_EACH (const struct probe_definition *, probe, file->probes)
        add_probe(listing, probe);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct definition *const *)a)->name, (*(struct definition *const *)b)->name);
}

static int by_offset(const void *a, const void *b)
{
    return (int)(*(struct definition *const *)a)->location.offset -
           (int)(*(struct definition *const *)b)->location.offset;
}

GPtrArray *library_definitions(struct arena *arena, const struct compile_options *options)
{
    g_autoptr(GString) unshown = g_string_new(NULL);
    struct diagnostics diagnostics = {.text = unshown};
    struct index *index = index_create(arena, options, &diagnostics);
    index_parse_library(index);
    struct listing listing = {arena, arena_list(arena), .is_public_only = true};
    FOR_EACH (const struct file *, file, index->files)
        add_file(&listing, file);
    GHashTableIter macros;
    g_hash_table_iter_init(&macros, library_macros(&index->syntax));
    for (void *macro; g_hash_table_iter_next(&macros, NULL, &macro);)
        add_macro(&listing, macro);
    g_ptr_array_sort(listing.definitions, by_name);
    return listing.definitions;
}

GPtrArray *script_definitions(struct arena *arena, const struct source *script, const struct compile_options *options,
                              struct diagnostics *diagnostics, bool *is_incomplete)
{
    struct index *index = index_create(arena, options, diagnostics);
    struct file *file = file_create(arena, script, FILE_SCRIPT);
    bool is_sound = parse_file(&index->syntax, file);
    *is_incomplete = index->syntax.is_incomplete;
    if (!is_sound)
        return NULL;
    struct listing listing = {arena, arena_list(arena), .is_public_only = false};
    add_file(&listing, file);
    FOR_EACH (const struct macro *, macro, file->macros)
        add_macro(&listing, macro);
    g_ptr_array_sort(listing.definitions, by_offset);
    return listing.definitions;
}
