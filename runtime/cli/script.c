#include "runtime/cli/script.h"

#include "runtime/embedded.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_MEGABYTES = 16,
};

char *recipe_name(const struct source *recipe)
{
    const char *name = strrchr(recipe->name, '/') + 1;
    return g_strndup(name, strlen(name) - strlen(".stp"));
}

char *recipe_purpose(const struct source *recipe)
{
    const char *purpose = recipe->text + strspn(recipe->text, "# ");
    return g_strndup(purpose, strcspn(purpose, "\n"));
}

static const struct source *recipe_find(const char *name)
{
    for (size_t i = 0; i < embedded_recipes.count; i++) {
        g_autofree char *candidate = recipe_name(&embedded_recipes.files[i]);
        if (g_str_equal(candidate, name))
            return &embedded_recipes.files[i];
    }
    return NULL;
}

void recipes_print_list(void)
{
    for (size_t i = 0; i < embedded_recipes.count; i++) {
        const struct source *recipe = &embedded_recipes.files[i];
        g_autofree char *name = recipe_name(recipe);
        g_autofree char *purpose = recipe_purpose(recipe);
        printf("%-14s %s\n", name, purpose);
    }
}

bool recipe_print(const char *name, GError **error)
{
    const struct source *recipe = recipe_find(name);
    if (!recipe)
        return fail(error, "there is no recipe '%s'; --recipes lists them", name);
    fputs(recipe->text, stdout);
    return true;
}

static bool read_stream(FILE *stream, const char *name, GString *text, GError **error)
{
    char chunk[1 << 14];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, stream));) {
        g_string_append_len(text, chunk, (gssize)size);
        if (text->len > (size_t)MOST_MEGABYTES << 20)
            return fail(error, "%s: a script can be at most %d MB", name, MOST_MEGABYTES);
    }
    return !ferror(stream) || fail_errno(error, "cannot read %s", name);
}

bool script_read(const char *name, GString *text, GError **error)
{
    /* The recipe wins, so that a stray file named `cpu` is never run as root. */
    const struct source *recipe = recipe_find(name);
    if (recipe) {
        g_string_append(text, recipe->text);
        return true;
    }
    if (g_str_equal(name, "-"))
        return read_stream(stdin, "standard input", text, error);

    FILE *file = fopen(name, "re");
    if (!file && errno == ENOENT && !strpbrk(name, "./"))
        return fail(error, "there is no file or recipe '%s'; --recipes lists the recipes, and -e runs text", name);
    if (!file)
        return fail_errno(error, "cannot open %s", name);
    bool is_read = read_stream(file, name, text, error);
    fclose(file);
    return is_read;
}

bool script_follows_target_itself(const char *text)
{
    return strstr(text, "target_set_pid");
}

bool script_is_given(const struct options *options)
{
    return options->script_text || options->words;
}

bool script_init(struct script *script, const struct options *options, GError **error)
{
    *script = (struct script){.source.name = "<input>", .text = g_string_new(options->script_text)};
    if (!script_is_given(options))
        return fail(error, "give a script: a file, a recipe (see --recipes) or -e 'TEXT'; --help says more");

    script->arguments = options->words;
    if (!options->script_text) {
        const char *name = *script->arguments++;
        script->is_recipe = recipe_find(name);
        if (!g_str_equal(name, "-"))
            script->source.name = name;
        if (!script_read(name, script->text, error))
            return false;
    }
    for (const char **extra = options->extra_texts; extra && *extra; extra++)
        g_string_append_printf(script->text, "\n%s", *extra);
    script->source.text = script->text->str;
    script->source.length = script->text->len;
    return true;
}

void script_deinit(struct script *script)
{
    g_string_free(script->text, TRUE);
}
