#include "lang/ir/passes.h"

#include "lang/bpf/abi.h"
#include "lang/ir/liveness.h"
#include "lang/ir/optimise.h"
#include "lang/ir/placement.h"
#include "lang/ir/sightings.h"
#include "lang/ir/texts.h"
#include "lang/ir/timers.h"
#include "lang/limits.h"

enum {
    WORTH_MEASURING = 10000, /* a function's registers times its blocks */
};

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

static bool check_size(const struct ir_program *program, struct diagnostics *diagnostics)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        g_ptr_array_add(functions, handler->function);
    ir_add_callees(functions);
    size_t left = MAX_LIVE_VALUES;
    FOR_EACH (struct ir_function *, function, functions) {
        if ((size_t)function->registers->len * function->blocks->len < WORTH_MEASURING)
            continue;
        simplify_flow(function);
        size_t size = liveness_size(function, left);
        if (size > left) {
            report_error(diagnostics, function->location, "this keeps too many variables across too many branches");
            report_help(diagnostics, "split it into functions, or keep the values in an array");
            return false;
        }
        left -= size;
    }
    return true;
}

bool ir_run_passes(struct ir_program *program, struct diagnostics *diagnostics)
{
    if (!check_size(program, diagnostics))
        return false;
    inline_and_optimise(program);
    hand_off_pending_frames(program);
    place_handlers(program, diagnostics);
    if (diagnostics->errors)
        return false;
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
