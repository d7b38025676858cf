/* The instructions that do more than move numbers or change the flow of control. */
#include "runtime/vm/iterator.h"
#include "runtime/vm/routine.h"
#include "runtime/vm/statistics.h"

enum {
    MOST_OPERANDS = MAX_KEYS + 7, /* of anything but a format or a call */
};

static union value (*const user_functions[PRIMITIVE_COUNT])(struct vm *, const union value *) = {
#define ENTRY_USER(name) [PRIMITIVE_##name] = user_##name,
#define ENTRY_BOTH ENTRY_USER
#define ENTRY_EMITTED ENTRY_USER
#define ENTRY_KERNEL(name)
#define PRIMITIVE(name, places, ...) ENTRY_##places(name)
#include "lang/primitives/all.def"
#undef PRIMITIVE
};

static union value *gather(const struct step *step, const union value *frame, union value *operands)
{
    for (unsigned i = 0; i < step->source->operand_count; i++)
        operands[i] = frame[step->operands[i]];
    return operands;
}

/* The operand that follows the keys. */
static union value after_keys(const struct step *step, const union value *frame)
{
    return frame[step->operands[step->source->global->key_count]];
}

/* Takes over a string. */
static bool give(const struct step *step, union value *frame, bool is_string, union value value)
{
    if (!is_string)
        frame[step->result] = value;
    else if (step->source->result == NO_REGISTER)
        string_release(value.string);
    else
        string_assign(&frame[step->result].string, value.string);
    return true;
}

static bool give_string(const struct step *step, union value *frame, struct string *string)
{
    return string && give(step, frame, true, (union value){.string = string});
}

static bool run_primitive(struct vm *vm, const struct step *step, union value *frame)
{
    const struct primitive *primitive = step->source->primitive;
    if (!user_functions[primitive->id])
        return vm_throw(vm, ERROR_NO_EVENT);
    if (primitive_result(primitive) == 's' && !vm_check_memory(vm))
        return false;

    union value arguments[MOST_OPERANDS];
    arguments[0] = NO_VALUE;
    unsigned expanded = 0;
    for (unsigned i = 0; i < step->source->operand_count; i++) {
        arguments[i] = frame[step->operands[i]];
        if (primitive_parameters(primitive)[i] == 's' && arguments[i].string->has_stacks &&
            !(primitive->flags & KEEPS_TOKENS)) {
            arguments[i].string = string_as_text(vm, arguments[i].string);
            expanded |= 1U << i;
        }
    }
    union value result = user_functions[primitive->id](vm, arguments);
    for (; expanded; expanded &= expanded - 1)
        string_release(arguments[__builtin_ctz(expanded)].string);
    if (vm->failure.message)
        return false;
    if (vm->observer && vm->observer->answered && primitive->flags && !step->source->operand_count)
        vm->observer->answered(vm->observer, primitive, &result);
    return give(step, frame, primitive_result(primitive) == 's', result);
}

static void drop_if_holding(struct string **place, const struct string *string)
{
    if (*place == string)
        string_assign(place, string_retain(empty_string));
}

/* Drops every reference to the left operand that is about to go anyway, in the hope that ours is then the only one. */
static bool run_concatenation(struct vm *vm, const struct step *step, union value *frame)
{
    struct string *left = frame[step->a].string, *right = frame[step->b].string;
    if (!vm_check_length(vm, left->length + right->length))
        return false;
    string_retain(left);
    if (step->takes_left)
        drop_if_holding(&frame[step->a].string, left);
    drop_if_holding(&frame[step->result].string, left);
    if (step->store && left->references == 2) {
        struct variable *variable = step->store->variable;
        union value keys[MOST_OPERANDS];
        union value *element =
            variable->global->key_count ? variable_find(variable, gather(step->store, frame, keys)) : &variable->scalar;
        if (element)
            drop_if_holding(&element->string, left);
    }
    return give_string(step, frame, string_append(left, right));
}

static bool run_print(struct vm *vm, const struct step *step, union value *frame)
{
    union value operands[step->source->operand_count + 1];
    vm_print(vm, step->source, gather(step, frame, operands));
    return true;
}

static bool run_format(struct vm *vm, const struct step *step, union value *frame)
{
    union value operands[step->source->operand_count + 1];
    return give_string(step, frame, format_string(vm, step->source->format, gather(step, frame, operands)));
}

static bool run_caught(struct vm *vm, const struct step *step, union value *frame)
{
    return give_string(step, frame, string_retain(vm->caught));
}

static bool run_throw(struct vm *vm, const struct step *step, union value *frame)
{
    vm->failure = (struct failure){.message = string_retain(frame[step->a].string),
                                   .has_address = step->source->operand_count > 1,
                                   .address = frame[step->b].number};
    return false;
}

static bool run_load(struct vm *vm, const struct step *step, union value *frame)
{
    const struct ir_global *global = step->source->global;
    union value keys[MOST_OPERANDS], value;
    if (!variable_load(vm, step->variable, gather(step, frame, keys), &value))
        value = element_create(global);
    return give(step, frame, global->type == TYPE_STRING, value);
}

static bool run_change(struct vm *vm, const struct step *step, union value *frame)
{
    union value keys[MOST_OPERANDS];
    return variable_change(vm, step->variable, gather(step, frame, keys), step->source->opcode,
                           after_keys(step, frame));
}

static bool run_add(struct vm *vm, const struct step *step, union value *frame)
{
    union value keys[MOST_OPERANDS], before;
    return variable_add(vm, step->variable, gather(step, frame, keys), after_keys(step, frame).number,
                        &before.number) &&
           give(step, frame, false, before);
}

/* NULL if it is absent or empty. */
static const struct aggregate *find_aggregate(struct vm *vm, const struct step *step, const union value *frame)
{
    union value keys[MOST_OPERANDS], value;
    bool is_there = variable_load(vm, step->variable, gather(step, frame, keys), &value);
    return is_there && value.aggregate->count ? value.aggregate : NULL;
}

static bool run_extract(struct vm *vm, const struct step *step, union value *frame)
{
    const struct aggregate *aggregate = find_aggregate(vm, step, frame);
    enum extractor extractor = step->source->extractor;
    if (!aggregate && extractor != EXTRACT_COUNT && extractor != EXTRACT_SUM)
        return vm_throw(vm, ERROR_EMPTY_AGGREGATE);
    return give(step, frame, false, number_value(aggregate ? aggregate_extract(aggregate, extractor) : 0));
}

static bool run_bucket(struct vm *vm, const struct step *step, union value *frame)
{
    const struct aggregate *aggregate = find_aggregate(vm, step, frame);
    uint64_t bucket = after_keys(step, frame).number;
    if (!aggregate)
        return vm_throw(vm, ERROR_EMPTY_AGGREGATE);
    if (bucket >= step->source->global->histogram.buckets)
        return vm_throw(vm, "histogram index out of range");
    return give(step, frame, false, number_value((int64_t)aggregate->buckets[bucket]));
}

static bool run_histogram(struct vm *vm, const struct step *step, union value *frame)
{
    const struct aggregate *aggregate = find_aggregate(vm, step, frame);
    if (!aggregate)
        return vm_throw(vm, ERROR_EMPTY_AGGREGATE);
    GString *drawing = g_string_truncate(vm->scratch, 0);
    aggregate_draw(aggregate, &step->source->global->histogram, drawing);
    return give_string(step, frame, string_create(drawing->str, drawing->len));
}

static bool run_contains(struct vm *vm, const struct step *step, union value *frame)
{
    union value keys[MOST_OPERANDS];
    bool is_there = variable_contains(vm, step->variable, gather(step, frame, keys), step->wildcards);
    return give(step, frame, false, number_value(is_there));
}

static bool run_delete(struct vm *vm, const struct step *step, union value *frame)
{
    union value keys[MOST_OPERANDS];
    variable_delete(vm, step->variable, gather(step, frame, keys), step->wildcards);
    return true;
}

static bool run_iterate(struct vm *vm, const struct step *step, union value *frame)
{
    /* Loops that are under way hold copies, which add up under recursion. */
    if (!vm_check_memory(vm))
        return false;
    union value keys[MOST_OPERANDS];
    iterator_destroy(frame[step->result].iterator);
    frame[step->result].iterator = iterator_create(vm, step->variable, gather(step, frame, keys), step->wildcards,
                                                   step->source->order, after_keys(step, frame).number);
    return true;
}

static bool run_item(struct vm *vm G_GNUC_UNUSED, const struct step *step, union value *frame)
{
    const struct iterator *iterator = frame[step->a].iterator;
    union value item = iterator_item(iterator, step->source->column);
    if (column_type(iterator->global, step->source->column) == TYPE_STRING)
        return give_string(step, frame, string_retain(item.string));
    return give(step, frame, false, item);
}

step_function *step_function_of(const struct ir_instruction *instruction)
{
    static step_function *const functions[] = {
        [IR_PRIMITIVE] = run_primitive,
        [IR_PRINT] = run_print,
        [IR_FORMAT] = run_format,
        [IR_CAUGHT] = run_caught,
        [IR_LOAD] = run_load,
        [IR_STORE] = run_change,
        [IR_ADD] = run_add,
        [IR_SAMPLE] = run_change,
        [IR_EXTRACT] = run_extract,
        [IR_BUCKET] = run_bucket,
        [IR_HISTOGRAM] = run_histogram,
        [IR_CONTAINS] = run_contains,
        [IR_DELETE] = run_delete,
        [IR_ITERATE] = run_iterate,
        [IR_ITEM] = run_item,
        [IR_THROW] = run_throw,
    };
    if (is_concatenation(instruction))
        return run_concatenation;
    if (instruction->opcode == IR_ADD && instruction->result == NO_REGISTER)
        return run_change;
    g_assert(instruction->opcode < G_N_ELEMENTS(functions) && functions[instruction->opcode]);
    return functions[instruction->opcode];
}
