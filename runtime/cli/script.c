#include "runtime/cli/script.h"

#include "runtime/cli/sources.h"
#include "runtime/embedded.h"

#include <errno.h>
#include <string.h>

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

static bool read_text(const char *name, GString *text, GError **error)
{
    /* The recipe wins, so that a stray file named `cpu` is never run as root. */
    const struct source *recipe = recipe_find(name);
    if (recipe) {
        g_string_append(text, recipe->text);
        return true;
    }
    if (g_str_equal(name, "-"))
        return source_read(stdin, "standard input", text, error);

    FILE *file = fopen(name, "re");
    if (!file && errno == ENOENT && !strpbrk(name, "./"))
        return fail(error, "there is no file or recipe '%s'; --recipes lists the recipes, and -e runs text", name);
    if (!file)
        return fail_errno(error, "cannot open %s", name);
    bool is_read = source_read(file, name, text, error);
    fclose(file);
    return is_read;
}

const struct source *script_read(struct arena *arena, const char *name, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_text(name, text, error))
        return NULL;
    return source_from_string(arena, g_str_equal(name, "-") ? TYPED_NAME : name, text);
}

bool script_follows_target_itself(const char *text)
{
    return strstr(text, "target_set_pid");
}

bool script_is_given(const struct options *options)
{
    return options->script_text || options->words;
}

/* The whole text is for recordings, and the pieces for messages. */
static const struct source *add_extras(struct arena *arena, const struct source *first, const char *const *extras)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct location));
    g_autoptr(GString) text = g_string_new_len(first->text, (gssize)first->length);
    pieces_append(pieces, first);
    for (; *extras; extras++) {
        pieces_append(pieces, source_from_text(arena, "<-E>", *extras));
        g_string_append_printf(text, "\n%s", *extras);
    }
    struct source *whole = source_from_pieces(arena, pieces);
    whole->name = first->name;
    whole->text = arena_copy(arena, text->str, text->len + 1);
    whole->length = text->len;
    return whole;
}

bool script_init(struct script *script, struct arena *arena, const struct options *options, GError **error)
{
    if (!script_is_given(options))
        return fail(error, "give a script: a file, a recipe (see --recipes) or -e 'TEXT'; --help says more");
    if (options->script_text)
        *script = (struct script){source_from_text(arena, TYPED_NAME, options->script_text), options->words, false};
    else
        *script = (struct script){script_read(arena, options->words[0], error), options->words + 1,
                                  recipe_find(options->words[0])};
    if (script->source && options->extra_texts)
        script->source = add_extras(arena, script->source, options->extra_texts);
    return script->source;
}
