#include "runtime/vm/routine.h"

#include "lang/ir/liveness.h"

enum {
    STORE_LOOKAHEAD = 32,
};

struct translation {
    struct vm *vm;
    const struct ir_function *function;
    struct routine *routine;
    struct liveness *liveness;
    GArray *steps; /* the last first, because liveness is found backwards */
};

static int add_constant(struct routine *routine, union value value)
{
    g_array_append_val(routine->frame, value);
    return (int)routine->frame->len - 1;
}

/* Folding can spread one long literal over many instructions. */
static struct string *literal_of(struct vm *vm, const char *text)
{
    struct string *string = g_hash_table_lookup(vm->literals, text);
    if (!string) {
        string = text_value(text).string;
        g_hash_table_insert(vm->literals, (char *)text, string);
    }
    return string;
}

static int place_operand(struct vm *vm, struct routine *routine, struct ir_value operand)
{
    if (operand.kind == VALUE_REGISTER)
        return operand.reg;
    if (operand.kind != VALUE_TEXT)
        return add_constant(routine, number_value(operand.kind == VALUE_NUMBER ? operand.number : INT64_MAX));
    return add_constant(routine, (union value){.string = literal_of(vm, operand.text)});
}

static bool uses_global(const struct ir_instruction *instruction)
{
    return instruction->opcode >= IR_LOAD && instruction->opcode <= IR_ITERATE;
}

static enum step_code choose_code(const struct ir_function *function, const struct ir_instruction *instruction)
{
    const struct ir_global *global = instruction->global;
    bool is_own_scalar = uses_global(instruction) && !global->key_count && global->class != CLASS_KERNEL;
    switch (instruction->opcode) {
    case IR_MOVE:
        return ir_value_type(function, instruction->operands[0]) == TYPE_STRING ? STEP_MOVE_STRING : STEP_MOVE_NUMBER;
    case IR_ARITHMETIC:
        return STEP_ARITHMETIC + instruction->operation;
    case IR_BRANCH:
        return STEP_BRANCH + instruction->operation;
    case IR_JUMP:
        return STEP_JUMP;
    case IR_TICK:
        return STEP_TICK;
    case IR_NEXT:
        return STEP_NEXT;
    case IR_CALL:
        return STEP_CALL;
    case IR_RETURN:
        return STEP_RETURN;
    case IR_LOAD:
        return !is_own_scalar ? STEP_OTHER : global->type == TYPE_STRING ? STEP_LOAD_STRING : STEP_LOAD_NUMBER;
    case IR_STORE:
        return !is_own_scalar ? STEP_OTHER : global->type == TYPE_STRING ? STEP_STORE_STRING : STEP_STORE_NUMBER;
    case IR_ADD:
        return is_own_scalar ? STEP_ADD_NUMBER : STEP_OTHER;
    default:
        return STEP_OTHER;
    }
}

static bool is_dead_string(const struct translation *translation, struct ir_value value)
{
    return value.kind == VALUE_REGISTER && ir_register_type(translation->function, value.reg) == TYPE_STRING &&
           !liveness_has(translation->liveness, value.reg);
}

static void release_if_dead(struct translation *translation, const struct ir_instruction *source, struct ir_value value)
{
    struct step release = {.code = STEP_RELEASE, .result = value.reg, .source = source};
    if (is_dead_string(translation, value))
        g_array_append_val(translation->steps, release);
}

static void translate_instruction(struct translation *translation, const struct ir_instruction *instruction)
{
    struct routine *routine = translation->routine;
    unsigned count = instruction->operand_count;
    int *operands = ARENA_NEW(translation->vm->arena, int, MAX(count, 2));
    struct step step = {.code = choose_code(translation->function, instruction),
                        .result = instruction->result,
                        .source = instruction,
                        .operands = operands};
    for (unsigned i = 0; i < count; i++) {
        operands[i] = place_operand(translation->vm, routine, instruction->operands[i]);
        if (instruction->operands[i].kind == VALUE_NONE && i < instruction->global->key_count)
            step.wildcards |= 1U << i;
    }
    step.a = operands[0];
    step.b = operands[1];
    step.takes_left = is_concatenation(instruction) && is_dead_string(translation, instruction->operands[0]);
    if (step.code == STEP_OTHER)
        step.run = step_function_of(instruction);
    if (uses_global(instruction))
        step.variable = &translation->vm->variables[instruction->global->index];
    if (step.result == NO_REGISTER)
        step.result = add_constant(routine, NO_VALUE);
    else
        release_if_dead(translation, instruction, ir_reg(step.result));
    for (unsigned i = step.takes_left; i < count && instruction->opcode < IR_JUMP; i++)
        release_if_dead(translation, instruction, instruction->operands[i]);
    g_array_append_val(translation->steps, step);
}

static bool only_computes(const struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_PRIMITIVE)
        return !(instruction->primitive->flags & ~KEEPS_TOKENS);
    return instruction->opcode == IR_MOVE || instruction->opcode == IR_ARITHMETIC || instruction->opcode == IR_FORMAT;
}

/* In `g[k] .= x`, the array's own reference would keep the string from growing in place. */
static const struct step *find_store(const struct step *concatenation)
{
    const struct step *step = concatenation + 1;
    bool is_next = true;
    for (; step - concatenation < STORE_LOOKAHEAD && only_computes(step->source); step++)
        is_next &= step->code == STEP_RELEASE;
    const struct ir_global *global = step->source->global;
    if (step->source->opcode != IR_STORE || global->type != TYPE_STRING || global->class == CLASS_KERNEL)
        return NULL;
    for (unsigned i = 0; i < global->key_count; i++)
        if (!is_next || step->operands[i] == concatenation->result)
            return NULL;
    return step;
}

/* `ends` gives, for each block, how many steps there are from its start to the routine's end. */
static const struct step *link_steps(struct arena *arena, const GArray *reversed, const guint *ends)
{
    guint count = reversed->len;
    struct step *steps = ARENA_NEW(arena, struct step, count);
    for (guint i = 0; i < count; i++)
        steps[i] = g_array_index(reversed, struct step, count - 1 - i);
    for (struct step *step = steps; step < steps + count; step++) {
        const struct ir_instruction *source = step->source;
        for (int i = 0; i < 2; i++)
            step->targets[i] = source->targets[i] ? steps + count - ends[source->targets[i]->index] : NULL;
        step->on_error = source->on_error ? steps + count - ends[source->on_error->index] : NULL;
        if (step->code == STEP_OTHER && is_concatenation(source))
            step->store = find_store(step);
    }
    return steps;
}

static void place_registers(struct routine *routine)
{
    for (int reg = 0; reg < (int)routine->function->registers->len; reg++) {
        enum type type = ir_register_type(routine->function, reg);
        add_constant(routine, (union value){.string = type == TYPE_STRING ? empty_string : NULL});
        if (type == TYPE_STRING || type == TYPE_ITERATOR)
            g_array_append_val(type == TYPE_STRING ? routine->strings : routine->iterators, reg);
    }
}

static struct routine *translate(struct vm *vm, const struct ir_function *function)
{
    struct routine *routine = g_new(struct routine, 1);
    *routine = (struct routine){.function = function,
                                .frame = g_array_new(FALSE, FALSE, sizeof(union value)),
                                .strings = g_array_new(FALSE, FALSE, sizeof(int)),
                                .iterators = g_array_new(FALSE, FALSE, sizeof(int))};
    place_registers(routine);

    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autofree guint *ends = g_new(guint, function->blocks->len);
    struct translation translation = {vm, function, routine, liveness_create(function), steps};
    for (guint index = function->blocks->len; index--;) {
        const struct ir_block *block = function->blocks->pdata[index];
        liveness_start(translation.liveness, block);
        for (guint i = block->instructions->len; i--;) {
            const struct ir_instruction *instruction = block->instructions->pdata[i];
            if (instruction->opcode != IR_JUMP || instruction->targets[0]->index != index + 1)
                translate_instruction(&translation, instruction);
            liveness_step_back(translation.liveness, instruction);
        }
        ends[index] = steps->len;
    }
    liveness_destroy(translation.liveness);
    routine->steps = link_steps(vm->arena, steps, ends);
    return routine;
}

const struct routine *routine_of(struct vm *vm, const struct ir_function *function)
{
    struct routine *routine = g_hash_table_lookup(vm->routines, function);
    if (!routine) {
        routine = translate(vm, function);
        g_hash_table_insert(vm->routines, (void *)function, routine);
    }
    return routine;
}

void routine_destroy(struct routine *routine)
{
    g_array_unref(routine->frame);
    g_array_unref(routine->strings);
    g_array_unref(routine->iterators);
    g_free(routine);
}
