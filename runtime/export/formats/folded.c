/* Folded stacks: "outer;inner WEIGHT", or "outer;inner BEFORE AFTER". */
#include "runtime/export/formats/formats.h"

/* The format has no escapes: ';' would split the frame, and a final " 12" would be read as a weight. */
static char *folded_name(const char *name)
{
    char *safe = g_strdelimit(g_strdup(name), ";", ':');
    char *space = strrchr(safe, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return safe;
}

bool write_folded(FILE *out, const void *content, GError **error G_GNUC_UNUSED)
{
    const struct paths *paths = content;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const struct profile_function *, function, paths->functions)
        g_ptr_array_add(names, folded_name(function->name));

    for (guint i = 0; i < paths->list->len; i++) {
        const struct path *path = paths_at(paths, i);
        for (uint32_t depth = 0; depth < path->length; depth++) {
            if (depth)
                putc_unlocked(';', out);
            fputs_unlocked(names->pdata[path->functions[depth]], out);
        }
        if (paths->profiles[BEFORE])
            write_number(out, " ", path->weights[BEFORE]);
        write_number(out, " ", path->weights[AFTER]);
        putc_unlocked('\n', out);
    }
    return true;
}
