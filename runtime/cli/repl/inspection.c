#include "runtime/cli/repl/inspection.h"

enum {
    MOST_SHOWN = 20, /* of an array's elements */
};

bool inspection_is_needed(const struct stored_global *stored)
{
    return stored->shape.key_count || stored->shape.type == TYPE_AGGREGATE || stored_column_has_stacks(stored, 0);
}

static void append_element_printer(GString *out, const struct stored_global *stored, const char *keys)
{
    const struct ir_global *global = &stored->shape;
    g_autofree char *element = g_strdup_printf("%s%s", global->name, keys);
    g_string_append_printf(out, "print(\"%s\");", global->name);
    for (unsigned i = 0; i < global->key_count; i++) {
        g_string_append_printf(out, "print(\"%s\");", i ? ", " : "[");
        if (stored_column_has_stacks(stored, i))
            g_string_append(out, "print(\"stack\");");
        else if (global->key_types[i] == TYPE_STRING)
            g_string_append_printf(out, "printf(\"\\\"%%s\\\"\", key%u_);", i);
        else
            g_string_append_printf(out, "print(key%u_);", i);
    }
    g_string_append(out, global->key_count ? "print(\"]\");" : "");
    if (global->type == TYPE_AGGREGATE)
        g_string_append_printf(out,
                               "printf(\" @count=%%d @min=%%d @max=%%d @sum=%%d @avg=%%d\\n\", @count(%s), "
                               "@min(%s), @max(%s), @sum(%s), @avg(%s));",
                               element, element, element, element, element);
    else if (stored_column_has_stacks(stored, global->key_count))
        g_string_append_printf(out, "println(\" = stack\"); print_ustack(%s);", element);
    else
        g_string_append_printf(out, "println(\" = \", %s);", element);
    for (unsigned i = 0; i < global->key_count; i++)
        if (stored_column_has_stacks(stored, i))
            g_string_append_printf(out, "print_ustack(key%u_);", i);
}

char *inspection_write(const struct stored_global *stored)
{
    const struct ir_global *global = &stored->shape;
    unsigned count = stored->cells->len / (global->key_count + 1);
    if (!count)
        return g_strdup_printf("println(\"%s is empty\")", global->name);

    g_autoptr(GString) keys = g_string_new(NULL);
    for (unsigned i = 0; i < global->key_count; i++)
        g_string_append_printf(keys, "%ckey%u_%s", i ? ',' : '[', i, i + 1 == global->key_count ? "]" : "");
    GString *out = g_string_new(NULL);
    if (global->key_count)
        g_string_append_printf(out, "foreach (%s in %s- limit %d)", keys->str, global->name, MOST_SHOWN);
    g_string_append_c(out, '{');
    append_element_printer(out, stored, keys->str);
    g_string_append_c(out, '}');
    if (count > MOST_SHOWN)
        g_string_append_printf(out, "println(\"... and %u more; foreach shows them all\")", count - MOST_SHOWN);
    return g_string_free(out, FALSE);
}
