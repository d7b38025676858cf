#include "runtime/export/choice.h"

static const struct ir_global *named_array(const GPtrArray *globals, const char *name, GError **error)
{
    FOR_EACH (const struct ir_global *, global, globals) {
        if (strcmp(global->name, name) != 0)
            continue;
        if (global->key_count && (global->type == TYPE_LONG || global->type == TYPE_AGGREGATE))
            return global;
        fail(error, "cannot export '%s': it is not an array of numbers or of aggregates", name);
        return NULL;
    }
    fail(error, "cannot export '%s': the script has no such array", name);
    return NULL;
}

static const struct ir_global *only_array(const GPtrArray *globals, const struct columns *columns, GError **error)
{
    const struct ir_global *found = NULL;
    unsigned count = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned wanted = FROM_STACK; wanted <= FROM_FRAME && !found; wanted <<= 1) {
        FOR_EACH (const struct ir_global *, global, globals) {
            if (columns_stack_key(global, &columns[global->index]) == wanted) {
                g_string_append_printf(names, "%s%s", count++ ? ", " : "", global->name);
                found = global;
            }
        }
    }
    if (count == 0)
        fail(error, "nothing to export: no array of numbers has a stack as a key, as in 'samples[ubacktrace()] <<< 1'; "
                    "--export-array names any other");
    else if (count > 1)
        fail(error, "several arrays have stacks as keys; choose one with --export-array: %s", names->str);
    return count == 1 ? found : NULL;
}

bool choose_array(const GPtrArray *globals, const struct columns *columns, const char *request, struct choice *choice,
                  GError **error)
{
    g_auto(GStrv) words = g_strsplit(request ? request : "", ":", 2);
    const char *name = words[0], *weight = name ? words[1] : NULL;
    if (weight && strcmp(weight, "count") != 0 && strcmp(weight, "sum") != 0)
        return fail(error, "--export-array %s: the weight must be 'count' or 'sum'", request);
    const struct ir_global *global =
        name && *name ? named_array(globals, name, error) : only_array(globals, columns, error);
    if (!global)
        return false;

    const struct columns *read = &columns[global->index];
    bool by_count = weight ? strcmp(weight, "count") == 0 : read->count_is_read && !read->sum_is_read;
    if (by_count && global->type != TYPE_AGGREGATE)
        return fail(error, "cannot export the counts of '%s': only an aggregate (<<<) has them", global->name);
    *choice = (struct choice){global, by_count};
    return true;
}
