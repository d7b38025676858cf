/*
 * Splits a handler. The rest becomes a function whose parameters are the live registers, the per-hit globals, and
 * what it would have asked of the event: those instructions are run ahead, in the kernel, and their results are
 * carried along. A read that fails there fails again at its own place in the rest.
 */
#include "lang/ir/liveness.h"
#include "lang/ir/optimise.h"
#include "lang/ir/placement.h"

/* An instruction of the rest that has been run ahead. */
struct capture {
    bool is_possible;
    int value, failed; /* registers of the handler; `failed` only if it may fail */
    struct ir_value address;
};

struct splitter {
    struct ir_program *program;
    const struct ir_handler *probe;
    struct ir_function *handler;
    const struct ir_function *original; /* a copy of the handler from before any split, with the same numbering */
    struct diagnostics *diagnostics;
    struct ir_instruction **sole_definitions;

    struct ir_block *kernel_block; /* where instructions that are run ahead go */
    bool *in_rest, *is_live;
    unsigned *definition_counts; /* in the rest */
    struct place *definitions;
    GHashTable *captures;
    GArray *arguments; /* of struct ir_value */
};

struct place {
    const struct ir_block *block;
    unsigned index;
};

static bool is_about_event(const struct ir_instruction *instruction)
{
    if (ir_is_primitive(instruction, PRIMITIVE_hook) || ir_is_primitive(instruction, PRIMITIVE_site_text) ||
        ir_is_primitive(instruction, PRIMITIVE_site_number))
        return false;
    return ir_has_flag(instruction, OF_EVENT | READS_MEMORY);
}

static const struct capture *capture(struct splitter *splitter, struct place place);

/* The operand's value at `use`, as the kernel can know it at the split; or VALUE_NONE. */
static struct ir_value value_ahead(struct splitter *splitter, struct ir_value operand, struct place use)
{
    if (operand.kind != VALUE_REGISTER || !splitter->definition_counts[operand.reg])
        return operand;
    struct place definition = use;
    while (definition.index > 0) {
        const struct ir_instruction *earlier = use.block->instructions->pdata[--definition.index];
        if (earlier->result == operand.reg)
            break;
    }
    const struct ir_instruction *nearest = use.block->instructions->pdata[definition.index];
    if (definition.index == use.index || nearest->result != operand.reg) {
        bool is_only = splitter->definition_counts[operand.reg] == 1 && !splitter->is_live[operand.reg];
        if (!is_only && !splitter->sole_definitions[operand.reg])
            return (struct ir_value){0};
        definition = splitter->definitions[operand.reg];
    }
    const struct capture *captured = capture(splitter, definition);
    return captured->is_possible ? ir_reg(captured->value) : (struct ir_value){0};
}

static bool can_run_ahead(const struct ir_function *function, const struct ir_instruction *instruction)
{
    if (instruction->opcode != IR_PRIMITIVE)
        return instruction->opcode == IR_MOVE || instruction->opcode == IR_ARITHMETIC;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_REGISTER &&
            ir_register_at(function, instruction->operands[i].reg)->text.deferred)
            return false;
    return instruction->primitive->places != PLACES_USER && !ir_has_flag(instruction, HAS_EFFECT);
}

static void run_ahead(struct splitter *splitter, struct ir_instruction instruction, enum type type,
                      struct capture *captured)
{
    struct ir_program *program = splitter->program;
    captured->value = instruction.result = ir_add_register(splitter->handler, type, NULL);
    instruction.on_error = NULL;
    if (!ir_has_flag(&instruction, MAY_FAIL)) {
        ir_append(program, splitter->kernel_block, instruction);
        return;
    }
    bool has_address = primitive_parameters(instruction.primitive)[0] == 'l';
    captured->address = has_address ? instruction.operands[0] : ir_number(0);
    captured->failed = ir_add_register(splitter->handler, TYPE_LONG, NULL);
    instruction.on_error = ir_add_block(program, splitter->handler);
    ir_append_move(program, splitter->kernel_block, captured->value, ir_default(type), instruction.location);
    ir_append_move(program, splitter->kernel_block, captured->failed, ir_number(1), instruction.location);
    ir_append(program, splitter->kernel_block, instruction);
    ir_append_move(program, splitter->kernel_block, captured->failed, ir_number(0), instruction.location);
    ir_append_jump(program, splitter->kernel_block, instruction.on_error);
    splitter->kernel_block = instruction.on_error;
}

static const struct capture *capture(struct splitter *splitter, struct place place)
{
    struct ir_instruction *original = place.block->instructions->pdata[place.index];
    struct capture *captured = g_hash_table_lookup(splitter->captures, original);
    if (captured)
        return captured;
    captured = g_new0(struct capture, 1);
    g_hash_table_insert(splitter->captures, original, captured);
    if (!can_run_ahead(splitter->original, original))
        return captured;
    struct ir_instruction instruction = *original;
    g_autofree struct ir_value *operands = instruction.operands = g_new(struct ir_value, original->operand_count + 1);
    for (unsigned i = 0; i < original->operand_count; i++) {
        operands[i] = value_ahead(splitter, original->operands[i], place);
        if (operands[i].kind == VALUE_NONE)
            return captured;
    }
    captured->is_possible = true;
    bool has_result = original->result != NO_REGISTER;
    run_ahead(splitter, instruction, has_result ? ir_register_type(splitter->original, original->result) : TYPE_LONG,
              captured);
    return captured;
}

/* Some primitives give a right, if poorer, answer in user space too. */
static void refuse_unless_answerable(struct splitter *splitter, const struct ir_instruction *instruction,
                                     const struct ir_block *split)
{
    if (instruction->primitive->places == PLACES_BOTH && !ir_has_flag(instruction, READS_MEMORY))
        return;
    const struct ir_instruction *cause = split->instructions->pdata[0];
    report_error(splitter->diagnostics, instruction->location,
                 "this needs the traced task, but runs in user space, after the task has moved on");
    report_note(splitter->diagnostics, cause->location, "the handler continues in user space from here");
    report_help(splitter->diagnostics, "read the value into a variable before that point");
}

/* Calls `visit` for each instruction of the rest. */
static void walk_rest(struct splitter *splitter, void (*visit)(struct splitter *, struct place, void *), void *context)
{
    FOR_EACH (struct ir_block *, block, splitter->original->blocks)
        for (unsigned i = 0; splitter->in_rest[block->index] && i < block->instructions->len; i++)
            visit(splitter, (struct place){block, i}, context);
}

static void note_definition(struct splitter *splitter, struct place place, void *unused)
{
    (void)unused;
    const struct ir_instruction *instruction = place.block->instructions->pdata[place.index];
    if (instruction->result == NO_REGISTER)
        return;
    splitter->definition_counts[instruction->result]++;
    splitter->definitions[instruction->result] = place;
}

struct rest {
    struct ir_function *function;
    struct ir_block *entry;
    const struct ir_block *split;
    struct ir_copy copy;
    GArray *parameters; /* registers, in the order of the arguments */
};

/* Sends a value along, and gives it as the rest sees it. */
static struct ir_value carry(struct splitter *splitter, struct rest *rest, struct ir_value value)
{
    if (value.kind != VALUE_REGISTER)
        return value;
    int parameter = ir_add_register(rest->function, ir_value_type(splitter->handler, value), NULL);
    g_array_append_val(splitter->arguments, value);
    g_array_append_val(rest->parameters, parameter);
    return ir_reg(parameter);
}

/* rethrow(value, failed, address) gives the value, or fails as the read did. */
static struct ir_function *make_rethrow(struct ir_program *program, enum type type, struct location location)
{
    struct ir_function *function = ir_new_function(program, "rethrow", location);
    function->result = type;
    function->parameter_count = 3;
    struct ir_value value = ir_reg(ir_add_register(function, type, NULL));
    struct ir_value failed = ir_reg(ir_add_register(function, TYPE_LONG, NULL));
    struct ir_value address = ir_reg(ir_add_register(function, TYPE_LONG, NULL));
    struct ir_block *test = ir_add_block(program, function), *bad = ir_add_block(program, function),
                    *good = ir_add_block(program, function);
    ir_append(program, test,
              (struct ir_instruction){.opcode = IR_BRANCH,
                                      .result = NO_REGISTER,
                                      .operation = OP_EQUAL,
                                      IR_OPERANDS(failed, ir_number(0)),
                                      .targets = {good, bad}});
    ir_append(program, bad,
              (struct ir_instruction){.opcode = IR_THROW,
                                      .result = NO_REGISTER,
                                      IR_OPERANDS(ir_text(ERROR_READ_FAULT), address),
                                      .location = location});
    ir_append(program, good, (struct ir_instruction){.opcode = IR_RETURN, .result = NO_REGISTER, IR_OPERANDS(value)});
    return function;
}

/* For ustack(n) with an `n` that only the rest knows: the whole stack comes along. */
static bool carry_whole_stack(struct splitter *splitter, struct rest *rest, struct place place,
                              struct ir_instruction *copy)
{
    struct ir_instruction question = *(struct ir_instruction *)place.block->instructions->pdata[place.index];
    if (!ir_is_primitive(&question, PRIMITIVE_user_pc_at))
        return false;
    struct ir_value is_leaving = value_ahead(splitter, question.operands[1], place);
    if (is_leaving.kind == VALUE_NONE)
        return false;
    question.primitive = &primitives[PRIMITIVE_user_addresses];
    question.operands = &is_leaving;
    question.operand_count = 1;
    struct capture stack;
    run_ahead(splitter, question, TYPE_STRING, &stack);
    copy->primitive = &primitives[PRIMITIVE_frame_address];
    copy->operands[0] = carry(splitter, rest, ir_reg(stack.value));
    copy->operands[1] = copy->operands[2];
    copy->operand_count = 2;
    return true;
}

static void carry_event(struct splitter *splitter, struct place place, void *context)
{
    struct rest *rest = context;
    struct ir_program *program = splitter->program;
    const struct ir_instruction *original = place.block->instructions->pdata[place.index];
    if (!is_about_event(original))
        return;
    const struct capture *captured = capture(splitter, place);
    const struct ir_block *block = rest->function->blocks->pdata[rest->copy.first_block + place.block->index];
    struct ir_instruction *copy = block->instructions->pdata[place.index];
    if (!captured->is_possible) {
        if (!carry_whole_stack(splitter, rest, place, copy))
            refuse_unless_answerable(splitter, original, rest->split);
        return;
    }
    struct ir_value value = carry(splitter, rest, ir_reg(captured->value));
    if (!ir_has_flag(original, MAY_FAIL)) {
        ir_become_move(program, copy, value);
        return;
    }
    struct ir_value failed = carry(splitter, rest, ir_reg(captured->failed));
    struct ir_value operands[] = {value, failed, carry(splitter, rest, captured->address)};
    copy->opcode = IR_CALL;
    copy->callee = make_rethrow(program, ir_value_type(rest->function, value), copy->location);
    copy->operands = arena_copy(program->arena, operands, sizeof operands);
    copy->operand_count = G_N_ELEMENTS(operands);
}

/* A per-hit global that the kernel sets to the answer of a primitive with constant arguments. */
static struct ir_global *answer_ahead(struct splitter *splitter, const struct ir_instruction *question, enum type type)
{
    struct ir_program *program = splitter->program;
    struct ir_global *answer = ir_add_global(program, question->primitive->name, question->location);
    answer->type = type;
    answer->class = CLASS_HIT;
    struct capture captured;
    run_ahead(splitter, *question, type, &captured);
    ir_append(program, splitter->kernel_block,
              (struct ir_instruction){
                  .opcode = IR_STORE, .result = NO_REGISTER, IR_OPERANDS(ir_reg(captured.value)), .global = answer});
    return answer;
}

static bool has_variable_operand(const struct ir_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_REGISTER)
            return true;
    return false;
}

/* Functions that could not be inlined ask their questions of per-hit globals. */
static void answer_callees(struct splitter *splitter, struct rest *rest)
{
    struct ir_global *answers[PRIMITIVE_COUNT] = {0};
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    ir_copy_callees(splitter->program, rest->function, callees);
    FOR_EACH (struct ir_function *, callee, callees) {
        optimise(splitter->program, callee, splitter->probe);
        FOR_EACH_INSTRUCTION (question, callee) {
            if (!is_about_event(question))
                continue;
            if (has_variable_operand(question) || ir_has_flag(question, MAY_FAIL)) {
                refuse_unless_answerable(splitter, question, rest->split);
                continue;
            }
            struct ir_global **answer = &answers[question->primitive->id];
            if (!*answer || question->operand_count)
                *answer = answer_ahead(splitter, question, ir_register_type(callee, question->result));
            question->opcode = IR_LOAD;
            question->operand_count = 0;
            question->global = *answer;
        }
    }
}

static void carry_hit_globals(struct splitter *splitter, struct rest *rest)
{
    struct ir_program *program = splitter->program;
    g_autofree bool *is_read = ir_globals_read(program, rest->function);
    FOR_EACH (struct ir_global *, global, program->globals) {
        if (global->class != CLASS_HIT || !is_read[global->index])
            continue;
        int reg = ir_add_register(splitter->handler, global->type, NULL);
        ir_append(program, splitter->kernel_block,
                  (struct ir_instruction){.opcode = IR_LOAD, .result = reg, .global = global});
        struct ir_value value = carry(splitter, rest, ir_reg(reg));
        ir_insert(
            program, rest->entry, 0,
            (struct ir_instruction){.opcode = IR_STORE, .result = NO_REGISTER, IR_OPERANDS(value), .global = global});
    }
}

/* Parameters are a function's first registers, but these were made as the need arose: wrap them in a new function. */
static struct ir_function *finish_rest(struct ir_program *program, const struct rest *rest)
{
    struct ir_function *function = ir_new_function(program, "rest", rest->function->location);
    function->parameter_count = rest->parameters->len;
    for (unsigned i = 0; i < rest->parameters->len; i++)
        ir_add_register(function, ir_register_type(rest->function, g_array_index(rest->parameters, int, i)), NULL);
    struct ir_block *entry = ir_add_block(program, function);
    struct ir_copy copy = ir_copy_body(program, function, rest->function);
    for (unsigned i = 0; i < rest->parameters->len; i++)
        ir_append_move(program, entry, copy.first_register + g_array_index(rest->parameters, int, i), ir_reg((int)i),
                       function->location);
    ir_append_jump(program, entry, function->blocks->pdata[copy.first_block]);
    return function;
}

static void split_at(struct splitter *splitter, struct ir_block *split, const GArray *live)
{
    struct ir_program *program = splitter->program;
    unsigned registers = splitter->original->registers->len + 1;
    g_autofree bool *in_rest = splitter->in_rest = ir_reachable(splitter->original, split, NULL);
    g_autofree bool *is_live = splitter->is_live = g_new0(bool, registers);
    g_autofree unsigned *counts = splitter->definition_counts = g_new0(unsigned, registers);
    g_autofree struct place *definitions = splitter->definitions = g_new0(struct place, registers);
    g_autoptr(GHashTable) captures = splitter->captures = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) arguments = splitter->arguments = g_array_new(FALSE, FALSE, sizeof(struct ir_value));
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(int));
    splitter->kernel_block = splitter->handler->blocks->pdata[split->index];
    g_ptr_array_set_size(splitter->kernel_block->instructions, 0);

    struct location location = ((const struct ir_instruction *)split->instructions->pdata[0])->location;
    struct rest rest = {ir_new_function(program, "rest", location), .split = split, .parameters = parameters};
    rest.entry = ir_add_block(program, rest.function);
    rest.copy = ir_copy_body(program, rest.function, splitter->original);
    for (unsigned i = 0; i < live->len; i++) {
        int reg = g_array_index(live, int, i);
        is_live[reg] = true;
        ir_append_move(program, rest.entry, rest.copy.first_register + reg, carry(splitter, &rest, ir_reg(reg)),
                       location);
    }
    walk_rest(splitter, note_definition, NULL);
    walk_rest(splitter, carry_event, &rest);
    ir_append_jump(program, rest.entry, rest.function->blocks->pdata[rest.copy.first_block + split->index]);
    simplify_flow(rest.function);
    answer_callees(splitter, &rest);
    carry_hit_globals(splitter, &rest);

    ir_append(program, splitter->kernel_block,
              (struct ir_instruction){.opcode = IR_HAND_OFF,
                                      .result = NO_REGISTER,
                                      .operand_count = arguments->len,
                                      .operands = (struct ir_value *)arguments->data,
                                      .callee = finish_rest(program, &rest),
                                      .location = location});
}

void hand_off_at(struct ir_program *program, struct ir_handler *handler, const bool *splits,
                 struct diagnostics *diagnostics)
{
    const struct ir_function *original = ir_clone(program, handler->function);
    g_autofree struct ir_instruction **sole_definitions = ir_sole_definitions(original);
    g_autofree bool *in_kernel = ir_reachable(original, original->blocks->pdata[0], splits);
    struct liveness *liveness = liveness_create(original);
    struct splitter splitter = {.program = program,
                                .probe = handler,
                                .handler = handler->function,
                                .original = original,
                                .diagnostics = diagnostics,
                                .sole_definitions = sole_definitions};
    FOR_EACH (struct ir_block *, block, original->blocks)
        if (splits[block->index] && in_kernel[block->index])
            split_at(&splitter, block, liveness_at_start(liveness, block));
    liveness_destroy(liveness);
}
