/*
 * kernel.function, module().function and kprobe.function, by name: no debuginfo is needed, as kallsyms says where
 * functions are and BTF what they take. A few functions get fentry programs; many share a kprobe program.
 */
#include "lib/list.h"
#include "probes/convention.h"
#include "probes/kernel/fentry.h"
#include "probes/kernel/kprobe.h"
#include "probes/kernel/symbols.h"

#include <unistd.h>

#define ENDINGS(start) start, start ".call", start ".return", start ".return.maxactive(N)"

static const char *const forms[] = {
    ENDINGS("kernel.function(S)"),
    ENDINGS("module(S).function(S)"),
    ENDINGS("kprobe.function(S)"),
    ENDINGS("kprobe.module(S).function(S)"),
    NULL,
};

enum {
    TEXT_MODULE = SITE_OWN_TEXT, /* for probemod() */
    NUMBER_PARAMETERS = 1,       /* for register(), at fentry */
    MOST_SUGGESTIONS = 20000,
};

/* What a point asks for. */
struct request {
    const char *start; /* of its spelling: "" or "kprobe." */
    const char *ending;
    bool is_return;
    size_t matches; /* as kprobe_site_init takes it */
    bool has_fentry, has_kprobes;
    bool wants_every_return; /* by .maxactive: a kprobe's room for calls cannot be raised, and fexit needs none */
};

struct function_site {
    struct kprobe_site kprobe;
    const struct kernel_function *function;
    struct request request;
    struct program_kind fentry; /* if that is its hook */
    struct site *entry;         /* NULL until it is asked for */
};

struct prototype {
    const struct btf_types *btf;
    uint32_t function_id;
    const struct btf_type *type; /* NULL if nothing says for sure what the function takes */
};

static struct prototype prototype_of(const struct kernel_function *function)
{
    const char *module = function->symbol->module;
    struct prototype prototype = {.btf = module ? btf_module(module, NULL) : btf_kernel(NULL)};
    if (prototype.btf && !function->is_altered && !function->is_shared)
        prototype.function_id = btf_find(prototype.btf, BTF_KIND_FUNC, function->name);
    if (prototype.function_id && prototype.function_id >= btf_first_id(prototype.btf))
        prototype.type = btf_type_at(prototype.btf, btf_type_at(prototype.btf, prototype.function_id)->type);
    return prototype;
}

static bool is_fentry(const struct site *site)
{
    return site->hook == HOOK_FENTRY || site->hook == HOOK_FEXIT;
}

static bool try_fentry(struct probes *probes, struct function_site *site)
{
    const struct kernel_function *function = site->function;
    struct prototype prototype = prototype_of(function);
    /* The kernel finds the function by its name, and Linux 6.1 does so without regard to its module. */
    if (!prototype.type || strcmp(function->name, function->symbol->name) != 0 ||
        !kernel_symbol_owns_name(function->symbol) ||
        !fentry_accepts(probes, function->symbol->module, prototype.function_id, site->request.is_return,
                        &site->fentry))
        return false;
    site->kprobe.site.hook = site->request.is_return ? HOOK_FEXIT : HOOK_FENTRY;
    site->kprobe.site.numbers[0] = (int64_t)function->symbol->address;
    site->kprobe.site.numbers[NUMBER_PARAMETERS] = btf_vlen(prototype.type);
    site->kprobe.address = function->symbol->address;
    site->kprobe.is_optional = site->request.matches > 0;
    return true;
}

/* NULL if neither mechanism can serve it. */
static struct site *new_site(struct probes *probes, const struct kernel_function *function, struct request request)
{
    const char *module = function->symbol->module;
    const char *owner = module           ? arena_printf(probes->arena, "module(\"%s\").", module)
                        : *request.start ? ""
                                         : "kernel.";
    struct function_site *site = probes_new_site(
        probes, &kernel_function_family, sizeof *site, HOOK_KPROBE,
        arena_printf(probes->arena, "%s%sfunction(\"%s\")%s", request.start, owner, function->name, request.ending));
    site->function = function;
    site->request = request;
    site->kprobe.site.texts[SITE_FUNCTION] = function->name;
    site->kprobe.site.texts[TEXT_MODULE] = module ? module : "kernel";
    /* Scripts write kprobe.function to get at the registers. */
    bool wants_kprobe =
        (request.matches > FEW_FUNCTIONS && !request.wants_every_return) || (*request.start && !request.is_return);
    if (request.has_fentry && !(wants_kprobe && request.has_kprobes) && try_fentry(probes, site))
        return &site->kprobe.site;
    kprobe_site_init(probes, &site->kprobe, function->symbol->address, true, request.is_return, request.matches);
    return request.has_kprobes ? &site->kprobe.site : NULL;
}

static bool match_form(struct probes *probes, const struct probe_point *point, const char *form, GPtrArray *sites,
                       GError **error)
{
    bool names_module = strstr(form, "module(") != NULL;
    const char *pattern = point_argument(point, names_module)->text;
    if (strchr(pattern, '@'))
        return true;
    struct request request = {
        .start = g_str_has_prefix(form, "kprobe") ? "kprobe." : "",
        .is_return = strstr(form, ".return") != NULL,
        .wants_every_return = strstr(form, ".maxactive") != NULL,
        .has_kprobes = kprobe_check_support(NULL),
        .has_fentry = fentry_is_supported(probes),
    };
    request.ending = request.is_return ? ".return" : g_str_has_suffix(form, ".call") ? ".call" : "";
    if (!request.has_fentry && !request.has_kprobes)
        return fail(error, geteuid() ? "probing the kernel's functions needs root"
                                     : "this kernel cannot probe its own functions: it allows neither fentry nor "
                                       "kprobes; try kernel.trace or syscall.*");
    const char *modules =
        names_module ? kernel_modules_pattern(probes->arena, point_argument(point, 0)->text, error) : NULL;
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    if ((names_module && !modules) || !kernel_functions_find(probes->arena, modules, pattern, functions, error))
        return false;
    request.matches = pattern_is_wild(pattern) ? functions->len : 0;
    FOR_EACH (const struct kernel_function *, function, functions) {
        struct site *site = new_site(probes, function, request);
        if (site)
            g_ptr_array_add(sites, site);
        else if (!request.matches)
            return kprobe_check_support(error);
    }
    return true;
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    for (int form = -1; (form = point_next_fit(point, forms, form + 1)) >= 0;)
        if (!match_form(probes, point, forms[form], sites, error))
            return false;
    return true;
}

static void suggest(struct probes *probes, const struct probe_point *point, GPtrArray *spellings)
{
    int form = point_next_fit(point, forms, 0);
    if (form < 0 || !g_str_has_prefix(forms[form], "kernel"))
        return;
    g_autofree char *pattern = g_strdup_printf("%.1s*", point_argument(point, 0)->text);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    kernel_functions_find(probes->arena, NULL, pattern, functions, NULL);
    FOR_EACH (const struct kernel_function *, function, functions)
        if (function_index < MOST_SUGGESTIONS)
            g_ptr_array_add(spellings, arena_printf(probes->arena, "kernel.function(\"%s\")%s", function->name,
                                                    strrchr(forms[form], 'S') + strlen("S)")));
}

static enum call_rules rules_of(const struct site *site)
{
    return is_fentry(site) ? RULES_FENTRY : RULES_KERNEL;
}

static const struct c_type *type_in(struct probes *probes, struct prototype prototype, uint32_t id)
{
    return c_type_from_btf(probes->types, prototype.btf, id, MEMORY_KERNEL);
}

/* As they are at the function's entry. */
static struct c_variable *parameters_of(struct probes *probes, const struct site *site, struct prototype prototype,
                                        size_t *count)
{
    *count = 0;
    if (!prototype.type)
        return NULL;
    const struct btf_param *declared = btf_params(prototype.type);
    struct c_variable *parameters = ARENA_NEW(probes->arena, struct c_variable, btf_vlen(prototype.type) + 1);
    struct call call = call_start(probes->arena, rules_of(site), type_in(probes, prototype, prototype.type->type));
    for (; *count < btf_vlen(prototype.type) && declared->type; declared++) { /* "..." has no type */
        const struct c_type *type = type_in(probes, prototype, declared->type);
        parameters[(*count)++] =
            (struct c_variable){btf_text(prototype.btf, declared->name_off), type, call_next_parameter(&call, type)};
    }
    return parameters;
}

/* False if there is none here. */
static bool result_of(struct probes *probes, const struct function_site *site, struct prototype prototype,
                      struct c_variable *result)
{
    if (!site->request.is_return || (prototype.type && !btf_size_of(prototype.btf, prototype.type->type)))
        return false;
    *result = (struct c_variable){"return", c_type_integer(probes->types, 8, true),
                                  place_nowhere("has no known type here; use returnval()")};
    if (prototype.type) {
        result->type = type_in(probes, prototype, prototype.type->type);
        result->place = call_result(probes->arena, rules_of(&site->kprobe.site), result->type);
    }
    return true;
}

static const char *expand(struct probes *probes, const struct site *base, const struct target_expression *target,
                          GError **error)
{
    const struct function_site *site = (const struct function_site *)base;
    struct prototype prototype = prototype_of(site->function);
    struct c_variable result;
    bool has_result = result_of(probes, site, prototype, &result);
    if (site->request.is_return && strcmp(target->name, "$return") == 0)
        return types_expand_list(probes->types, &result, has_result, target->pretty_depth);
    if (strcmp(target->name, "return") == 0) {
        if (!has_result)
            fail(error, site->request.is_return ? "'%s' returns nothing" : "only the .return probe of '%s' has $return",
                 site->function->name);
        return has_result ? types_expand(&result, target, error) : NULL;
    }
    if (!prototype.type && target->name[0] != '$') {
        fail(error, "the kernel does not say for sure what '%s' takes, as %s; try pointer_arg(N) and its like",
             site->function->symbol->name,
             site->function->is_altered  ? "the compiler has altered it"
             : site->function->is_shared ? "several functions have that name"
                                         : "its BTF leaves it out");
        return NULL;
    }
    size_t count;
    const struct c_variable *parameters = parameters_of(probes, base, prototype, &count);
    const char *text = probes_expand_parameter(probes, parameters, count, target, error);
    /* A return probe sees values from the entry. fexit has kept the parameters, but not what they point to. */
    bool is_kept = is_fentry(base) && !target->step_count && !target->pretty_depth;
    return text && site->request.is_return && !is_kept && count ? arena_printf(probes->arena, "@entry(%s)", text)
                                                                : text;
}

/* &@var("NAME", "kallsyms") is a symbol's address, which the library needs where there is no debuginfo. */
static const char *expand_global(struct probes *probes, const struct site *site G_GNUC_UNUSED,
                                 const struct target_expression *target, GError **error)
{
    if (g_strcmp0(target->module, "kallsyms") != 0 || !target->address_of || target->step_count)
        return NULL;
    const struct kernel_symbol *symbol = kallsyms_require(target->name, error);
    return symbol ? arena_printf(probes->arena, "%#" G_GINT64_MODIFIER "x", symbol->address) : NULL;
}

static const char *module_of(const struct site *site)
{
    return ((const struct function_site *)site)->function->symbol->module;
}

static const struct site *entry_of(struct probes *probes, const struct site *base)
{
    struct function_site *site = (struct function_site *)base;
    if (site->request.is_return && !site->entry) {
        /* The same mechanism, so that both read a parameter with the same text. */
        struct request request = {.start = "",
                                  .ending = "",
                                  .matches = site->request.matches,
                                  .has_fentry = is_fentry(base),
                                  .has_kprobes = !is_fentry(base)};
        site->entry = new_site(probes, site->function, request);
    }
    return site->entry;
}

static void list_variables(struct probes *probes, const struct site *base, GPtrArray *variables)
{
    const struct function_site *site = (const struct function_site *)base;
    struct prototype prototype = prototype_of(site->function);
    struct c_variable result;
    if (prototype.type && result_of(probes, site, prototype, &result))
        probes_list_parameters(probes, &result, 1, variables);
    size_t count;
    const struct c_variable *parameters = parameters_of(probes, base, prototype, &count);
    probes_list_parameters(probes, parameters, count, variables);
}

static const char *mechanism(const struct site *site)
{
    return site->hook == HOOK_FENTRY ? "fentry" : site->hook == HOOK_FEXIT ? "fexit" : kprobe_mechanism(site);
}

static struct program_kind program_kind(const struct site *site)
{
    return is_fentry(site) ? ((const struct function_site *)site)->fentry : kprobe_program_kind(site);
}

static bool attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error)
{
    const struct kprobe_site *site = sites->pdata[0];
    if (!is_fentry(&site->site))
        return kprobe_attach(probes, sites, program, target, error);
    return fentry_attach(probes, program) || kprobe_report_failure(probes, site, error);
}

const struct probe_family kernel_function_family = {
    .name = "kernel function",
    .forms = forms,
    .match = match,
    .suggest = suggest,
    .expand = expand,
    .expand_global = expand_global,
    .module = module_of,
    .entry_of = entry_of,
    .list_variables = list_variables,
    .mechanism = mechanism,
    .program_kind = program_kind,
    .attach = attach,
};
