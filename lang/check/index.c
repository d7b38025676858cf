#include "lang/check/index.h"

#include <fnmatch.h>
#include <glob.h>

/* The tables hold these. */
struct chain {
    void *item;
    struct chain *next, *last;
};

static void table_add(struct index *index, GHashTable *table, const char *name, void *item)
{
    struct chain *link = ARENA_NEW(index->syntax.arena, struct chain, 1), *first = g_hash_table_lookup(table, name);
    *link = (struct chain){.item = item, .last = link};
    if (first)
        first->last = first->last->next = link;
    else
        g_hash_table_insert(table, (char *)name, link);
}

static void add_alias(struct index *index, const struct probe_definition *definition, const struct node *name)
{
    struct arena *arena = index->syntax.arena;
    struct alias *alias = ARENA_NEW(arena, struct alias, 1);
    *alias = (struct alias){definition, point_from_node(arena, name)};
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < alias->name.count; i++)
        g_string_append(g_string_append(key, alias->name.parts[i].name), ".");
    if (has_wildcard(key->str))
        report_error(index->syntax.diagnostics, name->location, "an alias's name cannot have a wildcard");
    table_add(index, index->parsed[NAME_ALIAS], arena_strdup(arena, key->str), alias);
    g_ptr_array_add(index->aliases, alias);
}

static void add_definitions(struct index *index, struct file *file)
{
    FOR_EACH (struct function_definition *, function, file->functions)
        table_add(index, index->parsed[NAME_FUNCTION], function->name, function);
    FOR_EACH (struct global_declaration *, global, file->globals) {
        const struct chain *earlier = g_hash_table_lookup(index->parsed[NAME_GLOBAL], global->name);
        const struct global_declaration *twin = earlier ? earlier->last->item : NULL;
        if (twin && twin->file == file) {
            report_error(index->syntax.diagnostics, global->location, "'%s' is declared twice", global->name);
            report_note(index->syntax.diagnostics, twin->location, "it was first declared here");
        }
        table_add(index, index->parsed[NAME_GLOBAL], global->name, global);
    }
    FOR_EACH (struct probe_definition *, alias, file->aliases)
        for (unsigned i = 0; i < alias->names->count; i++)
            for (unsigned j = 0; j < alias->names->children[i]->count; j++)
                add_alias(index, alias, alias->names->children[i]->children[j]);
}

static void load(struct index *index, struct file *file)
{
    if (!file->is_parsed && parse_file(&index->syntax, file))
        add_definitions(index, file);
}

static void load_name(struct index *index, enum name_kind kind, const char *name)
{
    for (const struct chain *link = g_hash_table_lookup(index->unparsed[kind], name); link; link = link->next)
        load(index, link->item);
}

/* Notes the name at `text`, and each that follows a comma, until one of `stops` that does not follow a comma. */
static void note_names(struct index *index, struct file *file, enum name_kind kind, const char *text, const char *stops)
{
    const char *end = file->source->text + file->source->length;
    while (text < end) {
        while (text < end && g_ascii_isspace(*text))
            text++;
        const char *name = text;
        while (text < end && (g_ascii_isalnum(*text) || *text == '_' || *text == '$'))
            text++;
        table_add(index, index->unparsed[kind], arena_strndup(index->syntax.arena, name, text - name), file);
        while (text < end && *text != ',' && !strchr(stops, *text))
            text++;
        if (text == end || *text++ != ',')
            break;
    }
}

/* In the embedded library, a definition starts its line. */
static void note_definitions(struct index *index, struct file *file)
{
    static const struct {
        const char *keyword, *stops;
    } kinds[NAME_KINDS] = {
        [NAME_FUNCTION] = {"function ", "("}, [NAME_GLOBAL] = {"global ", "\n"}, [NAME_ALIAS] = {"probe ", "=\n"}};
    const char *line = file->source->text, *end = line + file->source->length;
    for (const char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1)
        for (int kind = 0; kind < NAME_KINDS; kind++)
            if (*line == *kinds[kind].keyword && g_str_has_prefix(line, kinds[kind].keyword))
                note_names(index, file, kind, line + strlen(kinds[kind].keyword), kinds[kind].stops);
}

struct file *index_generate(struct index *index, const char *name, const char *text, enum file_origin origin)
{
    struct arena *arena = index->syntax.arena;
    struct source *source = ARENA_NEW(arena, struct source, 1);
    *source = (struct source){name, arena_strdup(arena, text), strlen(text), .is_library = true};
    struct file *file = file_create(arena, source, origin);
    load(index, file);
    return file;
}

/* argc, argv[N] and argv_N, as if from a -I file, so that the library's locals may have those names. */
static void generate_arguments(struct index *index)
{
    enum {
        NAMED_ARGUMENTS = 32,
    };
    index->has_arguments = true;
    unsigned count = index->syntax.argument_count;
    g_autoptr(GString) text = g_string_new("global argc = $#, argv\n");
    for (unsigned i = 1; i <= NAMED_ARGUMENTS; i++)
        g_string_append_printf(text, i <= count ? "global argv_%u = @%u\n" : "global argv_%u = \"\"\n", i, i);
    g_string_append(text, "probe begin(-9223372036854775808) {\n    if (0) argv[0] = \"\"\n");
    for (unsigned i = 1; i <= count; i++)
        g_string_append_printf(text, "    argv[%u] = @%u\n", i, i);
    g_string_append(text, "}\n");
    index_generate(index, "<arguments>", text->str, FILE_INCLUDED);
}

static bool read_regular_file(const char *path, GString *text, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, "%s is not a regular file", path);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return fail_errno(error, "cannot open %s", path);
    bool is_read = source_read(stream, path, text, error);
    fclose(stream);
    return is_read;
}

static struct file *read_included(struct index *index, const char *path)
{
    struct arena *arena = index->syntax.arena;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!read_regular_file(path, text, &error)) {
        report_warning(index->syntax.diagnostics, (struct location){0}, "skipping a -I file: %s", error->message);
        return NULL;
    }
    struct source source = {arena_strdup(arena, path), arena_copy(arena, text->str, text->len + 1),
                            .length = text->len};
    return file_create(arena, arena_copy(arena, &source, sizeof source), FILE_INCLUDED);
}

static void read_directory(struct index *index, const char *directory)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *letter = directory; *letter; letter++)
        g_string_append_printf(pattern, strchr("*?[\\{", *letter) ? "\\%c" : "%c", *letter);
    g_string_append(pattern, "/*.{stp,stpm}");
    glob_t found = {0};
    if (glob(pattern->str, GLOB_BRACE, NULL, &found) != 0)
        report_warning(index->syntax.diagnostics, (struct location){0}, "-I %s: there is no .stp or .stpm file there",
                       directory);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct file *file = read_included(index, found.gl_pathv[i]);
        if (file && g_str_has_suffix(file->source->name, ".stpm"))
            g_ptr_array_insert(index->syntax.macro_files, 0, file);
        else if (file)
            g_ptr_array_add(index->files, file);
    }
    globfree(&found);
}

/* A faulty file that the script may not even need does not stop it. */
static void load_included(struct index *index, struct file *file)
{
    struct diagnostics *diagnostics = index->syntax.diagnostics;
    g_autoptr(GString) text = g_string_new(NULL);
    index->syntax.diagnostics = &(struct diagnostics){.text = text};
    bool is_sound = parse_file(&index->syntax, file);
    index->syntax.diagnostics = diagnostics;
    index->syntax.is_incomplete = false;
    if (is_sound)
        add_definitions(index, file);
    else
        report_warning(diagnostics, (struct location){0}, "skipping %.*s", (int)strcspn(text->str, "\n"), text->str);
}

struct index *index_create(struct arena *arena, const struct compile_options *options, struct diagnostics *diagnostics)
{
    struct index *index = ARENA_NEW(arena, struct index, 1);
    *index = (struct index){.files = arena_list(arena), .aliases = arena_list(arena), .used_files = arena_list(arena)};
    syntax_init(&index->syntax, arena, options->arguments, diagnostics);
    for (int kind = 0; kind < NAME_KINDS; kind++) {
        index->unparsed[kind] = name_table_create(arena);
        index->parsed[kind] = name_table_create(arena);
    }
    for (size_t i = 0; i < options->library_count; i++) {
        const struct source *source = &options->library[i];
        struct file *file = file_create(arena, source, FILE_LIBRARY);
        bool has_macros = g_str_has_suffix(source->name, ".stpm");
        g_ptr_array_add(has_macros ? index->syntax.macro_files : index->files, file);
        if (!has_macros)
            note_definitions(index, file);
    }
    for (const char *const *directory = options->include_paths; directory && *directory; directory++)
        read_directory(index, *directory);
    FOR_EACH (struct file *, file, index->files) {
        if (file->origin == FILE_INCLUDED) {
            library_macros(&index->syntax);
            load_included(index, file);
        }
    }
    return index;
}

bool index_parse_script(struct index *index, const struct source *script)
{
    index->script = file_create(index->syntax.arena, script, FILE_SCRIPT);
    if (!parse_file(&index->syntax, index->script))
        return false;
    add_definitions(index, index->script);
    index_use(index, index->script);
    return true;
}

void index_parse_library(struct index *index)
{
    FOR_EACH (struct file *, file, index->files)
        load(index, file);
}

void index_use(struct index *index, struct file *file)
{
    if (!file->is_used)
        g_ptr_array_add(index->used_files, file);
    file->is_used = true;
}

static bool is_visible(const struct file *owner, bool is_private, const struct file *from)
{
    if (is_private)
        return owner == from || (owner->origin == FILE_SCRIPT && from->origin == FILE_SCRIPT);
    return from->origin != FILE_LIBRARY || owner->origin == FILE_LIBRARY;
}

/* Of two visible definitions, the lower hides the higher. */
static int distance(const struct file *owner, bool is_private)
{
    return is_private ? FILE_SCRIPT : (int)owner->origin;
}

GPtrArray *index_functions(struct index *index, const char *name, const struct file *from)
{
    load_name(index, NAME_FUNCTION, name);
    GPtrArray *found = NULL;
    for (const struct chain *link = g_hash_table_lookup(index->parsed[NAME_FUNCTION], name); link; link = link->next) {
        struct function_definition *function = link->item;
        if (is_visible(function->file, function->is_private, from))
            g_ptr_array_add(found = found ? found : g_ptr_array_new(), function);
    }
    return found;
}

static int by_priority(const void *a, const void *b)
{
    int64_t left = (*(struct function_definition *const *)a)->priority;
    int64_t right = (*(struct function_definition *const *)b)->priority;
    return (left > right) - (left < right);
}

void index_choose_overloads(GPtrArray *definitions, unsigned parameter_count)
{
    int nearest = INT_MAX;
    guint kept = 0;
    FOR_EACH (struct function_definition *, function, definitions) {
        int how_far = distance(function->file, function->is_private);
        if (function->parameters->count != parameter_count || how_far > nearest)
            continue;
        if (how_far < nearest)
            kept = 0;
        nearest = how_far;
        definitions->pdata[kept++] = function;
    }
    g_ptr_array_set_size(definitions, (int)kept);
    g_ptr_array_sort(definitions, by_priority);
}

struct global_declaration *index_global(struct index *index, const char *name, const struct file *from)
{
    load_name(index, NAME_GLOBAL, name);
    bool is_argument = strcmp(name, "argc") == 0 || strcmp(name, "argv") == 0 || g_str_has_prefix(name, "argv_");
    if (is_argument && from->origin != FILE_LIBRARY && !index->has_arguments)
        generate_arguments(index);
    struct global_declaration *nearest = NULL;
    for (const struct chain *link = g_hash_table_lookup(index->parsed[NAME_GLOBAL], name); link; link = link->next) {
        struct global_declaration *global = link->item;
        if (is_visible(global->file, global->is_private, from) &&
            (!nearest || distance(global->file, global->is_private) < distance(nearest->file, nearest->is_private)))
            nearest = global;
    }
    return nearest;
}

const char *index_unique_name(struct index *index, const struct global_declaration *global)
{
    const struct global_declaration *meant = index_global(index, global->name, index->script);
    unsigned rank = meant ? 2 : 1;
    const struct chain *link = g_hash_table_lookup(index->parsed[NAME_GLOBAL], global->name);
    for (; link->item != global; link = link->next)
        rank += link->item != meant;
    return global == meant || rank == 1 ? global->name : arena_printf(index->syntax.arena, "%s#%u", global->name, rank);
}

struct global_declaration *index_unique_global(struct index *index, const char *unique_name)
{
    g_autofree char *name = g_strndup(unique_name, strcspn(unique_name, "#"));
    index_global(index, name, index->script);
    for (const struct chain *link = g_hash_table_lookup(index->parsed[NAME_GLOBAL], name); link; link = link->next)
        if (strcmp(index_unique_name(index, link->item), unique_name) == 0)
            return link->item;
    return NULL;
}

GPtrArray *index_aliases(struct index *index, const struct probe_point *point)
{
    const char *first = point->parts[0].name;
    load_name(index, NAME_ALIAS, first);
    GHashTableIter names;
    g_hash_table_iter_init(&names, index->unparsed[NAME_ALIAS]);
    for (void *name; has_wildcard(first) && g_hash_table_iter_next(&names, &name, NULL);)
        if (fnmatch(first, name, 0) == 0)
            load_name(index, NAME_ALIAS, name);

    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < point->count; i++) {
        if (has_wildcard(point->parts[i].name)) {
            g_ptr_array_set_size(found, 0);
            g_ptr_array_extend(found, index->aliases, NULL, NULL);
            break;
        }
        g_string_append(g_string_append(key, point->parts[i].name), ".");
        for (struct chain *link = g_hash_table_lookup(index->parsed[NAME_ALIAS], key->str); link; link = link->next)
            g_ptr_array_add(found, link->item);
    }
    return found;
}
