#include "runtime/cli/reference.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *signature, *documentation;
} built_ins[] = {
    {"print", "(value, ...)", "Prints the values, or a histogram, with nothing between them."},
    {"println", "(value, ...)", "Prints the values, and a newline."},
    {"printd", "(delimiter:string, value, ...)", "Prints the values with the delimiter between them."},
    {"printdln", "(delimiter:string, value, ...)", "Prints the values with the delimiter between them, and a newline."},
    {"printf", "(format:string, value, ...)", "Prints by a literal format, much as in C: %d, %u, %x, %p, %c, %s."},
    {"sprint", ":string(value, ...)", "What print would print."},
    {"sprintln", ":string(value, ...)", "What println would print."},
    {"sprintd", ":string(delimiter:string, value, ...)", "What printd would print."},
    {"sprintdln", ":string(delimiter:string, value, ...)", "What printdln would print."},
    {"sprintf", ":string(format:string, value, ...)", "What printf would print."},
    {"@count", ":long(aggregate)", "The number of samples that <<< has put into an aggregate."},
    {"@sum", ":long(aggregate)", "The sum of an aggregate's samples."},
    {"@min", ":long(aggregate)", "The least of an aggregate's samples. It is an error if there are none."},
    {"@max", ":long(aggregate)", "The greatest of an aggregate's samples. It is an error if there are none."},
    {"@avg", ":long(aggregate)", "The mean of an aggregate's samples. It is an error if there are none."},
    {"@variance", ":long(aggregate)", "The sample variance of an aggregate. It is an error if it is empty."},
    {"@hist_log", "(aggregate)", "A histogram by powers of two, for print."},
    {"@hist_linear", "(aggregate, low:long, high:long, step:long)", "A histogram in equal steps, for print."},
    {"@entry", "(expression)", "In a .return probe, the value that the expression had on entry."},
    {"@cast", "(address:long, type:string[, module:string])", "Takes an address as a pointer to a C type, for ->."},
    {"@var", "(name:string[, module:string])", "A variable of the traced code, such as a global."},
    {"@defined", ":long(expression)", "Whether a $variable or a member is there at this probe point."},
};

GPtrArray *reference_entries(struct arena *arena, const struct compile_options *options)
{
    GPtrArray *entries = arena_list(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(built_ins); i++) {
        struct definition entry = {
            .kind = DEFINITION_FUNCTION,
            .name = built_ins[i].name,
            .signature = arena_printf(arena, "%s%s", built_ins[i].name, built_ins[i].signature),
            .documentation = built_ins[i].documentation,
        };
        g_ptr_array_add(entries, arena_copy(arena, &entry, sizeof entry));
    }
    g_ptr_array_extend(entries, library_definitions(arena, options), NULL, NULL);
    return entries;
}

static void print_entry(const struct definition *entry)
{
    static const char *const keywords[] = {[DEFINITION_FUNCTION] = "",
                                           [DEFINITION_ALIAS] = "probe ",
                                           [DEFINITION_GLOBAL] = "global ",
                                           [DEFINITION_MACRO] = ""};
    printf("%s%s\n", keywords[entry->kind], entry->signature);
    g_auto(GStrv) lines = g_strsplit(entry->documentation, "\n", -1);
    for (char **line = lines; *line; line++)
        printf("%s%s\n", **line ? "    " : "", *line);
}

/* The library does not hold the points that the probe families provide, such as syscall.openat. */
static bool is_probe_point(struct compiler *compiler, struct arena *arena, const char *name)
{
    GPtrArray *points = compiler_find_points(compiler, arena, name);
    return points && points->len;
}

bool reference_print(struct compiler *compiler, const char *name, GError **error)
{
    g_autoptr(arena_t) arena = arena_create();
    g_autoptr(GString) alike = g_string_new(NULL);
    unsigned count = 0;
    GPtrArray *entries = reference_entries(arena, &compiler->options);
    FOR_EACH (const struct definition *, entry, entries) {
        if (fnmatch(name, entry->name, 0) == 0) {
            fputs(count++ ? "\n" : "", stdout);
            print_entry(entry);
        } else if (strstr(entry->name, name) && alike->len < 200) {
            g_string_append_printf(alike, "%s %s", alike->len ? "," : "; these contain it:", entry->name);
        }
    }
    if (!count && is_probe_point(compiler, arena, name))
        return compiler_list_points(compiler, name, true);
    return count || fail(error, "no function, alias or probe point is named '%s'%s", name, alike->str);
}
