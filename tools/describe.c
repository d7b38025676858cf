/* describe manual|completion|library: prints the parts of the documents that come from the program's own tables. */
#include "runtime/cli/reference.h"
#include "runtime/cli/script.h"
#include "runtime/embedded.h"

#include <string.h>

static void print_roff(const char *before, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    printf("%s%s\n", before, escaped->str);
}

static void print_manual(void)
{
    puts(".SH SYNOPSIS");
    for (size_t i = 0; option_synopses[i]; i++)
        print_roff(".br\n.B stacktap\n", option_synopses[i]);
    puts(".SH OPTIONS");
    for (size_t i = 0; i < option_table_size; i++) {
        const struct option_row *row = &option_table[i];
        g_autofree char *spelling = option_spelling(row);
        if (option_is_heading(row)) {
            print_roff(".SS ", row->help);
        } else if (row->help) {
            print_roff(".TP\n.B ", spelling);
            print_roff("", row->help);
        }
    }
    puts(".SH RECIPES");
    for (size_t i = 0; i < embedded_recipes.count; i++) {
        g_autofree char *name = recipe_name(&embedded_recipes.files[i]);
        g_autofree char *purpose = recipe_purpose(&embedded_recipes.files[i]);
        print_roff(".TP\n.B ", name);
        print_roff("", purpose);
    }
}

/* From each option to the name of its argument, as an associative array of bash. */
static void print_completion(void)
{
    puts("    local -A options=(");
    for (size_t i = 0; i < option_table_size; i++) {
        const struct option_row *row = &option_table[i];
        const char *argument = row->argument ?: "";
        if (row->help && row->letter)
            printf("        [-%c]='%s'\n", row->letter, argument);
        if (row->help && row->name)
            printf("        [--%s]='%s'\n", row->name, argument);
    }
    puts("    )");
}

/* "stdlib/strings.stp" is the topic "strings". */
static char *topic_of(const struct definition *entry)
{
    if (!entry->location.source)
        return g_strdup("built in");
    const char *name = strchr(entry->location.source->name, '/') + 1;
    return g_strndup(name, strcspn(name, "."));
}

static int compare_topics(const void *a, const void *b)
{
    g_autofree char *first = topic_of(*(struct definition *const *)a),
                    *second = topic_of(*(struct definition *const *)b);
    return strcmp(first, second);
}

static void print_library(void)
{
    g_autoptr(arena_t) arena = arena_create();
    struct compiler compiler;
    compiler_init(&compiler, &(struct options){.limits = DEFAULT_LIMITS}, &NO_TARGET, NULL);
    GPtrArray *entries = reference_entries(arena, &compiler.options);
    g_ptr_array_sort(entries, compare_topics);
    puts("# The library\n\n`stacktap --doc NAME` prints one entry. `make docs` writes this page from the comments in "
         "`stdlib/`.");
    FOR_EACH (const struct definition *, entry, entries) {
        g_autofree char *topic = topic_of(entry);
        if (!entry_index || compare_topics(&entries->pdata[entry_index - 1], &entry))
            printf("\n## %s\n\n| Name | Meaning |\n|---|---|\n", topic);
        g_autoptr(GString) meaning = g_string_new(entry->documentation);
        g_string_replace(meaning, "\n", " ", 0);
        g_string_replace(meaning, "|", "\\|", 0);
        printf("| `%s%s` | %s |\n", entry->kind == DEFINITION_ALIAS ? "probe " : "", entry->signature,
               g_strstrip(meaning->str));
    }
    compiler_deinit(&compiler);
}

int main(int argc, char **argv)
{
    const char *part = argc == 2 ? argv[1] : "";
    if (g_str_equal(part, "manual"))
        print_manual();
    else if (g_str_equal(part, "completion"))
        print_completion();
    else if (g_str_equal(part, "library"))
        print_library();
    else
        return EXIT_FAILURE;
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
