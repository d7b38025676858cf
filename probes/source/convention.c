#include "probes/source/convention.h"

#include "lib/list.h"
#include "probes/source/location.h"
#include "probes/types/model.h"
#include "probes/x86_64.h"

enum {
    SECOND_RESULT_REGISTER = 1,
    VECTOR_ARGUMENTS = 8,
    LARGEST_IN_REGISTERS = 16,
};

#define IN_VECTOR_REGISTER "is in a floating-point register, which BPF cannot read"
#define NOT_YET "is not in its place yet at the function's first instruction; probe a statement instead"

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

static bool is_word(const struct c_type *type)
{
    type = c_type_resolve(type);
    return (type->kind == C_INTEGER || type->kind == C_ENUM || type->kind == C_POINTER) && type->size <= 8;
}

static bool is_vector(const struct c_type *type)
{
    type = c_type_resolve(type);
    return type->kind == C_FLOAT && type->size <= 8;
}

static bool holds_only_words(const struct c_type *type, unsigned depth)
{
    type = c_type_resolve(type);
    if (type->kind == C_ARRAY)
        return holds_only_words(type->target, depth);
    const GPtrArray *members = c_type_members(type);
    if (!members || members->len > LARGEST_IN_REGISTERS || depth > 3)
        return is_word(type);
    FOR_EACH (const struct c_member *, member, members)
        if (!holds_only_words(member->type, depth + 1))
            return false;
    return true;
}

/* In C++ and Rust, how a small structure travels depends on more than its members. */
static bool is_in_word_registers(const struct source_point *entry, const struct c_type *type)
{
    return is_word(type) || (entry_is_c(&entry->function->entry) && c_type_size(type) <= LARGEST_IN_REGISTERS &&
                             holds_only_words(type, 0));
}

struct c_place convention_parameter(const struct source_point *entry, const struct c_variable *parameters, size_t index)
{
    const struct c_type *result = binary_type_of(entry->binary, &entry->function->entry);
    const struct elf_symbol *symbol = binary_symbol_at(entry->binary, entry->address);
    bool is_compilers_copy = symbol && (strstr(symbol->name, ".isra") || strstr(symbol->name, ".constprop") ||
                                        strstr(symbol->name, ".part"));
    unsigned words = 0, vectors = 0;
    if (c_type_has_members(c_type_resolve(result)) && !is_in_word_registers(entry, result)) {
        if (c_type_size(result) <= LARGEST_IN_REGISTERS)
            return place_nowhere(NOT_YET);
        words++; /* where the result is to go */
    }
    for (size_t i = 0; i < index; i++) {
        if (is_word(parameters[i].type))
            words++;
        else if (!is_vector(parameters[i].type) || ++vectors > VECTOR_ARGUMENTS)
            return place_nowhere(NOT_YET);
    }
    if (is_compilers_copy || !is_word(parameters[index].type))
        return place_nowhere(is_vector(parameters[index].type) ? IN_VECTOR_REGISTER : NOT_YET);
    if (words < ARGUMENT_REGISTERS)
        return (struct c_place){.kind = PLACE_VALUE, .text = register_of_argument(words)};
    const char *slot =
        arena_printf(entry->binary->arena, "(%s + %u)", STACK_POINTER, 8 * (words - ARGUMENT_REGISTERS + 1));
    return (struct c_place){.kind = PLACE_MEMORY, .text = slot};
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
    struct c_variable result = {"return", result_type(entry), {.kind = PLACE_VALUE, .text = RETURN_REGISTER}};
    uint64_t size = c_type_size(result.type);
    if (is_word(result.type))
        return result;
    if (c_type_resolve(result.type)->kind == C_VOID) {
        result.place = place_nowhere("does not exist: the function returns nothing");
    } else if (is_in_word_registers(entry, result.type)) {
        struct c_piece halves[] = {
            {8, result.place},
            {8, {.kind = PLACE_VALUE, .text = register_by_dwarf_number(SECOND_RESULT_REGISTER)}},
        };
        result.place = (struct c_place){PLACE_PIECES, NULL, arena_copy(entry->binary->arena, halves, sizeof halves), 2};
    } else if (size > LARGEST_IN_REGISTERS && entry_language(&entry->function->entry) != DW_LANG_Go) {
        result.place.kind = PLACE_MEMORY;
    } else {
        result.place = place_nowhere(is_vector(result.type) ? IN_VECTOR_REGISTER
                                                            : "is returned in a way that stacktap cannot follow");
    }
    return result;
}
