/* The family of probes on programs' instructions: takes a point apart, and passes on each question about a site. */
#include "probes/process/attach.h"
#include "probes/process/code.h"
#include "probes/process/marks.h"
#include "probes/process/returns.h"
#include "probes/source/variables.h"

#include "lib/list.h"

enum {
    MARK = -1,
    MAX_SUGGESTIONS = 20000,
};

#define ENDINGS(ENDING, start)                                          \
    ENDING(start, ".function(S)", CODE_FUNCTION)                        \
    ENDING(start, ".function(N)", CODE_FUNCTION)                        \
    ENDING(start, ".function(S).call", CODE_CALL)                       \
    ENDING(start, ".function(S).inline", CODE_INLINE)                   \
    ENDING(start, ".function(S).exported", CODE_EXPORTED)               \
    ENDING(start, ".function(S).exported.return", CODE_EXPORTED_RETURN) \
    ENDING(start, ".function(S).return", CODE_RETURN)                   \
    ENDING(start, ".function(N).return", CODE_RETURN)                   \
    ENDING(start, ".function(S).return.maxactive(N)", CODE_RETURN)      \
    ENDING(start, ".function(S).label(S)", CODE_LABEL)                  \
    ENDING(start, ".statement(S)", CODE_STATEMENT)                      \
    ENDING(start, ".statement(N)", CODE_STATEMENT)                      \
    ENDING(start, ".statement(S).nearest", CODE_NEAREST)                \
    ENDING(start, ".plt", CODE_PLT)                                     \
    ENDING(start, ".plt(S)", CODE_PLT)                                  \
    ENDING(start, ".plt.return", CODE_PLT_RETURN)                       \
    ENDING(start, ".plt(S).return", CODE_PLT_RETURN)                    \
    ENDING(start, ".mark(S)", MARK)                                     \
    ENDING(start, ".provider(S).mark(S)", MARK)
#define FORM(start, ending, kind) start ending,
#define KIND(start, ending, kind) kind,
#define FORMS(process) ENDINGS(FORM, process) ENDINGS(FORM, process ".library(S)")

static const char *const forms[] = {FORMS("process(S)") FORMS("process") FORMS("process(N)") NULL};
static const int kinds[] = {ENDINGS(KIND, "")};

/* Sets `next_argument` to the index of the first argument after the subject. */
static bool find_subjects(struct probes *probes, const struct probe_point *point, const char *form, GPtrArray *subjects,
                          size_t *next_argument, GError **error)
{
    *next_argument = 0;
    const struct point_part *program =
        g_str_has_prefix(form, "process(") ? point_argument(point, (*next_argument)++) : NULL;
    if (!strstr(form, ".library"))
        return subjects_of_process(probes, program, subjects, error);

    const char *library = point_argument(point, (*next_argument)++)->text;
    if (!program && !probes->options.program && strchr(library, '/'))
        return subjects_of_process(probes, point_argument(point, 0), subjects, error);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    if (!subjects_of_process(probes, program, processes, error))
        return false;
    FOR_EACH (const struct subject *, process, processes)
        if (!subjects_of_library(process, !program, library, subjects, processes->len == 1 ? error : NULL) &&
            processes->len == 1)
            return false;
    return true;
}

static bool match_form(struct probes *probes, const struct probe_point *point, int index, GPtrArray *sites,
                       GError **error)
{
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    size_t next;
    if (!find_subjects(probes, point, forms[index], subjects, &next, error))
        return false;
    const struct point_part *first = point_argument(point, next), *second = point_argument(point, next + 1);
    int kind = kinds[index % G_N_ELEMENTS(kinds)];
    bool is_alone = subjects->len == 1; /* among several files, those that will not do are passed over */
    FOR_EACH (const struct subject *, subject, subjects) {
        if (kind == MARK)
            marks_match(subject, second ? first->text : NULL, (second ? second : first)->text, sites);
        else if (!code_match(subject, kind, first, second, sites, is_alone ? error : NULL) && is_alone)
            return false;
    }
    return true;
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error)
{
    if (!point_may_start(point, "process"))
        return true;
    bool is_wild = point_is_wild(point);
    for (int index = 0; (index = point_next_fit(point, forms, index)) >= 0; index++)
        if (!match_form(probes, point, index, sites, is_wild ? NULL : error) && !is_wild)
            return false;
    return true;
}

/* The same point, with each name that the file has in place of the one that was written. */
static void suggest(struct probes *probes, const struct probe_point *point, GPtrArray *spellings)
{
    int index = point_next_fit(point, forms, 0);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new(), sites = g_ptr_array_new();
    size_t next;
    if (index < 0 || !find_subjects(probes, point, forms[index], subjects, &next, NULL) || !subjects->len)
        return;
    int kind = kinds[index % G_N_ELEMENTS(kinds)];
    const struct point_part *name = point_argument(point, next + (strstr(forms[index], ".provider") != NULL));
    if (!name || name->argument != PART_TEXT || strchr(name->text, '@'))
        return;
    if (kind == MARK)
        marks_match(subjects->pdata[0], NULL, "*", sites);
    else
        code_match(subjects->pdata[0], kind >= CODE_PLT ? CODE_PLT : CODE_CALL,
                   &(struct point_part){.argument = PART_TEXT, .text = "*"}, NULL, sites, NULL);

    struct point_part *parts = arena_copy(probes->arena, point->parts, point->count * sizeof *parts);
    for (guint i = 0; i < MIN(sites->len, MAX_SUGGESTIONS); i++) {
        parts[name - point->parts].text = ((const struct site *)sites->pdata[i])->texts[SITE_OWN_TEXT];
        if (!g_str_equal(parts[name - point->parts].text, name->text))
            g_ptr_array_add(spellings, (char *)point_spell(probes->arena, &(struct probe_point){parts, point->count},
                                                           forms[index]));
    }
}

static const char *expand(struct probes *probes, const struct site *base, const struct target_expression *target,
                          GError **error)
{
    const struct user_site *site = (const struct user_site *)base;
    if (g_str_equal(target->name, "$name"))
        return arena_printf(probes->arena, "__site_text(%d)", SITE_OWN_TEXT);
    if (site->mark)
        return mark_expand(probes, site, target, error);
    struct source_context context = user_site_context(probes, site->entry ? site->entry : site);
    if (!site->entry)
        return source_expand(probes, &context, target, error);
    struct c_variable result = returns_result(site);
    return source_expand_at_return(probes, &context, &result, target, error);
}

static const char *expand_global(struct probes *probes, const struct site *base, const struct target_expression *target,
                                 GError **error)
{
    const struct user_site *site = base && base->family == &process_family ? (const struct user_site *)base : NULL;
    const char *path = target->module && *target->module ? target->module : NULL;
    if (!path && base && base->family == &process_event_family)
        path = base->family->module(base);
    if (path ? !strchr(path, '/') : !site)
        return NULL;
    struct binary *binary = path ? binary_open(probes->types, path, error) : site->binary;
    if (!binary)
        return NULL;
    struct source_context context = site && site->binary == binary
                                        ? user_site_context(probes, site)
                                        : (struct source_context){binary, NULL, bias_from_anywhere(binary)};
    g_autoptr(GError) failure = NULL;
    const char *text = source_expand_global(&context, target, &failure);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (!text)
        fail(error, "'%s' has no variable '%s'", binary->path, target->name);
    return text;
}

static const char *module(const struct site *site)
{
    return ((const struct user_site *)site)->binary->reachable_path;
}

static const struct site *entry_of(struct probes *probes G_GNUC_UNUSED, const struct site *site)
{
    return (const struct site *)((const struct user_site *)site)->entry;
}

static void list_variables(struct probes *probes, const struct site *base, GPtrArray *variables)
{
    const struct user_site *site = (const struct user_site *)base;
    struct source_context context = user_site_context(probes, site->entry ? site->entry : site);
    struct c_variable result = site->entry ? returns_result(site) : (struct c_variable){0};
    if (site->mark)
        mark_list_variables(probes, site, variables);
    else
        source_list_variables(probes, &context, site->entry ? &result : NULL, variables);
}

const struct probe_family process_family = {
    .name = "process",
    .forms = forms,
    .match = match,
    .suggest = suggest,
    .expand = expand,
    .expand_global = expand_global,
    .module = module,
    .entry_of = entry_of,
    .list_variables = list_variables,
    .mechanism = uprobe_mechanism,
    .program_kind = uprobe_program_kind,
    .attach = uprobe_attach,
};
