/*
 * syscall.NAME, syscall_any and their returns. All are sites of the raw tracepoints sys_enter and sys_exit, picked by
 * the call's number, so any number of them costs one program and one attachment. stdlib/syscalls.stp has the rest.
 */
#include "lib/list.h"
#include "probes/syscalls/parameters.h"
#include "probes/tracepoint.h"

enum {
    NEVER_MADE = -1, /* a call that only 32-bit programs have */
    ANY_CALL = -2,
    TEXT_NAME = SITE_OWN_TEXT,
    NUMBER_SIGNATURE = 0,
    NUMBER_RESULT_STYLE = 1, /* as return_str takes it; 0 at an entry */
};

struct syscall {
    int number;
    const char *name, *other_name, *parameters;
};

static const struct syscall calls[] = {
#define SYSCALL(number, name, other_name, parameters) {number, #name, other_name, parameters},
#include "probes/syscalls/x86_64.def"
#undef SYSCALL
    /* Scripts name these beside their 64-bit kin, so they must compile. Wildcards leave them out. */
    {NEVER_MADE, "send", "", "d s/$fd, b buf/$buff, z len, message flags"},
    {NEVER_MADE, "recv", "", "d s/$fd, p buf/$ubuf, z len/$size, message flags"},
    {NEVER_MADE, "waitpid", "", "d pid, p status/$stat_addr, wait options"},
    {NEVER_MADE, "llseek", "", "d fd, z offset_high, z offset_low, p result, seek whence"},
    {NEVER_MADE, "nice", "", "d inc/$increment"},
    {NEVER_MADE, "signal", "", "g sig, p handler"},
    {NEVER_MADE, "sigaction", "", "g sig, p act, p oact"},
    {NEVER_MADE, "sigprocmask", "", "sigmask how, p set, p oldset"},
    {NEVER_MADE, "compat_execve", "", "s filename, v args/$argv, e env/$envp"},
};

static const struct syscall any_call = {ANY_CALL, "", "", ""};
static const char *const prefixes[] = {"syscall", "nd_syscall", "tp_syscall", "dw_syscall"};
static const char *const any_forms[] = {"syscall_any", "syscall_any.return", NULL};

struct syscall_site {
    struct site site;
    const struct syscall *call;
    const char *prefix;
    bool is_return;
    struct syscall_parameters parameters;
    GPtrArray *locals;  /* NULL until they are asked for */
    struct site *entry; /* likewise */
};

static bool is_among(const struct syscall *call, const char *names)
{
    g_autofree char *word = g_strconcat(" ", call->name, " ", NULL);
    return strstr(names, word) != NULL;
}

static int64_t result_style(const struct syscall *call)
{
    enum {
        DECIMAL = 1,
        HEXADECIMAL,
        OCTAL
    };
    return is_among(call, " mmap mremap shmat ") ? HEXADECIMAL : is_among(call, " umask ") ? OCTAL : DECIMAL;
}

static const char *spelling(struct arena *arena, const char *prefix, const char *name, bool is_return)
{
    return arena_printf(arena, "%s%s%s%s", prefix, *name ? "." : "", name, is_return ? ".return" : "");
}

static struct site *new_site(struct probes *probes, const char *prefix, const struct syscall *call, bool is_return)
{
    struct syscall_site *own =
        probes_new_site(probes, &syscall_family, sizeof *own, call->number == NEVER_MADE ? HOOK_NEVER : HOOK_SYSCALL,
                        spelling(probes->arena, prefix, call->name, is_return));
    own->call = call;
    own->prefix = prefix;
    own->is_return = is_return;
    syscall_parameters_parse(probes->arena, call->parameters, &own->parameters);
    struct site *site = &own->site;
    site->numbers[NUMBER_RESULT_STYLE] = is_return ? result_style(call) : 0;
    if (call->number == NEVER_MADE)
        return site;
    site->frame = "__task()"; /* a thread's id changes when it execs */
    if (call->number == ANY_CALL) {
        site->selector =
            is_return ? "__is_foreign_call(__syscall_leaving())" : "__is_foreign_call(__syscall_entering())";
        return site;
    }
    site->texts[SITE_FUNCTION] = arena_printf(probes->arena, "sys_%s", call->name);
    site->texts[TEXT_NAME] = call->name;
    site->numbers[NUMBER_SIGNATURE] = syscall_signature(&own->parameters);
    site->group = is_return ? "sys_exit" : "sys_enter";
    site->selector = is_return ? "__syscall_returning()" : "__syscall_entering()";
    site->key = (uint32_t)call->number;
    return site;
}

static bool fits(const struct probe_point *point, const char *prefix, const char *name, bool is_return)
{
    char form[64];
    g_strlcpy(form, prefix, sizeof form);
    g_strlcat(form, ".", sizeof form);
    g_strlcat(form, name, sizeof form);
    g_strlcat(form, is_return ? ".return" : "", sizeof form);
    if (point_fits(point, form))
        return true;
    g_strlcat(form, ".maxactive(N)", sizeof form);
    return is_return && point_fits(point, form);
}

static void match_calls(struct probes *probes, const struct probe_point *point, const char *prefix, GPtrArray *sites)
{
    bool is_wild = point_is_wild(point);
    for (const struct syscall *call = calls; call < calls + G_N_ELEMENTS(calls); call++) {
        bool is_named = !is_wild && point->count > 1 && strcmp(point->parts[1].name, call->name) == 0;
        bool has_other_name = !is_wild && point->count > 1 && strcmp(point->parts[1].name, call->other_name) == 0;
        if (is_wild ? call->number == NEVER_MADE : !is_named && !has_other_name)
            continue;
        const char *name = has_other_name ? call->other_name : call->name;
        if (fits(point, prefix, name, false))
            g_ptr_array_add(sites, new_site(probes, prefix, call, false));
        if (fits(point, prefix, name, true) && !is_among(call, " exit exit_group rt_sigreturn "))
            g_ptr_array_add(sites, new_site(probes, prefix, call, true));
    }
}

static bool match(struct probes *probes, const struct probe_point *point, GPtrArray *sites,
                  GError **error G_GNUC_UNUSED)
{
    for (int form = -1; (form = point_next_fit(point, any_forms, form + 1)) >= 0;)
        g_ptr_array_add(sites, new_site(probes, any_forms[0], &any_call, form == 1));
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (point_may_start(point, prefixes[i])) {
            match_calls(probes, point, prefixes[i], sites);
            break; /* they are all the same calls */
        }
    }
    return true;
}

static void suggest(struct probes *probes, const struct probe_point *point, GPtrArray *spellings)
{
    const char *prefix = prefixes[0];
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (strcmp(point->parts[0].name, prefixes[i]) == 0)
            prefix = prefixes[i];
    for (size_t i = 0; i < G_N_ELEMENTS(calls) && calls[i].number != NEVER_MADE; i++)
        g_ptr_array_add(spellings, (char *)spelling(probes->arena, prefix, calls[i].name, point->count > 2));
}

static void add_local(struct arena *arena, GPtrArray *locals, const char *name, const char *value, bool is_string)
{
    struct syscall_local local = {name, value, is_string, true};
    g_ptr_array_insert(locals, 0, arena_copy(arena, &local, sizeof local));
}

/* The first of a name counts. */
static const GPtrArray *locals_of(struct arena *arena, const struct site *base)
{
    struct syscall_site *site = (struct syscall_site *)base;
    if (site->locals)
        return site->locals;
    bool is_any = site->call == &any_call;
    const char *number = site->is_return ? "__syscall_leaving()" : "__context_word(1)";
    site->locals = site->is_return ? arena_list(arena) : syscall_locals(arena, &site->parameters);
    if (site->is_return) {
        add_local(arena, site->locals, "retstr", "returnstr(__site_number(1))", true);
        add_local(arena, site->locals, "retval", "returnval()", false);
    } else if (!is_any) {
        add_local(arena, site->locals, "argstr", "__syscall_argstr(__site_number(0))", true);
    }
    if (is_any)
        add_local(arena, site->locals, "syscall_nr", number, false);
    add_local(arena, site->locals, "name", is_any ? arena_printf(arena, "syscall_name(%s)", number) : "__site_text(3)",
              true);
    return site->locals;
}

static const char *define(struct probes *probes, const struct site *site, const char *variable)
{
    const GPtrArray *locals = locals_of(probes->arena, site);
    FOR_EACH (const struct syscall_local *, local, locals)
        if (strcmp(local->name, variable) == 0)
            return local->value;
    return NULL;
}

/* Each parameter as a $variable, under `wanted` if that is one of its names, and otherwise the kernel's. */
static size_t variables_of(struct probes *probes, const struct syscall_site *site, const char *wanted,
                           struct c_variable *variables)
{
    bool are_gone = site->is_return && is_among(site->call, " execve execveat ");
    for (size_t i = 0; i < site->parameters.count; i++) {
        const char *chosen = "", *place = syscall_register(probes->arena, i);
        for (char **name = site->parameters.list[i].names; *name && !(*chosen && strcmp(chosen, wanted) == 0); name++)
            chosen = *name + (**name == '$');
        variables[i] = (struct c_variable){
            chosen,
            syscall_parameter_type(probes->types, &site->parameters.list[i]),
            {.kind = PLACE_VALUE, .text = are_gone ? arena_printf(probes->arena, "@entry(%s)", place) : place},
        };
    }
    return site->parameters.count;
}

static const char *expand(struct probes *probes, const struct site *base, const struct target_expression *target,
                          GError **error)
{
    const struct syscall_site *site = (const struct syscall_site *)base;
    struct c_variable result = {
        "return", c_type_integer(probes->types, 8, true), {.kind = PLACE_VALUE, .text = "returnval()"}};
    if (site->is_return && strcmp(target->name, "return") == 0)
        return types_expand(&result, target, error);
    if (site->is_return && strcmp(target->name, "$return") == 0)
        return types_expand_list(probes->types, &result, 1, target->pretty_depth);
    struct c_variable variables[G_N_ELEMENTS(site->parameters.list)];
    size_t count = variables_of(probes, site, target->name, variables);
    return probes_expand_parameter(probes, variables, count, target, error);
}

static const struct site *entry_of(struct probes *probes, const struct site *base)
{
    struct syscall_site *site = (struct syscall_site *)base;
    if (site->is_return && !site->entry)
        site->entry = new_site(probes, site->prefix, site->call, false);
    return site->entry;
}

static void list_variables(struct probes *probes, const struct site *base, GPtrArray *variables)
{
    const struct syscall_site *site = (const struct syscall_site *)base;
    const GPtrArray *locals = locals_of(probes->arena, base);
    FOR_EACH (const struct syscall_local *, local, locals)
        if (local->is_listed && define(probes, base, local->name) == local->value)
            g_ptr_array_add(variables,
                            arena_printf(probes->arena, "%s:%s", local->name, local->is_string ? "string" : "long"));
    if (site->is_return)
        g_ptr_array_add(variables, "$return:long");
    struct c_variable parameters[G_N_ELEMENTS(site->parameters.list)];
    probes_list_parameters(probes, parameters, variables_of(probes, site, "", parameters), variables);
}

static bool attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target G_GNUC_UNUSED,
                   GError **error)
{
    const struct syscall_site *site = sites->pdata[0];
    return tracepoint_attach(probes, site->is_return ? "sys_exit" : "sys_enter", program, error);
}

const struct probe_family syscall_family = {
    .name = "raw system call tracepoint",
    .forms = any_forms,
    .match = match,
    .suggest = suggest,
    .expand = expand,
    .define = define,
    .entry_of = entry_of,
    .list_variables = list_variables,
    .program_kind = tracepoint_program_kind,
    .attach = attach,
};
