/* Passes each question to the family that can answer it. */
#include "lib/harmless.h"
#include "lib/list.h"
#include "probes/family.h"

static const struct probe_family *const families[] = {
#define FAMILY(name) &name##_family,
#include "probes/families.def"
#undef FAMILY
};

static struct probes *probes_of(struct resolver *resolver)
{
    return (struct probes *)resolver;
}

/* Names from a program's symbols go into listings, messages and the script's constants. */
static const char *made_harmless(struct probes *probes, const char *text)
{
    return !text || is_harmless(text) ? text : arena_own(probes->arena, harmless_copy(text), g_free);
}

static bool match(struct resolver *resolver, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    guint first = sites->len;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (!families[i]->match(probes_of(resolver), point, sites, error))
            return false;
    for (guint i = first; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        for (size_t j = 0; j < SITE_TEXTS; j++)
            site->texts[j] = made_harmless(probes_of(resolver), site->texts[j]);
    }
    return true;
}

static void suggest(struct resolver *resolver, const struct probe_point *point, GPtrArray *spellings)
{
    /* If it has a known form, its names are at fault, and would be in any other. */
    bool has_form = false;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        has_form |= families[i]->forms && point_next_fit(point, families[i]->forms, 0) >= 0;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (const char *const *form = families[i]->forms; !has_form && form && *form; form++)
            g_ptr_array_add(spellings, (char *)point_spell(probes_of(resolver)->arena, point, *form));
        if (families[i]->suggest)
            families[i]->suggest(probes_of(resolver), point, spellings);
    }
}

static const char *expand_global(struct probes *probes, const struct site *site, const struct target_expression *target,
                                 GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(families) && !failure; i++) {
        const char *text =
            families[i]->expand_global ? families[i]->expand_global(probes, site, target, &failure) : NULL;
        if (text)
            return text;
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        fail(error, "cannot find the variable '%s'", target->name);
    return NULL;
}

static const char *expand(struct resolver *resolver, const struct site *site, const struct target_expression *target,
                          GError **error)
{
    struct probes *probes = probes_of(resolver);
    if (target->kind == TARGET_VAR)
        return expand_global(probes, site, target, error);
    if (target->kind != TARGET_VARIABLE)
        return types_expand_cast(probes->types, target,
                                 site && site->family->module ? site->family->module(site) : NULL, error);
    if (site && site->family->expand)
        return site->family->expand(probes, site, target, error);
    if (site)
        fail(error, "there is no '$%s' at %s, which has no context variables", target->name, site->texts[SITE_POINT]);
    else
        fail(error, "'$%s' belongs to a probe, so a function cannot use it; pass it as an argument", target->name);
    return NULL;
}

static const char *define(struct resolver *resolver, const struct site *site, const char *variable)
{
    return site->family->define ? site->family->define(probes_of(resolver), site, variable) : NULL;
}

static const struct site *entry_of(struct resolver *resolver, const struct site *site)
{
    return site->family->entry_of ? site->family->entry_of(probes_of(resolver), site) : NULL;
}

struct probes *probes_create(const struct probes_options *options)
{
    struct probes *probes = g_new0(struct probes, 1);
    probes->resolver = (struct resolver){match, suggest, expand, define, entry_of};
    probes->options = *options;
    probes->arena = arena_create();
    probes->types = types_create(probes->arena, &probes->options);
    probes->states = g_hash_table_new(NULL, NULL);
    probes->held = g_array_new(FALSE, FALSE, sizeof(int));
    probes->function_links = g_array_new(FALSE, FALSE, sizeof(int));
    probes->refused = g_hash_table_new(NULL, NULL);
    probes->modules = g_hash_table_new(g_str_hash, g_str_equal);
    return probes;
}

void probes_destroy(struct probes *probes)
{
    if (!probes)
        return;
    probes_detach_all(probes);
    arena_destroy(probes->arena);
    g_hash_table_unref(probes->states);
    g_array_unref(probes->held);
    g_array_unref(probes->function_links);
    g_hash_table_unref(probes->refused);
    g_hash_table_unref(probes->modules);
    g_free(probes);
}

struct resolver *probes_resolver(struct probes *probes)
{
    return &probes->resolver;
}

void probes_list_variables(struct probes *probes, const struct site *site, GPtrArray *variables)
{
    if (site->family->list_variables)
        site->family->list_variables(probes, site, variables);
    FOR_EACH (const char *, variable, variables)
        variables->pdata[variable_index] = (char *)made_harmless(probes, variable);
}

const char *probes_mechanism(struct probes *probes G_GNUC_UNUSED, const struct site *site)
{
    return site->family->mechanism ? site->family->mechanism(site) : site->family->name;
}

struct program_kind probes_program_kind(struct probes *probes G_GNUC_UNUSED, const struct site *site)
{
    return site->family->program_kind(site);
}

void *probes_state(struct probes *probes, const void *key, size_t size)
{
    void *state = g_hash_table_lookup(probes->states, key);
    if (!state) {
        state = arena_alloc(probes->arena, size);
        g_hash_table_insert(probes->states, (void *)key, state);
    }
    return state;
}

void *probes_new_site(struct probes *probes, const struct probe_family *family, size_t size, enum hook hook,
                      const char *point)
{
    struct site *site = arena_alloc(probes->arena, size);
    site->family = family;
    site->hook = hook;
    site->texts[SITE_POINT] = point;
    return site;
}

const char *probes_expand_parameter(struct probes *probes, const struct c_variable *parameters, size_t count,
                                    const struct target_expression *target, GError **error)
{
    if (strcmp(target->name, "$parms") == 0 || strcmp(target->name, "$vars") == 0)
        return types_expand_list(probes->types, parameters, count, target->pretty_depth);
    if (strcmp(target->name, "$locals") == 0)
        return "\"\"";
    g_autoptr(GString) others = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(parameters[i].name, target->name) == 0)
            return types_expand(&parameters[i], target, error);
        g_string_append_printf(others, "%s$%s", i ? ", " : "; there is ", parameters[i].name);
    }
    fail(error, "there is no '$%s' here%s", target->name, others->str);
    return NULL;
}

void probes_list_parameters(struct probes *probes, const struct c_variable *parameters, size_t count,
                            GPtrArray *variables)
{
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(variables,
                        arena_printf(probes->arena, "$%s:%s", parameters[i].name, c_type_name(parameters[i].type)));
}
