/* Kernel probes that need its debuginfo: by source file, on inlined functions, on statements and on labels. */
#include "lib/kallsyms.h"
#include "lib/list.h"
#include "probes/kernel/kprobe.h"
#include "probes/source/convention.h"
#include "probes/source/variables.h"

#include <inttypes.h>

enum {
    FUNCTION,
    CALL,
    RETURN,
    RETURN_MAXACTIVE,
    INLINE,
    LABEL,
    STATEMENT,
    NEAREST,
    ADDRESS,
    IN_MODULE,
};

static const char *const forms[] = {
    [FUNCTION] = "kernel.function(S)",
    [CALL] = "kernel.function(S).call",
    [RETURN] = "kernel.function(S).return",
    [RETURN_MAXACTIVE] = "kernel.function(S).return.maxactive(N)",
    [INLINE] = "kernel.function(S).inline",
    [LABEL] = "kernel.function(S).label(S)",
    [STATEMENT] = "kernel.statement(S)",
    [NEAREST] = "kernel.statement(S).nearest",
    [ADDRESS] = "kernel.statement(N)",
    [IN_MODULE] = "module(S).function(S)",
    "module(S).function(S).call",
    "module(S).function(S).return",
    "module(S).function(S).inline",
    "module(S).statement(S)",
    NULL,
};

struct kernel_site {
    struct kprobe_site kprobe;
    struct source_context context;
    const struct kernel_site *entry; /* of a return site */
};

/* Without privilege the kernel hides where it is; its points can be listed all the same. */
static uint64_t bias_of(struct binary *kernel)
{
    const struct kernel_symbol *now = kallsyms_find("_stext");
    const struct elf_section *text = elf_file_section(kernel->file, ".text");
    return now && text ? now->address - text->header.sh_addr : 0;
}

/* Code for start-up is gone by now. */
static bool is_resident(const struct source_point *point)
{
    const struct elf_section *text = elf_file_section(point->binary->file, ".text");
    return text && point->address - text->header.sh_addr < text->header.sh_size;
}

static bool find_points(struct binary *kernel, const struct probe_point *point, int form, GPtrArray *points,
                        GError **error)
{
    const struct point_part *name = point_argument(point, 0);
    if (form == ADDRESS) {
        struct source_point *found = source_point_at(kernel, name->number);
        if (found)
            g_ptr_array_add(points, found);
        return true;
    }
    if (form == LABEL)
        return source_find_labels(kernel, name->text, point_argument(point, 1)->text, points, error);
    if (form == STATEMENT || form == NEAREST)
        return source_find_statements(kernel, name->text, form == NEAREST, points, error);
    return source_find_functions(kernel, name->text,
                                 form == FUNCTION ? SELECT_BOTH
                                 : form == INLINE ? SELECT_INLINED
                                                  : SELECT_CALLED,
                                 points, error);
}

static const char *spell(struct arena *arena, int form, const struct source_point *point)
{
    const char *place = source_point_spell(point);
    if (form == LABEL)
        return arena_printf(arena, "kernel.function(\"%s\").label(\"%s\")", place, point->label);
    if (form >= STATEMENT)
        return arena_printf(arena, "kernel.statement(\"%s\")", place);
    return arena_printf(arena, "kernel.function(\"%s\")%s", place, forms[form] + strlen(forms[FUNCTION]));
}

static struct kernel_site *new_site(struct probes *probes, int form, const struct source_context *context,
                                    uint64_t bias, size_t matches)
{
    const struct source_point *point = context->point;
    struct kernel_site *site =
        probes_new_site(probes, &kernel_source_family, sizeof *site, HOOK_KPROBE, spell(probes->arena, form, point));
    site->kprobe.site.texts[SITE_FUNCTION] = point->name;
    site->kprobe.site.texts[SITE_OWN_TEXT] = "kernel"; /* for probemod() */
    site->context = *context;
    kprobe_site_init(probes, &site->kprobe, point->address + bias, point->is_entry, form == RETURN, matches);
    if (form == RETURN)
        site->entry = new_site(probes, CALL, context, bias, matches);
    return site;
}

/* A plain name is left to the family that needs no debuginfo, unless that found nothing. */
static bool is_needed(const struct probe_point *point, int form, const GPtrArray *sites)
{
    const struct point_part *name = point_argument(point, form >= IN_MODULE);
    if (name->argument == PART_TEXT && strchr(name->text, '@'))
        return true;
    if (point_is_wild(point))
        return false;
    return form >= IN_MODULE ? form > IN_MODULE + RETURN : form >= INLINE || (form == FUNCTION && !sites->len);
}

static bool match_form(struct probes *probes, const struct probe_point *point, int form, GPtrArray *sites,
                       GError **error)
{
    if (form >= IN_MODULE)
        return fail(error, "stacktap does not read the debuginfo of kernel modules; name their functions without '@'");
    const struct point_part *name = point_argument(point, 0);
    bool is_last_resort = form == FUNCTION && !strchr(name->text, '@');
    struct binary *kernel = binary_of_kernel(probes->types, is_last_resort ? NULL : error);
    if (!kernel)
        return is_last_resort;
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    if (!kprobe_check_support(error) || !find_points(kernel, point, form, points, error))
        return false;

    uint64_t bias = bias_of(kernel);
    struct source_context context = {kernel, NULL, arena_printf(probes->arena, "%#" PRIx64, bias)};
    size_t matches = points->len > 1 ? points->len : 0;
    FOR_EACH (const struct source_point *, each, points) {
        context.point = each;
        if (is_resident(each))
            g_ptr_array_add(sites, new_site(probes, form == RETURN_MAXACTIVE ? RETURN : form, &context, bias, matches));
    }
    return true;
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    for (int form = 0; (form = point_next_fit(point, forms, form)) >= 0; form++)
        if (is_needed(point, form, sites) && !match_form(probes, point, form, sites, error))
            return false;
    return true;
}

static const char *expand(struct probes *probes, const struct site *base, const struct target_expression *target,
                          GError **error)
{
    const struct kernel_site *site = (const struct kernel_site *)base;
    if (!site->entry)
        return source_expand(probes, &site->context, target, error);
    struct c_variable result = convention_result(site->context.point);
    return source_expand_at_return(probes, &site->context, &result, target, error);
}

static const char *expand_global(struct probes *probes, const struct site *base, const struct target_expression *target,
                                 GError **error)
{
    if (target->module && *target->module && !g_str_equal(target->module, "kernel"))
        return NULL;
    struct binary *kernel = binary_of_kernel(probes->types, error);
    if (!kernel)
        return NULL;
    const struct kernel_site *site =
        base && base->family == &kernel_source_family ? (const struct kernel_site *)base : NULL;
    struct source_context context = {kernel, site && !site->entry ? site->context.point : NULL,
                                     arena_printf(probes->arena, "%#" PRIx64, bias_of(kernel))};
    return source_expand_global(&context, target, error);
}

static const struct site *entry_of(struct probes *probes G_GNUC_UNUSED, const struct site *site)
{
    return (const struct site *)((const struct kernel_site *)site)->entry;
}

static void list_variables(struct probes *probes, const struct site *base, GPtrArray *variables)
{
    const struct kernel_site *site = (const struct kernel_site *)base;
    struct c_variable result = convention_result(site->context.point);
    source_list_variables(probes, &site->context, site->entry ? &result : NULL, variables);
}

const struct probe_family kernel_source_family = {
    .name = "kernel source",
    .forms = forms,
    .match = match,
    .expand = expand,
    .expand_global = expand_global,
    .entry_of = entry_of,
    .list_variables = list_variables,
    .mechanism = kprobe_mechanism,
    .program_kind = kprobe_program_kind,
    .attach = kprobe_attach,
};
