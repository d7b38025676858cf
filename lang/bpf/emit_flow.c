/* Jumps, errors, calls and returns, as turns of the state machine where they need to be (frame.h). */
#include "lang/bpf/emitter.h"

enum {
    LOOP_AGAIN = 0,
    LOOP_DONE = 1,
};

uint32_t add_origin(struct emitter *emitter)
{
    struct origin origin = {emitter->handler, emitter->plan->function, emitter->instruction};
    return g_array_append_val(emitter->layout->origins, origin)->len - 1;
}

static void end_turn(struct emitter *emitter, int how)
{
    emit_number(&emitter->assembler, R0, how);
    emit_exit(&emitter->assembler);
}

void emit_continue_at(struct emitter *emitter, uint32_t state)
{
    emit_store_number(&emitter->assembler, BPF_W, SLOT, IN_SLOT(state), (int32_t)state);
    end_turn(emitter, LOOP_AGAIN);
}

void place_state(struct emitter *emitter, uint32_t state)
{
    place_entry(&emitter->assembler, g_array_index(emitter->states, label, state & ((1 << SEGMENT_SHIFT) - 1)));
}

void emit_end_of_hit(struct emitter *emitter)
{
    if (emitter->frame->is_machine)
        end_turn(emitter, LOOP_DONE);
    else
        emit_jump(&emitter->assembler, emitter->end);
}

void emit_ignore_hit(struct emitter *emitter)
{
    emit_store_number(&emitter->assembler, BPF_W, SLOT, IN_SLOT(is_ignored), 1);
    emit_end_of_hit(emitter);
}

static bool is_ahead(const struct emitter *emitter, const struct ir_block *block)
{
    const struct block_plan *target = &emitter->plan->blocks[block->index];
    return target->position > emitter->position && target->segment == emitter->segment;
}

static void emit_goto(struct emitter *emitter, const struct ir_block *block)
{
    if (is_ahead(emitter, block))
        emit_jump(&emitter->assembler, emitter->blocks[block->index]);
    else
        emit_continue_at(emitter, emitter->plan->blocks[block->index].state);
}

static bool is_next(const struct emitter *emitter, const struct ir_block *block)
{
    return emitter->plan->blocks[block->index].position == emitter->position + 1;
}

/* Points `to` at the entry for R0 in the stack of saved frames. The bound is for the verifier. */
static void point_at_saved(struct emitter *emitter, enum machine_register to)
{
    struct assembler *assembler = &emitter->assembler;
    label is_within = new_label(assembler);
    emit_branch_number(assembler, BPF_JLT, R0, (int32_t)MAX(emitter->layout->program->limits.nesting, 1), is_within);
    emit_end_of_hit(emitter);
    place_label(assembler, is_within);
    emit_alu_number(assembler, BPF_MUL, R0, emitter->frame->saved_size);
    emit_address(emitter, to, in_frame(emitter->frame->saved));
    emit_alu(assembler, BPF_ADD, to, R0);
}

void emit_function_entry(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct function_plan *plan = emitter->plan;
    place_state(emitter, plan->entry_state);
    if (plan->function->is_recursive) {
        emit_load(assembler, BPF_W, R0, SLOT, IN_SLOT(depth));
        emit_move(assembler, R1, R0);
        emit_alu_number(assembler, BPF_ADD, R1, 1);
        emit_store(assembler, BPF_W, SLOT, IN_SLOT(depth), R1);
        point_at_saved(emitter, R1);
        emit_address(emitter, R3, in_frame(plan->start));
        copy_bytes(emitter, plan->size);
    }
    emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(return_state));
    emit_store(assembler, BPF_W, SLOT, plan->return_state, R1);
    int offset = emitter->frame->arguments;
    for (int reg = 0; reg < (int)plan->function->parameter_count; reg++) {
        fetch_value(emitter, reg, SLOT, offset);
        offset += (int)register_room(plan->function, reg);
    }
}

static void emit_leave(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct function_plan *plan = emitter->plan;
    if (plan == emitter->frame->functions) {
        emit_end_of_hit(emitter);
        return;
    }
    emit_load(assembler, BPF_W, R1, SLOT, plan->return_state);
    emit_store(assembler, BPF_W, SLOT, IN_SLOT(state), R1);
    if (plan->function->is_recursive) {
        emit_load(assembler, BPF_W, R0, SLOT, IN_SLOT(depth));
        emit_alu_number(assembler, BPF_SUB, R0, 1);
        emit_store(assembler, BPF_W, SLOT, IN_SLOT(depth), R0);
        point_at_saved(emitter, R3);
        emit_address(emitter, R1, in_frame(plan->start));
        copy_bytes(emitter, plan->size);
    }
    end_turn(emitter, LOOP_AGAIN);
}

/* `has_thrown` is set only while an error is on its way out of a function. */
static void pass_error_on(struct emitter *emitter)
{
    const struct ir_block *catch = emitter->instruction->on_error;
    emit_store_number(&emitter->assembler, BPF_W, SLOT, IN_SLOT(has_thrown), !catch);
    emitter->can_fail |= !catch;
    if (catch)
        emit_goto(emitter, catch);
    else
        emit_leave(emitter);
}

void emit_throw(struct emitter *emitter, struct ir_value message, bool has_address)
{
    store_value(emitter, SLOT, emitter->frame->error, message);
    uint32_t flags =
        (has_address ? ERROR_HAS_ADDRESS : 0) | (is_in_script(emitter->instruction->location) ? 0 : ERROR_IN_LIBRARY);
    emit_store_number(&emitter->assembler, BPF_W, SLOT, IN_SLOT(error_origin),
                      (int32_t)(add_origin(emitter) << ERROR_ORIGIN_SHIFT | flags));
    pass_error_on(emitter);
}

void emit_throw_unless(struct emitter *emitter, int condition, enum machine_register reg, int32_t number,
                       const char *message)
{
    label fine = new_label(&emitter->assembler);
    emit_branch_number(&emitter->assembler, condition, reg, number, fine);
    emit_throw(emitter, ir_text(message), false);
    place_label(&emitter->assembler, fine);
}

static void spend_action(struct emitter *emitter)
{
    emit_load(&emitter->assembler, BPF_DW, R1, SLOT, IN_SLOT(actions_left));
    emit_throw_unless(emitter, BPF_JNE, R1, 0, ERROR_ACTIONS);
    emit_alu_number(&emitter->assembler, BPF_SUB, R1, 1);
    emit_store(&emitter->assembler, BPF_DW, SLOT, IN_SLOT(actions_left), R1);
}

static void claim_library_error(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    label keep = new_label(assembler);
    emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(error_origin));
    emit_alu_number(assembler, BPF_AND, R1, ERROR_IN_LIBRARY | ERROR_HAS_ADDRESS);
    emit_branch_number(assembler, BPF_JLT, R1, ERROR_IN_LIBRARY, keep);
    emit_alu_number(assembler, BPF_XOR, R1, (int32_t)(add_origin(emitter) << ERROR_ORIGIN_SHIFT | ERROR_IN_LIBRARY));
    emit_store(assembler, BPF_W, SLOT, IN_SLOT(error_origin), R1);
    place_label(assembler, keep);
}

static void emit_function_call(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct ir_instruction *call = emitter->instruction;
    if (call->callee->is_recursive) {
        emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(depth));
        emit_throw_unless(emitter, BPF_JLT, R1, (int32_t)emitter->layout->program->limits.nesting, ERROR_NESTING);
        spend_action(emitter);
    }
    int offset = emitter->frame->arguments;
    for (unsigned i = 0; i < call->operand_count; i++) {
        store_value(emitter, SLOT, offset, call->operands[i]);
        offset += (int)register_room(call->callee, (int)i);
    }
    uint32_t return_state = emitter->segment << SEGMENT_SHIFT | emitter->states->len;
    label returned = new_label(assembler), succeeded = new_label(assembler);
    g_array_append_val(emitter->states, returned);
    emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(return_state), (int32_t)return_state);
    emit_continue_at(emitter, frame_plan_of(emitter->frame, call->callee)->entry_state);

    place_state(emitter, return_state);
    emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(has_thrown));
    emit_branch_number(assembler, BPF_JEQ, R1, 0, succeeded);
    if (is_in_script(call->location))
        claim_library_error(emitter);
    pass_error_on(emitter);
    place_label(assembler, succeeded);
    fetch_value(emitter, call->result, SLOT, emitter->frame->arguments);
}

static void emit_conditional(struct emitter *emitter)
{
    struct ir_block *const *targets = emitter->instruction->targets;
    bool outcome = !is_next(emitter, targets[0]);
    const struct ir_block *taken = targets[!outcome], *otherwise = targets[outcome];
    if (is_ahead(emitter, taken)) {
        emit_comparison(emitter, outcome, emitter->blocks[taken->index]);
    } else {
        label not_taken = new_label(&emitter->assembler);
        emit_comparison(emitter, !outcome, not_taken);
        emit_goto(emitter, taken);
        place_label(&emitter->assembler, not_taken);
    }
    if (!is_next(emitter, otherwise))
        emit_goto(emitter, otherwise);
}

void emit_flow(struct emitter *emitter)
{
    const struct ir_instruction *instruction = emitter->instruction;
    switch (instruction->opcode) {
    case IR_TICK:
        spend_action(emitter);
        break;
    case IR_CALL:
        emit_function_call(emitter);
        break;
    case IR_JUMP:
        if (!is_next(emitter, instruction->targets[0]))
            emit_goto(emitter, instruction->targets[0]);
        break;
    case IR_BRANCH:
        emit_conditional(emitter);
        break;
    case IR_THROW:
        if (instruction->operand_count > 1)
            store_value(emitter, SLOT, IN_SLOT(hit.fault_address), instruction->operands[1]);
        emit_throw(emitter, instruction->operands[0], instruction->operand_count > 1);
        break;
    default:
        if (instruction->operand_count)
            store_value(emitter, SLOT, emitter->frame->arguments, instruction->operands[0]);
        emit_leave(emitter);
    }
}
