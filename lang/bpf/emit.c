/* The shape of a handler's program: its start and end, and the state machine around its instructions (frame.h). */
#include "lang/bpf/emit.h"

#include "lang/bpf/emitter.h"

static void emit_assignment(struct emitter *emitter)
{
    const struct ir_instruction *move = emitter->instruction;
    if (ir_register_type(emitter->plan->function, move->result) == TYPE_STRING)
        store_value(emitter, SLOT, text_address(emitter, ir_reg(move->result)).offset, move->operands[0]);
    else
        set_long(emitter, move->result, use_long(emitter, move->operands[0], R0));
}

static void emit_instruction(struct emitter *emitter)
{
    const struct ir_instruction *instruction = emitter->instruction;
    switch (instruction->opcode) {
    case IR_MOVE:
        emit_assignment(emitter);
        break;
    case IR_ARITHMETIC:
        emit_arithmetic(emitter);
        break;
    case IR_PRIMITIVE:
        emit_primitive(emitter);
        break;
    case IR_FORMAT:
        emit_format(emitter);
        break;
    case IR_CAUGHT:
        fetch_value(emitter, instruction->result, SLOT, emitter->frame->error);
        break;
    case IR_PRINT:
    case IR_HAND_OFF:
        emit_record(emitter);
        break;
    default:
        if (!ir_accessed_global(instruction))
            emit_flow(emitter);
        else if (instruction->global->class == CLASS_ADDED)
            emit_addition(emitter);
        else
            emit_global_access(emitter);
    }
}

/* Jumps to the label whose index is in R1, by halving. */
static void emit_switch(struct assembler *assembler, const label *targets, unsigned first, unsigned count)
{
    if (count == 1) {
        emit_jump(assembler, targets[first]);
        return;
    }
    label upper = new_label(assembler);
    emit_branch_number(assembler, BPF_JGE, R1, (int32_t)(first + count / 2), upper);
    emit_switch(assembler, targets, first, count / 2);
    place_label(assembler, upper);
    emit_switch(assembler, targets, first + count / 2, count - count / 2);
}

struct machine {
    label *segments;
    label dispatch; /* of the current segment; it comes last, when all the states are known */
};

/* A segment is called as bpf_loop calls back: R2 points at the program's own copy of the slot and the context. */
static void open_segment(struct emitter *emitter, struct machine *machine)
{
    struct assembler *assembler = &emitter->assembler;
    start_function(assembler, machine->segments[emitter->segment]);
    emit_load(assembler, BPF_DW, SLOT, R2, 0);
    emit_load(assembler, BPF_DW, R1, R2, CONTEXT_AT - SLOT_AT);
    emit_store(assembler, BPF_DW, STACK, CONTEXT_AT, R1);
    machine->dispatch = new_label(assembler);
    emit_jump(assembler, machine->dispatch);
    g_array_set_size(emitter->states, g_array_index(emitter->frame->segments, struct segment, emitter->segment).states);
    for (unsigned i = 0; i < emitter->states->len; i++)
        g_array_index(emitter->states, label, i) = new_label(assembler);
    place_state(emitter, 0);
}

static void close_segment(struct emitter *emitter, const struct machine *machine)
{
    place_label(&emitter->assembler, machine->dispatch);
    emit_load(&emitter->assembler, BPF_H, R1, SLOT, IN_SLOT(state));
    emit_switch(&emitter->assembler, (const label *)emitter->states->data, 0, emitter->states->len);
}

static void cross_segments(struct emitter *emitter, struct machine *machine)
{
    const GArray *segments = emitter->frame->segments;
    unsigned next = emitter->segment + 1;
    if (next == segments->len || g_array_index(segments, struct segment, next).position != emitter->position)
        return;
    emit_continue_at(emitter, next << SEGMENT_SHIFT);
    close_segment(emitter, machine);
    emitter->segment = next;
    open_segment(emitter, machine);
}

static void emit_function(struct emitter *emitter, const struct function_plan *plan, struct machine *machine)
{
    g_autofree label *blocks = emitter->blocks = g_new(label, plan->function->blocks->len);
    for (unsigned i = 0; i < plan->function->blocks->len; i++)
        blocks[i] = new_label(&emitter->assembler);
    emitter->plan = plan;
    FOR_EACH_INSTRUCTION (instruction, plan->function) {
        const struct block_plan *block = &plan->blocks[instruction_block->index];
        emitter->instruction = instruction;
        emitter->position = block->position + instruction_index;
        if (instruction->location.source)
            emitter->assembler.location = instruction->location;
        if (machine)
            cross_segments(emitter, machine);
        if (instruction_index == 0) {
            if (instruction_block->index == 0 && plan != emitter->frame->functions)
                emit_function_entry(emitter);
            if (block->is_entry)
                place_state(emitter, block->state);
            place_label(&emitter->assembler, blocks[instruction_block->index]);
        }
        emit_instruction(emitter);
    }
}

/* The callback of a machine with several segments. */
static void emit_segment_switch(struct emitter *emitter, const struct machine *machine, label turn)
{
    struct assembler *assembler = &emitter->assembler;
    unsigned count = emitter->frame->segments->len;
    g_autofree label *calls = g_new(label, count);
    for (unsigned i = 0; i < count; i++)
        calls[i] = new_label(assembler);
    start_function(assembler, turn);
    emit_load(assembler, BPF_DW, R1, R2, 0);
    emit_load(assembler, BPF_H, R1, R1, IN_SLOT(state) + SEGMENT_SHIFT / 8);
    emit_switch(assembler, calls, 0, count);
    for (unsigned i = 0; i < count; i++) {
        place_label(assembler, calls[i]);
        emit_call(assembler, machine->segments[i]);
        emit_exit(assembler);
    }
}

static bool must_keep_cpu(const struct ir_handler *handler)
{
    g_autoptr(GPtrArray) functions = ir_with_callees(handler->function);
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_accessed_global(instruction) && global_needs_cpu(instruction->global))
                return true;
    return false;
}

static struct emit_options options_for(const struct ir_handler *handler, struct emit_options offered)
{
    bool keeps_cpu = must_keep_cpu(handler);
    if (!keeps_cpu)
        offered.save_interrupts = offered.restore_interrupts = 0;
    offered.may_sleep &= !keeps_cpu && hook_is_raised_by_task(handler->hook);
    return offered;
}

static void switch_interrupts(struct emitter *emitter, uint32_t function)
{
    if (!function)
        return;
    emit_move(&emitter->assembler, R1, STACK);
    emit_alu_number(&emitter->assembler, BPF_ADD, R1, INTERRUPTS_AT);
    emit_call_kernel(&emitter->assembler, function);
}

/* Claims a slot, or jumps to `out`. */
static void emit_start_of_hit(struct emitter *emitter, label out)
{
    struct assembler *assembler = &emitter->assembler;
    const struct layout *layout = emitter->layout;
    const struct ir_handler *handler = emitter->handler;
    emit_store(assembler, BPF_DW, STACK, CONTEXT_AT, R1);
    switch_interrupts(emitter, emitter->options.save_interrupts);
    emit_memory_address(assembler, R1, layout->frame_size);
    /* stacktap's own calls would feed back into its output. */
    emit_number(assembler, R2, hook_is_raised_by_task(handler->hook));
    emit_call_runtime(assembler, "begin_hit");
    emit_branch_number(assembler, BPF_JGT, R0, (int32_t)((layout->slot_count - 1) * layout->slot_size), out);
    emit_alu_number(assembler, BPF_AND, R0, -(int)sizeof(uint64_t));
    emit_memory_address(assembler, SLOT, layout->frame_size);
    emit_alu(assembler, BPF_ADD, SLOT, R0);

    const struct site *first = handler->sites->pdata[0];
    if (handler->sites->len > 1 && !first->selector) {
        emit_load(assembler, BPF_DW, R1, STACK, CONTEXT_AT);
        emit_call_helper(assembler, BPF_FUNC_get_attach_cookie);
        emit_store(assembler, BPF_W, SLOT, SITE_AT, R0);
    }
    store_value(emitter, SLOT, IN_SLOT(actions_left), ir_number((int64_t)layout->program->limits.kernel_actions));
    for (unsigned i = 0; i < layout->program->globals->len; i++)
        if (emitter->frame->hit_globals[i])
            emit_store_number(assembler, BPF_DW, SLOT, emitter->frame->hit_globals[i], 0);
}

static void emit_turning(struct emitter *emitter, label turn)
{
    struct assembler *assembler = &emitter->assembler;
    emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(state), 0);
    emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(depth), 0);
    emit_store(assembler, BPF_DW, STACK, SLOT_AT, SLOT);
    emit_number(assembler, R1, MAX_TURNS);
    emit_function_address(assembler, R2, turn);
    emit_move(assembler, R3, STACK);
    emit_alu_number(assembler, BPF_ADD, R3, SLOT_AT);
    emit_number(assembler, R4, 0);
    emit_call_helper(assembler, BPF_FUNC_loop);

    emit_branch_number(assembler, BPF_JNE, R0, MAX_TURNS, emitter->end);
    store_value(emitter, SLOT, emitter->frame->error, ir_text(ERROR_ACTIONS));
    emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(error_origin),
                      (int32_t)(add_origin(emitter) << ERROR_ORIGIN_SHIFT));
    emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(has_thrown), 1);
    emitter->can_fail = true;
}

static bool may_print(const struct frame *frame)
{
    for (unsigned i = 0; i < frame->function_count; i++)
        FOR_EACH_INSTRUCTION (instruction, frame->functions[i].function)
            if (instruction->opcode == IR_PRINT || instruction->opcode == IR_HAND_OFF)
                return true;
    return false;
}

/* Samples come at a rate of their own, whatever we print. */
static void emit_echo_check(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    if (emitter->handler->hook == HOOK_PERF_EVENT || !may_print(emitter->frame))
        return;
    emit_move(assembler, R1, SLOT);
    emit_load(assembler, BPF_DW, R2, STACK, CONTEXT_AT);
    emit_number(assembler, R3, hook_is_raised_by_task(emitter->handler->hook));
    emit_call_runtime(assembler, "drop_echo");
}

static void emit_finish(struct emitter *emitter, label out)
{
    struct assembler *assembler = &emitter->assembler;
    assembler->location = emitter->handler->location;
    place_label(assembler, emitter->end);
    if (emitter->can_fail) {
        label fine = new_label(assembler);
        emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(has_thrown));
        emit_branch_number(assembler, BPF_JEQ, R1, 0, fine);
        emit_move(assembler, R1, SLOT);
        emit_address(emitter, R2, in_frame(emitter->frame->error));
        emit_call_runtime(assembler, "report_uncaught");
        place_label(assembler, fine);
    }
    emit_echo_check(emitter);
    emit_move(assembler, R1, SLOT);
    emit_memory_address(assembler, R2, emitter->layout->times + emitter->handler->index * sizeof(struct handler_time));
    emit_call_runtime(assembler, "end_hit");
    place_label(assembler, out);
    switch_interrupts(emitter, emitter->options.restore_interrupts);
    emit_number(assembler, R0, 0);
    emit_exit(assembler);
}

static void emit_machine(struct emitter *emitter, label out)
{
    const struct frame *frame = emitter->frame;
    g_autofree label *segments = g_new0(label, frame->segments->len);
    for (unsigned i = 0; i < frame->segments->len; i++)
        segments[i] = new_label(&emitter->assembler);
    struct machine machine = {.segments = segments};
    label turn = frame->segments->len > 1 ? new_label(&emitter->assembler) : segments[0];
    emit_turning(emitter, turn);
    emit_finish(emitter, out);
    if (frame->segments->len > 1)
        emit_segment_switch(emitter, &machine, turn);
    open_segment(emitter, &machine);
    for (unsigned i = 0; i < frame->function_count; i++)
        emit_function(emitter, &frame->functions[i], &machine);
    close_segment(emitter, &machine);
}

struct code *emit_handler(struct layout *layout, const struct ir_handler *handler, struct emit_options options)
{
    const struct frame *frame = layout->frames[handler->index];
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(label));
    struct emitter emitter = {.layout = layout,
                              .handler = handler,
                              .frame = frame,
                              .options = options_for(handler, options),
                              .plan = frame->functions,
                              .states = states};
    struct assembler *assembler = &emitter.assembler;
    assembler_init(assembler);
    assembler->location = handler->location;
    label out = new_label(assembler);
    emitter.end = new_label(assembler);
    start_function(assembler, new_label(assembler));
    emit_start_of_hit(&emitter, out);
    if (frame->is_machine) {
        emit_machine(&emitter, out);
    } else {
        emit_function(&emitter, frame->functions, NULL);
        emit_finish(&emitter, out);
    }
    return assembler_finish(assembler);
}
