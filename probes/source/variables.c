#include "probes/source/variables.h"

#include "probes/source/convention.h"
#include "probes/source/instruction_x86.h"
#include "probes/source/pattern.h"
#include "probes/types/model.h"

enum {
    MAX_VARIABLES = 4096, /* in view at one place */
    MAX_PARAMETERS = 256, /* that the calling convention places */
};

struct scope {
    const struct source_context *context;
    GArray *variables; /* of struct c_variable: the parameters, then the locals from the outside in */
    size_t parameter_count;
    size_t needing_convention;
};

static const void *origin_of(Dwarf_Die *entry)
{
    Dwarf_Die origin;
    return entry_follow(entry, DW_AT_abstract_origin, &origin) ? origin.addr : entry->addr;
}

static bool is_variable(Dwarf_Die *entry, int tag)
{
    /* Go's results are listed as parameters, but are not there on entry. */
    int own = entry_flag(entry, DW_AT_variable_parameter) ? DW_TAG_variable : dwarf_tag(entry);
    return own == tag && !entry_flag(entry, DW_AT_declaration);
}

static void add_variable(struct scope *scope, Dwarf_Die *entry)
{
    const struct source_point *point = scope->context->point;
    if (scope->variables->len == MAX_VARIABLES)
        return;
    const char *name = dwarf_diename(entry);
    struct c_variable variable = {name ? name : "", binary_type_of(point->binary, entry),
                                  source_locate(scope->context, entry)};
    g_array_append_val(scope->variables, variable);
    if (point->is_entry && dwarf_tag(entry) == DW_TAG_formal_parameter && convention_is_needed(entry)) {
        struct c_variable *all = (struct c_variable *)scope->variables->data;
        guint last = scope->variables->len - 1;
        all[last].place = last < MAX_PARAMETERS ? convention_parameter(point, all, last) : place_nowhere(OPTIMISED_OUT);
        scope->needing_convention++;
    }
}

/* A copy of a function lists its variables in any order, and leaves out some; its origin has them all. */
static void add_variables(struct scope *scope, Dwarf_Die *block, int tag)
{
    Dwarf_Die origin;
    if (!entry_follow(block, DW_AT_abstract_origin, &origin))
        origin = *block;
    g_autoptr(GHashTable) copies = g_hash_table_new_full(NULL, NULL, NULL, g_free); /* by their origins */
    if (origin.addr != block->addr)
        FOR_EACH_CHILD (child, block)
            g_hash_table_insert(copies, (void *)origin_of(&child), g_memdup2(&child, sizeof child));
    FOR_EACH_CHILD (declared, &origin)
        if (is_variable(&declared, tag))
            add_variable(scope, g_hash_table_lookup(copies, declared.addr) ?: &declared);
    if (origin.addr != block->addr)
        FOR_EACH_CHILD (child, block)
            if (is_variable(&child, tag) && origin_of(&child) == child.addr)
                add_variable(scope, &child);
}

/* GCC wraps an inlined function's locals in a block that has no origin, though they have. */
static void add_locals(struct scope *scope, Dwarf_Die *block, unsigned depth)
{
    FOR_EACH_CHILD (child, block)
        if (depth && is_variable(&child, DW_TAG_variable))
            add_variable(scope, &child);
    FOR_EACH_CHILD (child, block) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_ENTRY_DEPTH &&
            (dwarf_haspc(&child, scope->context->point->address) == 1 ||
             !(dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges))))
            add_locals(scope, &child, depth + 1);
    }
}

/* Inner variables hide outer ones, and the nameless are of no use once the parameters are placed. */
static void drop_hidden(struct scope *scope)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = scope->variables->len; i-- > 0;) {
        const char *name = g_array_index(scope->variables, struct c_variable, i).name;
        if (!*name || !g_hash_table_add(names, (char *)name)) {
            g_array_remove_index(scope->variables, i);
            scope->parameter_count -= i < scope->parameter_count;
        }
    }
}

static struct scope read_scope(const struct source_context *context)
{
    struct scope scope = {.context = context, .variables = g_array_new(FALSE, FALSE, sizeof(struct c_variable))};
    arena_own(context->binary->arena, scope.variables, (GDestroyNotify)g_array_unref);
    if (context->point && context->point->function) {
        Dwarf_Die *function = &context->point->function->entry;
        add_variables(&scope, function, DW_TAG_formal_parameter);
        scope.parameter_count = scope.variables->len;
        add_variables(&scope, function, DW_TAG_variable);
        add_locals(&scope, function, 0);
        drop_hidden(&scope);
    }
    return scope;
}

static const struct c_variable *variables_of(const struct scope *scope)
{
    return (const struct c_variable *)scope->variables->data;
}

static const struct c_variable *find_in_scope(const struct scope *scope, const char *name)
{
    for (guint i = 0; i < scope->variables->len; i++)
        if (g_str_equal(variables_of(scope)[i].name, name))
            return &variables_of(scope)[i];
    return NULL;
}

/* `context` is the pattern. A unit is named after its main file. */
static bool is_defined_variable(Dwarf_Die *entry, const void *context)
{
    Dwarf_Die unit;
    return dwarf_tag(entry) == DW_TAG_variable &&
           (dwarf_hasattr(entry, DW_AT_location) || dwarf_hasattr(entry, DW_AT_const_value)) &&
           (source_pattern_has_file(context, dwarf_diename(dwarf_diecu(entry, &unit, NULL, NULL))) ||
            source_pattern_has_file(context, entry_file(entry)));
}

/* GCC defines the variable of a namespace or class outside it, where only its symbol says whose it is. */
static bool is_qualified_variable(Dwarf_Die *entry, const void *context)
{
    return is_defined_variable(entry, context) && source_pattern_has_function(context, NULL, entry_linkage_name(entry));
}

static bool describe_global(const struct source_context *context, Dwarf_Die *entry, struct c_variable *variable)
{
    *variable = (struct c_variable){dwarf_diename(entry), binary_type_of(context->binary, entry),
                                    source_locate(context, entry)};
    return true;
}

static bool find_in_own_unit(const struct source_context *context, const struct source_pattern *pattern,
                             struct c_variable *variable)
{
    struct dwarf_function *function = context->point ? context->point->function : NULL;
    Dwarf_Die entry;
    return function &&
           entry_find_in_unit(&function->unit->entry, pattern->function, is_defined_variable, pattern, &entry) &&
           describe_global(context, &entry, variable);
}

static bool find_global(const struct source_context *context, const struct source_pattern *pattern,
                        struct c_variable *variable)
{
    if (find_in_own_unit(context, pattern, variable))
        return true;
    const char *scope_end = g_strrstr(pattern->function, "::");
    Dwarf_Die entry;
    return (binary_find_entry(context->binary, pattern->function, is_defined_variable, pattern, &entry) ||
            (scope_end && binary_find_entry(context->binary, scope_end + 2, is_qualified_variable, pattern, &entry))) &&
           describe_global(context, &entry, variable);
}

/* Without DWARF, a symbol is taken for a signed integer of its size; a larger one still has an address. */
static bool find_data_symbol(const struct source_context *context, const char *name, struct c_variable *variable)
{
    const struct elf_symbol *symbol = binary_symbol_named(context->binary, name);
    if (!symbol || symbol->type != STT_OBJECT)
        return false;
    *variable = (struct c_variable){
        name, c_type_integer_in(context->binary->types, symbol->size, true, context->binary->memory),
        source_static_place(context, symbol->address)};
    return true;
}

const char *source_expand_global(const struct source_context *context, const struct target_expression *target,
                                 GError **error)
{
    struct source_pattern pattern;
    if (!source_pattern_parse(context->binary->arena, target->name, &pattern, error))
        return NULL;
    struct scope scope = read_scope(context);
    const struct c_variable *local = find_in_scope(&scope, target->name);
    struct c_variable global;
    if (local)
        return types_expand(local, target, error);
    if (find_global(context, &pattern, &global) || find_data_symbol(context, target->name, &global))
        return types_expand(&global, target, error);
    return NULL;
}

const char *source_expand(struct probes *probes, const struct source_context *context,
                          const struct target_expression *target, GError **error)
{
    struct scope scope = read_scope(context);
    const struct c_variable *variables = variables_of(&scope);
    size_t count = scope.variables->len, parameters = scope.parameter_count;
    if (g_str_equal(target->name, "$parms"))
        return types_expand_list(probes->types, variables, parameters, target->pretty_depth);
    if (g_str_equal(target->name, "$locals"))
        return types_expand_list(probes->types, count ? variables + parameters : NULL, count - parameters,
                                 target->pretty_depth);

    struct c_variable global;
    struct dwarf_function *function = context->point->function;
    if (target->name[0] != '$' && function && !find_in_scope(&scope, target->name) &&
        find_in_own_unit(context, &(struct source_pattern){.function = target->name}, &global))
        return types_expand(&global, target, error);
    if (target->name[0] != '$' && !function) {
        fail(error, "there is no '$%s': '%s' has no debuginfo for %s; long_arg(N) and pointer_arg(N) work without it",
             target->name, context->binary->path, context->point->name);
        return NULL;
    }
    return probes_expand_parameter(probes, variables, count, target, error);
}

const char *source_expand_at_return(struct probes *probes, const struct source_context *entry,
                                    const struct c_variable *result, const struct target_expression *target,
                                    GError **error)
{
    if (g_str_equal(target->name, "return"))
        return types_expand(result, target, error);
    if (g_str_equal(target->name, "$return"))
        return types_expand_list(probes->types, result, c_type_size(result->type) > 0, target->pretty_depth);
    for (size_t i = 0; i < target->step_count; i++) {
        if (!target->steps[i].member) {
            fail(error, "'$%s' is gone when the function returns; write @entry($%s...)", target->name, target->name);
            return NULL;
        }
    }
    const char *text = source_expand(probes, entry, target, error);
    return text ? arena_printf(probes->arena, "@entry(%s)", text) : NULL;
}

void source_list_variables(struct probes *probes, const struct source_context *context, const struct c_variable *result,
                           GPtrArray *variables)
{
    if (result && result->place.kind != PLACE_NOWHERE)
        probes_list_parameters(probes, result, 1, variables);
    struct scope scope = read_scope(context);
    for (guint i = 0; i < (result ? scope.parameter_count : scope.variables->len); i++)
        if (variables_of(&scope)[i].place.kind != PLACE_NOWHERE)
            probes_list_parameters(probes, &variables_of(&scope)[i], 1, variables);
}

const struct source_point *source_entry_for_parameters(const struct source_point *entry)
{
    if (!entry->is_entry || !entry->function)
        return entry;
    struct source_context context = {entry->binary, entry, "0"};
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(struct c_variable));
    struct scope scope = {.context = &context, .variables = parameters};
    add_variables(&scope, &entry->function->entry, DW_TAG_formal_parameter);
    bool all_are_placed = true;
    for (guint i = 0; i < parameters->len; i++)
        all_are_placed &= variables_of(&scope)[i].place.kind != PLACE_NOWHERE;
    if (all_are_placed || scope.needing_convention < parameters->len)
        return entry;

    struct source_point later = *entry;
    later.address =
        dwarf_function_prologue_end(entry->function, instructions_set_frame_pointer(entry->binary, entry->address));
    later.is_entry = false;
    return later.address && source_frame_address(&later) ? arena_copy(entry->binary->arena, &later, sizeof later)
                                                         : entry;
}
