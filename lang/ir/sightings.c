#include "lang/ir/sightings.h"

#include "lang/ir/query.h"

static bool is_only_named(const struct ir_function *function, int address)
{
    FOR_EACH_INSTRUCTION (instruction, function)
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (ir_same_value(instruction->operands[i], ir_reg(address)) &&
                !ir_is_primitive(instruction, PRIMITIVE_user_frame))
                return false;
    return true;
}

void drop_needless_sightings(const struct ir_program *program)
{
    g_autoptr(GPtrArray) functions = ir_kernel_functions(program);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            bool sights =
                ir_is_primitive(instruction, PRIMITIVE_user_pc) || ir_is_primitive(instruction, PRIMITIVE_user_pc_at);
            if (sights && is_only_named(function, instruction->result))
                instruction->operands[0] = ir_number(false);
        }
    }
}
