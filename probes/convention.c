#include "probes/convention.h"

#include "lib/list.h"
#include "probes/types/model.h"
#include "probes/x86_64.h"

enum {
    WORD = 8,
    LARGEST_IN_REGISTERS = 2 * WORD,
    VECTOR_ARGUMENTS = 8,
    SECOND_RESULT_REGISTER = 1,
    MOST_MEMBERS = 16, /* of a structure that is looked into, */
    DEEPEST = 3,       /* and how far */
};

enum passing {
    PASSED_IN_WORDS,
    PASSED_IN_VECTOR,
    PASSED_IN_MEMORY,
    PASSED_SOMEHOW,
};

#define IN_VECTOR_REGISTER "is in a floating-point register, which BPF cannot read"
#define NOT_YET "is not in its place yet at the function's first instruction; probe a statement instead"

static bool is_word(const struct c_type *resolved)
{
    return (resolved->kind == C_INTEGER || resolved->kind == C_ENUM || resolved->kind == C_POINTER) &&
           resolved->size <= WORD;
}

/* A packed structure, whose words are out of line, travels in memory. */
static bool holds_only_words(const struct c_type *type, uint64_t bit_offset, unsigned depth)
{
    type = c_type_resolve(type);
    if (is_word(type))
        return type->size && bit_offset % (8 * type->size) == 0;
    if (type->kind == C_ARRAY)
        return depth <= DEEPEST && holds_only_words(type->target, bit_offset, depth + 1);
    const GPtrArray *members = depth <= DEEPEST ? c_type_members(type) : NULL;
    if (!members || members->len > MOST_MEMBERS)
        return false;
    FOR_EACH (const struct c_member *, member, members)
        if (!member->bit_size && !holds_only_words(member->type, bit_offset + member->bit_offset, depth + 1))
            return false;
    return true;
}

static enum passing passing_of(enum call_rules rules, const struct c_type *type)
{
    const struct c_type *resolved = c_type_resolve(type);
    if (is_word(resolved))
        return PASSED_IN_WORDS;
    if (resolved->kind == C_FLOAT && resolved->size <= WORD)
        return PASSED_IN_VECTOR;
    if (rules == RULES_OTHER || (rules == RULES_C && !holds_only_words(type, 0, 0)))
        return PASSED_SOMEHOW;
    return c_type_size(type) > LARGEST_IN_REGISTERS ? PASSED_IN_MEMORY : PASSED_IN_WORDS;
}

static bool is_returned_in_memory(const struct c_type *type)
{
    return c_type_has_members(c_type_resolve(type)) && c_type_size(type) > LARGEST_IN_REGISTERS;
}

struct call call_start(struct arena *arena, enum call_rules rules, const struct c_type *result)
{
    struct call call = {.arena = arena, .rules = rules};
    if (is_returned_in_memory(result))
        call.words++; /* where it is to go */
    else if (c_type_has_members(c_type_resolve(result)))
        call.registers_are_unknown = passing_of(rules, result) == PASSED_SOMEHOW;
    return call;
}

static struct c_place in_words(struct arena *arena, uint64_t size, const char *first, const char *second)
{
    struct c_place low = {.kind = PLACE_VALUE, .text = first}, high = {.kind = PLACE_VALUE, .text = second};
    if (size <= WORD)
        return low;
    struct c_piece halves[] = {{WORD, low}, {size - WORD, high}};
    return (struct c_place){PLACE_PIECES, NULL, arena_copy(arena, halves, sizeof halves), G_N_ELEMENTS(halves)};
}

static const char *word_at(const struct call *call, unsigned index)
{
    return call->rules == RULES_FENTRY ? arena_printf(call->arena, "__function_argument(%u)", index)
                                       : register_of_argument(index);
}

static struct c_place next_on_stack(struct call *call, unsigned words)
{
    /* A type whose size allows it may ask for a wider alignment, which its description does not tell. */
    call->stack_is_unknown |= call->rules == RULES_C && call->stack_bytes && words % 2 == 0;
    unsigned offset = WORD + call->stack_bytes; /* past the return address */
    call->stack_bytes += WORD * words;
    if (call->stack_is_unknown)
        return place_nowhere(NOT_YET);
    return (struct c_place){.kind = PLACE_MEMORY,
                            .text = arena_printf(call->arena, "(%s + %u)", STACK_POINTER, offset)};
}

struct c_place call_next_parameter(struct call *call, const struct c_type *type)
{
    enum passing passing = passing_of(call->rules, type);
    unsigned words = (unsigned)((c_type_size(type) + WORD - 1) / WORD), first = call->words;
    call->registers_are_unknown |= passing == PASSED_SOMEHOW;
    if (call->registers_are_unknown)
        return place_nowhere(NOT_YET);
    if (passing == PASSED_IN_VECTOR)
        return call->vectors++ < VECTOR_ARGUMENTS ? place_nowhere(IN_VECTOR_REGISTER) : next_on_stack(call, words);
    if (passing == PASSED_IN_MEMORY || (call->rules != RULES_FENTRY && first + words > ARGUMENT_REGISTERS))
        return next_on_stack(call, words);
    call->words += words;
    return words ? in_words(call->arena, c_type_size(type), word_at(call, first), word_at(call, first + 1))
                 : place_nowhere("is empty");
}

struct c_place call_result(struct arena *arena, enum call_rules rules, const struct c_type *type)
{
    if (c_type_resolve(type)->kind == C_VOID)
        return place_nowhere("does not exist: the function returns nothing");
    enum passing passing = passing_of(rules, type);
    if (rules == RULES_FENTRY)
        return c_type_size(type) <= WORD ? in_words(arena, WORD, "__function_result()", NULL)
                                         : place_nowhere("does not fit in one register");
    if (passing == PASSED_IN_WORDS)
        return in_words(arena, c_type_size(type), RETURN_REGISTER, register_by_dwarf_number(SECOND_RESULT_REGISTER));
    if (is_returned_in_memory(type))
        return (struct c_place){.kind = PLACE_MEMORY, .text = RETURN_REGISTER};
    return place_nowhere(passing == PASSED_IN_VECTOR ? IN_VECTOR_REGISTER
                                                     : "is returned in a way that stacktap cannot follow");
}
