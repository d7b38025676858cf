#include "probes/source/convention.h"

#include "probes/convention.h"
#include "probes/source/location.h"
#include "probes/types/model.h"
#include "probes/x86_64.h"

bool convention_is_needed(Dwarf_Die *parameter)
{
    Dwarf_Attribute location;
    Dwarf_Op *first;
    size_t count;
    /* A list of locations, which dwarf_getlocation refuses, follows the parameter through the prologue. */
    if (entry_language(parameter) == DW_LANG_Go || !dwarf_attr(parameter, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &first, &count) != 0 || !count)
        return false;
    if (first->atom < DW_OP_reg0 || first->atom > DW_OP_reg31)
        return first->atom == DW_OP_fbreg || first->atom == DW_OP_breg6 || first->atom == DW_OP_breg7;
    const char *home = register_by_dwarf_number(first->atom - DW_OP_reg0);
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
        if (home == register_of_argument(i))
            return false;
    return home != NULL;
}

static enum call_rules rules_of(const struct source_point *entry)
{
    return entry->function && entry_is_c(&entry->function->entry) ? RULES_C : RULES_OTHER;
}

struct c_place convention_parameter(const struct source_point *entry, const struct c_variable *parameters, size_t index)
{
    const struct elf_symbol *symbol = binary_symbol_at(entry->binary, entry->address);
    struct call call =
        call_start(entry->binary->arena, rules_of(entry), binary_type_of(entry->binary, &entry->function->entry));
    /* The compiler's own copies of a function take what it pleases. */
    call.registers_are_unknown |= symbol && (strstr(symbol->name, ".isra") || strstr(symbol->name, ".constprop") ||
                                             strstr(symbol->name, ".part"));
    for (size_t i = 0; i < index; i++)
        call_next_parameter(&call, parameters[i].type);
    return call_next_parameter(&call, parameters[index].type);
}

/* Go lists its results after the parameters, and returns the first from the same register as C. */
static const struct c_type *result_type(const struct source_point *entry)
{
    if (!entry->function)
        return c_type_integer(entry->binary->types, 8, true);
    if (entry_language(&entry->function->entry) == DW_LANG_Go)
        FOR_EACH_CHILD (child, &entry->function->entry)
            if (entry_flag(&child, DW_AT_variable_parameter))
                return binary_type_of(entry->binary, &child);
    return binary_type_of(entry->binary, &entry->function->entry);
}

struct c_variable convention_result(const struct source_point *entry)
{
    const struct c_type *type = result_type(entry);
    struct c_place place = call_result(entry->binary->arena, rules_of(entry), type);
    if (place.kind == PLACE_MEMORY && entry_language(&entry->function->entry) == DW_LANG_Go)
        place = place_nowhere("is returned in a way that stacktap cannot follow");
    return (struct c_variable){"return", type, place};
}
