/*
 * kernel.trace, on raw tracepoints. BTF has a typedef btf_trace_NAME for each, which gives its arguments' types, and
 * functions made from the same declaration, which give their names. So tracefs is needed only to know its system.
 */
#include "probes/tracepoint.h"

#include "lib/btf.h"
#include "probes/kernel/symbols.h"
#include "probes/tracefs.h"

#include <bpf/bpf.h>
#include <errno.h>

#define TYPEDEF_PREFIX "btf_trace_"

struct tracepoint_site {
    struct site site;
    const char *name, *module;
    const struct btf_types *btf;
    uint32_t typedef_id;
    struct c_variable *arguments; /* NULL until they are asked for */
    size_t argument_count;
};

static const char *const forms[] = {"kernel.trace(S)", "module(S).trace(S)", NULL};

struct search {
    struct probes *probes;
    const char *system, *name; /* patterns; `system` may be NULL */
    GHashTable *systems;
    GPtrArray *sites;
};

static void consider(const struct search *search, const struct btf_types *btf, const char *module, uint32_t id)
{
    const char *name = btf_name_of(btf, id);
    if (!g_str_has_prefix(name, TYPEDEF_PREFIX))
        return;
    name += strlen(TYPEDEF_PREFIX);
    const char *system = search->systems ? g_hash_table_lookup(search->systems, name) : NULL;
    if (!pattern_matches(search->name, name) ||
        (search->systems && !(system && pattern_matches(search->system, system))))
        return;
    struct arena *arena = search->probes->arena;
    struct tracepoint_site *site =
        probes_new_site(search->probes, &tracepoint_family, sizeof *site, HOOK_TRACEPOINT,
                        arena_printf(arena, "kernel.trace(\"%s%s%s\")", system ? system : "", system ? ":" : "", name));
    site->name = name;
    site->module = module ? arena_strdup(arena, module) : NULL;
    site->btf = btf;
    site->typedef_id = id;
    g_ptr_array_add(search->sites, site);
}

static void search_in(const struct search *search, const struct btf_types *btf, const char *module)
{
    if (!pattern_is_wild(search->name)) {
        g_autofree char *name = g_strconcat(TYPEDEF_PREFIX, search->name, NULL);
        uint32_t id = btf_find(btf, BTF_KIND_TYPEDEF, name);
        if (id >= btf_first_id(btf))
            consider(search, btf, module, id);
        return;
    }
    for (uint32_t id = btf_first_id(btf); id < btf_end_id(btf); id++)
        if (btf_is_typedef(btf_type_at(btf, id)))
            consider(search, btf, module, id);
}

static void search_modules(const struct search *search, const char *pattern)
{
    g_auto(GStrv) modules = btf_module_names();
    for (char **module = modules; *module; module++) {
        const struct btf_types *btf = pattern_matches(pattern, *module) ? btf_module(*module, NULL) : NULL;
        if (btf)
            search_in(search, btf, *module);
    }
}

/* Takes "NAME" or "SYSTEM:NAME". Names are unique, so without tracefs a whole name needs no system. */
static bool set_patterns(struct search *search, const char *text, GError **error)
{
    const char *colon = strchr(text, ':');
    search->name = colon ? colon + 1 : text;
    if (!colon)
        return true;
    if (g_str_has_prefix(text, "syscalls:"))
        return fail(error, "each system call has a probe of its own: write syscall.NAME, or syscall.NAME.return");
    search->system = arena_strndup(search->probes->arena, text, (size_t)(colon - text));
    search->systems = tracefs_systems(search->probes);
    if (!search->systems && pattern_is_wild(search->name) && strcmp(search->system, "*") != 0)
        return fail(error,
                    "cannot tell which tracepoints belong to '%s' without tracefs, which needs root and a kernel "
                    "that is not locked down; leave out the system",
                    search->system);
    return true;
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    int form = point_next_fit(point, forms, 0);
    if (form < 0)
        return true;
    struct search search = {.probes = probes, .sites = sites};
    const struct btf_types *kernel = btf_kernel(error);
    if (!kernel || !set_patterns(&search, point_argument(point, (size_t)form)->text, error))
        return false;
    bool names_module = form == 1;
    const char *modules =
        names_module ? kernel_modules_pattern(probes->arena, point_argument(point, 0)->text, error) : "*";
    if (!modules)
        return false;
    guint before = sites->len;
    if (!names_module)
        search_in(&search, kernel, NULL);
    if (sites->len == before || pattern_is_wild(search.name))
        search_modules(&search, modules);
    return true;
}

static void suggest(struct probes *probes, const struct probe_point *point, GPtrArray *spellings)
{
    const struct btf_types *kernel = point_fits(point, forms[0]) ? btf_kernel(NULL) : NULL;
    if (!kernel)
        return;
    struct search search = {.probes = probes, .name = "*", .sites = arena_list(probes->arena)};
    if (strchr(point_argument(point, 0)->text, ':'))
        set_patterns(&search, "*:*", NULL);
    search_in(&search, kernel, NULL);
    for (guint i = 0; i < search.sites->len; i++)
        g_ptr_array_add(spellings, (char *)((struct site *)search.sites->pdata[i])->texts[SITE_POINT]);
}

/* A prototype like the typedef's, but with names if the kernel has one. Its first parameter is the kernel's own. */
static const struct btf_type *named_prototype(const struct tracepoint_site *site)
{
    static const char *const prefixes[] = {"__probestub_", "__traceiter_", "__bpf_trace_"};
    const struct btf_types *btf = site->btf;
    const struct btf_type *plain = btf_type_at(btf, btf_type_at(btf, btf_strip(btf, site->typedef_id))->type);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autofree char *name = g_strconcat(prefixes[i], site->name, NULL);
        const struct btf_type *named = btf_type_at(btf, btf_type_at(btf, btf_find(btf, BTF_KIND_FUNC, name))->type);
        if (btf_is_func_proto(named) && btf_vlen(named) == btf_vlen(plain) && btf_params(named)->name_off)
            return named;
    }
    return plain;
}

static const struct tracepoint_site *with_arguments(struct probes *probes, const struct site *base)
{
    struct tracepoint_site *site = (struct tracepoint_site *)base;
    if (site->arguments)
        return site;
    const struct btf_type *prototype = named_prototype(site);
    site->arguments = ARENA_NEW(probes->arena, struct c_variable, btf_vlen(prototype) + 1);
    for (unsigned i = 1; i < btf_vlen(prototype); i++) {
        const struct btf_param *parameter = &btf_params(prototype)[i];
        site->arguments[site->argument_count++] = (struct c_variable){
            parameter->name_off ? btf_text(site->btf, parameter->name_off) : arena_printf(probes->arena, "arg%u", i),
            c_type_from_btf(probes->types, site->btf, parameter->type, MEMORY_KERNEL),
            {.kind = PLACE_VALUE, .text = arena_printf(probes->arena, "__context_word(%u)", i - 1)},
        };
    }
    return site;
}

static const char *expand(struct probes *probes, const struct site *base, const struct target_expression *target,
                          GError **error)
{
    const struct tracepoint_site *site = with_arguments(probes, base);
    if (strcmp(target->name, "$name") == 0)
        return arena_printf(probes->arena, "\"%s\"", site->name);
    if (strcmp(target->name, "$system") == 0) {
        GHashTable *systems = tracefs_systems(probes);
        const char *system = systems ? g_hash_table_lookup(systems, site->name) : NULL;
        return arena_printf(probes->arena, "\"%s\"", system ? system : "");
    }
    for (size_t i = 0; i < site->argument_count; i++) {
        g_autofree char *numbered = g_strdup_printf("arg%zu", i + 1);
        if (strcmp(target->name, numbered) == 0)
            return types_expand(&site->arguments[i], target, error);
    }
    return probes_expand_parameter(probes, site->arguments, site->argument_count, target, error);
}

static const char *module_of(const struct site *site)
{
    return ((const struct tracepoint_site *)site)->module;
}

static void list_variables(struct probes *probes, const struct site *base, GPtrArray *variables)
{
    const struct tracepoint_site *site = with_arguments(probes, base);
    probes_list_parameters(probes, site->arguments, site->argument_count, variables);
}

struct program_kind tracepoint_program_kind(const struct site *site G_GNUC_UNUSED)
{
    return (struct program_kind){.type = BPF_PROG_TYPE_RAW_TRACEPOINT};
}

bool tracepoint_attach(struct probes *probes, const char *name, int program, GError **error)
{
    int link = bpf_raw_tracepoint_open(name, program);
    if (link < 0 && errno == ENOENT)
        return fail(error, "this kernel was built without the tracepoint '%s', or without CONFIG_BPF_EVENTS", name);
    if (link < 0)
        return fail_errno(error, "cannot attach to the tracepoint '%s'", name);
    probes_hold(probes, link);
    return true;
}

static bool attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target G_GNUC_UNUSED,
                   GError **error)
{
    return tracepoint_attach(probes, ((const struct tracepoint_site *)sites->pdata[0])->name, program, error);
}

const struct probe_family tracepoint_family = {
    .name = "raw tracepoint",
    .forms = forms,
    .match = match,
    .suggest = suggest,
    .expand = expand,
    .module = module_of,
    .list_variables = list_variables,
    .program_kind = tracepoint_program_kind,
    .attach = attach,
};
