#include "lang/ir/sightings.h"

#include "lang/bpf/abi.h"
#include "lang/ir/edit.h"

static bool is_only_named(const struct ir_function *function, int address)
{
    FOR_EACH_INSTRUCTION (instruction, function)
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (ir_same_value(instruction->operands[i], ir_reg(address)) &&
                !ir_is_primitive(instruction, PRIMITIVE_user_frame))
                return false;
    return true;
}

/* Whether a hand-off may be unable to take the answer along. */
static bool is_hard_question(const struct ir_instruction *instruction, bool is_in_callee)
{
    if (!ir_has_flag(instruction, OF_EVENT | READS_MEMORY))
        return false;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (is_in_callee || (instruction->operands[i].kind == VALUE_REGISTER && !ir_has_flag(instruction, USES_STACKS)))
            return true;
    return false;
}

static bool is_free_to_move(const struct ir_instruction *instruction, bool is_in_callee, const uint8_t *kernel_uses)
{
    const struct ir_global *global = ir_accessed_global(instruction);
    unsigned uses = global && global->class != CLASS_HIT ? kernel_uses[global->index] : 0;
    return !((uses & WRITES) && (uses & (READS | ASSIGNS))) && !is_hard_question(instruction, is_in_callee);
}

static bool can_hand_off_freely(const struct ir_function *handler, struct ir_block *rest, const uint8_t *kernel_uses)
{
    g_autofree bool *in_rest = ir_reachable(handler, rest, NULL);
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    FOR_EACH_INSTRUCTION (instruction, handler) {
        if (!in_rest[instruction_block->index])
            continue;
        if (!is_free_to_move(instruction, false, kernel_uses))
            return false;
        if (instruction->opcode == IR_CALL)
            g_ptr_array_add(callees, instruction->callee);
    }
    ir_add_callees(callees);
    FOR_EACH (struct ir_function *, callee, callees)
        FOR_EACH_INSTRUCTION (instruction, callee)
            if (!is_free_to_move(instruction, true, kernel_uses))
                return false;
    return true;
}

/* if (address == ADDRESS_PENDING) address = frame_address(user_addresses(is_leaving), depth) */
static void add_hand_off(struct ir_program *program, struct ir_function *function, struct ir_block *block,
                         struct ir_block *rest)
{
    struct ir_instruction *taking = block->instructions->pdata[block->instructions->len - 1];
    struct ir_block *now = ir_add_block(program, function), *late = ir_add_block(program, function);
    int result = taking->result, stack = ir_add_register(function, TYPE_STRING, NULL);
    taking->operands[0] = ir_number(ADDRESS_MAY_HAND_OFF);
    taking->result = ir_add_register(function, TYPE_LONG, NULL);
    ir_append(program, block,
              (struct ir_instruction){.opcode = IR_BRANCH,
                                      .result = NO_REGISTER,
                                      .operation = OP_EQUAL,
                                      IR_OPERANDS(ir_reg(taking->result), ir_number(ADDRESS_PENDING)),
                                      .targets = {late, now}});
    ir_append_move(program, now, result, ir_reg(taking->result), taking->location);
    ir_append_jump(program, now, rest);
    ir_append(program, late,
              (struct ir_instruction){IR_PRIMITIVE, stack, IR_OPERANDS(taking->operands[1]),
                                      .primitive = &primitives[PRIMITIVE_user_addresses],
                                      .location = taking->location});
    ir_append(program, late,
              (struct ir_instruction){IR_PRIMITIVE, result, IR_OPERANDS(ir_reg(stack), taking->operands[2]),
                                      .primitive = &primitives[PRIMITIVE_frame_address], .location = taking->location});
    ir_append_jump(program, late, rest);
}

static void hand_off_in(struct ir_program *program, struct ir_function *handler, const uint8_t *kernel_uses)
{
    FOR_EACH_INSTRUCTION (taking, handler) {
        if (!ir_is_primitive(taking, PRIMITIVE_user_pc_at) || is_only_named(handler, taking->result))
            continue;
        struct ir_block *rest = ir_split_block(program, handler, taking_block, taking_index + 1);
        ir_append_jump(program, taking_block, rest);
        if (can_hand_off_freely(handler, rest, kernel_uses)) {
            g_ptr_array_set_size(taking_block->instructions, (int)taking_index + 1);
            add_hand_off(program, handler, taking_block, rest);
        }
    }
}

void hand_off_pending_frames(struct ir_program *program)
{
    g_autofree uint8_t *kernel_uses = ir_global_uses(program, ir_kernel_functions(program));
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            hand_off_in(program, handler->function, kernel_uses);
}

void drop_needless_sightings(const struct ir_program *program)
{
    g_autoptr(GPtrArray) functions = ir_kernel_functions(program);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            bool sights =
                ir_is_primitive(instruction, PRIMITIVE_user_pc) || ir_is_primitive(instruction, PRIMITIVE_user_pc_at);
            if (sights && is_only_named(function, instruction->result))
                instruction->operands[0] = ir_number(ADDRESS_IS_NAMED);
        }
    }
}
