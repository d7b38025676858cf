#include "lang/ir/passes.h"

#include "lang/bpf/abi.h"
#include "lang/ir/optimise.h"
#include "lang/ir/placement.h"
#include "lang/ir/sightings.h"
#include "lang/ir/texts.h"
#include "lang/ir/timers.h"

/* Gives the handler its own copy of each function that it still calls, in which its context is known. */
static void specialise(struct ir_program *program, struct ir_handler *handler)
{
    optimise(program, handler->function, handler);
    FOR_EACH_INSTRUCTION (instruction, handler->function)
        if (instruction->opcode == IR_HAND_OFF)
            optimise(program, instruction->callee, handler);
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    ir_copy_callees(program, handler->function, callees);
    FOR_EACH (struct ir_function *, callee, callees)
        optimise(program, callee, handler);
}

static void check_for_kernel(const struct ir_instruction *instruction, struct diagnostics *diagnostics)
{
    bool needs_constant = ir_is_primitive(instruction, PRIMITIVE_context_word) ||
                          ir_is_primitive(instruction, PRIMITIVE_site_text) ||
                          ir_is_primitive(instruction, PRIMITIVE_site_number);
    if (needs_constant && instruction->operands[0].kind != VALUE_NUMBER)
        report_error(diagnostics, instruction->location, "this needs a constant argument");
    for (unsigned i = 0; instruction->opcode != IR_PRINT && i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_TEXT && strlen(instruction->operands[i].text) >= TEXT_CAPACITY)
            report_error(diagnostics, instruction->location,
                         "a kernel handler can print a literal of more than %d bytes, but not work on it",
                         TEXT_CAPACITY - 1);
}

bool ir_run_passes(struct ir_program *program, struct diagnostics *diagnostics)
{
    inline_and_optimise(program);
    place_handlers(program, diagnostics);
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            specialise(program, handler);
    drop_needless_sightings(program);
    classify_globals(program);
    add_guards(program);
    plan_timers(program);
    find_text_lengths(program);

    g_autoptr(GPtrArray) functions = ir_kernel_functions(program);
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            check_for_kernel(instruction, diagnostics);
    return !diagnostics->errors;
}
