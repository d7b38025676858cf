#include "lang/bpf/frame.h"

#include "lang/ir/query.h"
#include "lang/ir/texts.h"

enum {
    /* In BPF instructions. A jump spans 32,767, and the kernel expands some instructions as it loads them. */
    SEGMENT_BUDGET = 12000,
    INSTRUCTION_COST = 12,
    OPERAND_COST = 16,
    ACCESS_COST = 60,
};

int frame_take(struct frame *frame, uint64_t size)
{
    frame->size += size;
    return -(int)MIN(frame->size, INT_MAX);
}

uint32_t register_room(const struct ir_function *function, int reg)
{
    const struct ir_register *described = ir_register_at(function, reg);
    return described->type == TYPE_STRING ? text_room(described->text.longest) : sizeof(int64_t);
}

const struct function_plan *frame_plan_of(const struct frame *frame, const struct ir_function *function)
{
    const struct function_plan *plan = frame->functions;
    while (plan->function != function)
        plan++;
    return plan;
}

static uint32_t new_state(struct frame *frame, unsigned segment)
{
    return segment << SEGMENT_SHIFT | g_array_index(frame->segments, struct segment, segment).states++;
}

static unsigned estimated_cost(const struct ir_instruction *instruction)
{
    bool is_large = ir_accessed_global(instruction) || instruction->opcode == IR_CALL;
    unsigned cost = INSTRUCTION_COST + OPERAND_COST * instruction->operand_count + (is_large ? ACCESS_COST : 0);
    return ir_accessed_global(instruction) ? cost * generation_count(instruction->global) : cost;
}

/* Numbers the instructions, cuts them into segments, and marks the barriers that calls and cuts make. */
static void cut_segments(struct frame *frame, GArray *barriers)
{
    unsigned cost = SEGMENT_BUDGET;
    for (struct function_plan *plan = frame->functions; plan < frame->functions + frame->function_count; plan++) {
        FOR_EACH_INSTRUCTION (instruction, plan->function) {
            unsigned is_barrier = instruction->opcode == IR_CALL;
            cost += estimated_cost(instruction);
            if (cost > SEGMENT_BUDGET) {
                /* State 0 of a segment is its start. */
                struct segment segment = {.position = barriers->len, .states = 1};
                is_barrier |= frame->segments->len > 0;
                g_array_append_val(frame->segments, segment);
                cost = estimated_cost(instruction);
            }
            if (instruction_index == 0) {
                plan->blocks[instruction_block->index] =
                    (struct block_plan){.position = barriers->len, .segment = frame->segments->len - 1};
                if (instruction_block->index == 0 && plan > frame->functions) {
                    plan->entry_state = new_state(frame, frame->segments->len - 1);
                    is_barrier = true;
                }
            }
            g_array_append_val(barriers, is_barrier);
        }
    }
}

static void find_entries(struct frame *frame, struct function_plan *plan, GArray *barriers)
{
    unsigned segment = plan->blocks[0].segment;
    FOR_EACH_INSTRUCTION (instruction, plan->function) {
        unsigned position = plan->blocks[instruction_block->index].position + instruction_index;
        if (segment + 1 < frame->segments->len &&
            g_array_index(frame->segments, struct segment, segment + 1).position == position)
            segment++;
        FOR_EACH_EXIT (exit, instruction) {
            struct block_plan *target = &plan->blocks[exit->index];
            if (target->is_entry || (target->position > position && target->segment == segment))
                continue;
            target->is_entry = true;
            target->state = new_state(frame, target->segment);
            g_array_index(barriers, unsigned, target->position) = true;
        }
    }
}

struct needs {
    uint32_t text, key, element, arguments, saved;
};

static void note_needs(const struct layout *layout, struct frame *frame, const struct function_plan *plan,
                       struct needs *needs)
{
    const struct ir_function *function = plan->function;
    uint32_t arguments = 0;
    for (unsigned reg = 0; reg < function->registers->len; reg++) {
        needs->text = MAX(needs->text, register_room(function, (int)reg));
        arguments += reg < function->parameter_count ? register_room(function, (int)reg) : 0;
    }
    needs->arguments = MAX(needs->arguments, MAX(arguments, text_room(function->result_text.longest)));
    needs->saved = MAX(needs->saved, function->is_recursive ? (uint32_t)plan->size : 0);
    FOR_EACH_INSTRUCTION (instruction, function) {
        if (instruction->opcode == IR_PRIMITIVE)
            needs->text = MAX(needs->text, text_room(instruction->primitive->longest));
        const struct ir_global *global = ir_accessed_global(instruction);
        if (!global)
            continue;
        const struct global_layout *shape = &layout->globals[global->index];
        if (global->class == CLASS_HIT && !frame->hit_globals[global->index])
            frame->hit_globals[global->index] = frame_take(frame, shape->payload_size);
        needs->key = MAX(needs->key, shape->columns[global->key_count]);
        needs->element = MAX(needs->element, global->class == CLASS_KERNEL ? shape->payload_size : 0);
    }
}

static void take_work_areas(const struct layout *layout, struct frame *frame)
{
    struct needs needs = {.text = text_room(longest_text(layout->program))};
    for (unsigned i = 0; i < frame->function_count; i++)
        note_needs(layout, frame, &frame->functions[i], &needs);
    frame->key = frame_take(frame, text_room(needs.key + sizeof(uint64_t)));
    frame->found_key = frame_take(frame, text_room(needs.key));
    frame->element = frame_take(frame, sizeof(element_order) + needs.element);
    frame->arguments = frame_take(frame, needs.arguments);
    frame->error = frame_take(frame, text_room(layout->program->error_text.longest));
    frame->temporary = frame_take(frame, needs.text);
    frame->piece = frame_take(frame, needs.text);
    frame->saved_size = (int)needs.saved;
    frame->saved = frame_take(frame, (uint64_t)needs.saved * layout->program->limits.nesting);
}

struct frame *frame_create(struct layout *layout, const struct ir_handler *handler)
{
    struct arena *arena = layout->arena;
    g_autoptr(GPtrArray) functions = ir_with_callees(handler->function);
    struct frame *frame = ARENA_NEW(arena, struct frame, 1);
    frame->segments =
        arena_own(arena, g_array_new(FALSE, FALSE, sizeof(struct segment)), (GDestroyNotify)g_array_unref);
    frame->hit_globals = ARENA_NEW(arena, int, layout->program->globals->len);
    frame->function_count = functions->len;
    frame->functions = ARENA_NEW(arena, struct function_plan, functions->len);
    FOR_EACH (struct ir_function *, function, functions)
        frame->functions[function_index] =
            (struct function_plan){function, ARENA_NEW(arena, struct block_plan, function->blocks->len),
                                   .homes = ARENA_NEW(arena, struct home, function->registers->len)};

    g_autoptr(GArray) barriers = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(unsigned)), 1);
    cut_segments(frame, barriers);
    for (unsigned i = 0; i < frame->function_count; i++)
        find_entries(frame, &frame->functions[i], barriers);
    unsigned *counts = (unsigned *)barriers->data;
    for (unsigned position = 1; position < barriers->len; position++)
        counts[position] += counts[position - 1];
    frame->is_machine = counts[barriers->len - 1] > 0;

    for (struct function_plan *plan = frame->functions; plan < frame->functions + frame->function_count; plan++) {
        uint64_t before = frame->size;
        plan->return_state = frame_take(frame, sizeof(uint64_t));
        allocate_registers(frame, plan, counts);
        plan->start = frame_take(frame, 0);
        plan->size = (int)(frame->size - before);
    }
    take_work_areas(layout, frame);
    return frame;
}
