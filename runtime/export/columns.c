/* Origins flow through registers, calls and globals, without regard to order, until nothing changes. */
#include "runtime/export/columns.h"

static const struct {
    enum primitive_id primitive;
    enum origin origin;
} sources[] = {
    {PRIMITIVE_unwind_user, FROM_STACK},
    {PRIMITIVE_kernel_stack, FROM_STACK},
    {PRIMITIVE_kernel_stack_from, FROM_STACK},
    {PRIMITIVE_user_frame, FROM_FRAME},
    {PRIMITIVE_kernel_frame, FROM_FRAME},
    {PRIMITIVE_user_pc, FROM_FRAME},
    {PRIMITIVE_user_pc_at, FROM_FRAME},
    {PRIMITIVE_execname, FROM_EXECNAME},
    {PRIMITIVE_pid, FROM_PID},
    {PRIMITIVE_tid, FROM_TID},
    {PRIMITIVE_cpu, FROM_CPU},
};

struct function_flow {
    const struct ir_function *function;
    unsigned result;
    struct {
        unsigned origins;
        const struct ir_global *iterated;
    } registers[];
};

struct inference {
    struct columns *columns;
    GHashTable *by_function;
    GPtrArray *flows;
    bool changed;
};

static struct function_flow *flow_of(struct inference *inference, const struct ir_function *function)
{
    struct function_flow *flow = g_hash_table_lookup(inference->by_function, function);
    if (!flow) {
        flow = g_malloc0(sizeof *flow + function->registers->len * sizeof flow->registers[0]);
        flow->function = function;
        g_hash_table_insert(inference->by_function, (void *)function, flow);
        g_ptr_array_add(inference->flows, flow);
    }
    return flow;
}

static void join(struct inference *inference, unsigned *into, unsigned origins)
{
    inference->changed |= (origins & ~*into) != 0;
    *into |= origins;
}

static unsigned operand(const struct function_flow *flow, const struct ir_instruction *instruction, unsigned index)
{
    if (index >= instruction->operand_count || instruction->operands[index].kind != VALUE_REGISTER)
        return 0;
    return flow->registers[instruction->operands[index].reg].origins;
}

static unsigned frames_in_operands(const struct function_flow *flow, const struct ir_instruction *instruction)
{
    unsigned origins = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        origins |= operand(flow, instruction, i);
    return origins & (FROM_STACK | FROM_FRAME);
}

static unsigned follow_primitive(const struct function_flow *flow, const struct ir_instruction *instruction)
{
    const struct primitive *primitive = instruction->primitive;
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (primitive->id == sources[i].primitive)
            return sources[i].origin;
    if (primitive_result(primitive) != 's' || !(primitive->flags & KEEPS_TOKENS))
        return 0;
    unsigned origins = frames_in_operands(flow, instruction);
    return origins || primitive->id != PRIMITIVE_render ? origins : FROM_FRAME;
}

static unsigned follow_call(struct inference *inference, const struct function_flow *flow,
                            const struct ir_instruction *call)
{
    struct function_flow *callee = flow_of(inference, call->callee);
    for (unsigned i = 0; i < call->operand_count; i++)
        join(inference, &callee->registers[i].origins, operand(flow, call, i));
    return callee->result;
}

static void follow_write(struct inference *inference, const struct function_flow *flow,
                         const struct ir_instruction *write)
{
    unsigned *origins = inference->columns[write->global->index].origins;
    for (unsigned i = 0; i < write->global->key_count + (write->opcode == IR_STORE); i++)
        join(inference, &origins[i], operand(flow, write, i));
    struct ir_value value = write->operands[write->global->key_count];
    if (write->opcode == IR_STORE || value.kind != VALUE_NUMBER || value.number != 1)
        join(inference, &origins[write->global->key_count], FROM_AMOUNT);
}

static void follow_extraction(struct inference *inference, const struct ir_instruction *extraction)
{
    struct columns *columns = &inference->columns[extraction->global->index];
    columns->count_is_read |= extraction->extractor == EXTRACT_COUNT;
    columns->sum_is_read |= extraction->extractor == EXTRACT_SUM || extraction->extractor == EXTRACT_AVG;
}

/* Gives the origins of the instruction's result. */
static unsigned follow(struct inference *inference, struct function_flow *flow,
                       const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_MOVE:
        return operand(flow, instruction, 0);
    case IR_FORMAT:
        return frames_in_operands(flow, instruction);
    case IR_PRIMITIVE:
        return follow_primitive(flow, instruction);
    case IR_CALL:
    case IR_HAND_OFF:
        return follow_call(inference, flow, instruction);
    case IR_RETURN:
        join(inference, &flow->result, operand(flow, instruction, 0));
        return 0;
    case IR_LOAD:
        return inference->columns[instruction->global->index].origins[instruction->global->key_count];
    case IR_STORE:
    case IR_ADD:
    case IR_SAMPLE:
        follow_write(inference, flow, instruction);
        return 0;
    case IR_EXTRACT:
        follow_extraction(inference, instruction);
        return 0;
    case IR_ITERATE:
        if (!flow->registers[instruction->result].iterated) {
            flow->registers[instruction->result].iterated = instruction->global;
            inference->changed = true;
        }
        return 0;
    case IR_ITEM: {
        const struct ir_global *global = flow->registers[instruction->operands[0].reg].iterated;
        return global ? inference->columns[global->index].origins[instruction->column] : 0;
    }
    default:
        return 0;
    }
}

static void follow_function(struct inference *inference, struct function_flow *flow)
{
    FOR_EACH (const struct ir_block *, block, flow->function->blocks) {
        FOR_EACH (const struct ir_instruction *, instruction, block->instructions) {
            unsigned origins = follow(inference, flow, instruction) & ~FROM_AMOUNT;
            if (origins && instruction->result != NO_REGISTER)
                join(inference, &flow->registers[instruction->result].origins, origins);
        }
    }
}

void columns_infer(const struct ir_program *program, struct columns *columns)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) flows = g_ptr_array_new_with_free_func(g_free);
    struct inference inference = {columns, by_function, flows, true};
    FOR_EACH (const struct ir_handler *, handler, program->handlers)
        flow_of(&inference, handler->function);
    while (inference.changed) {
        inference.changed = false;
        FOR_EACH (struct function_flow *, flow, flows)
            follow_function(&inference, flow);
    }
}

unsigned columns_stack_key(const struct ir_global *global, const struct columns *columns)
{
    unsigned origins = 0;
    for (unsigned i = 0; i < global->key_count; i++)
        origins |= columns->origins[i];
    if (global->type != TYPE_LONG && global->type != TYPE_AGGREGATE)
        return 0;
    return origins & FROM_STACK ? FROM_STACK : origins & FROM_FRAME;
}

const char *origin_name(unsigned origins)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (origins == sources[i].origin)
            return primitives[sources[i].primitive].name + strlen("__");
    return NULL;
}
