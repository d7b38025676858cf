/*
 * A hand-off runs later than the hit that sent it. So once the rest of a handler writes a global, the kernel may no
 * longer read or assign that global anywhere: it is pinned to user space, where ring order keeps all its uses serial.
 * Pinning makes more hand-offs, so the two are worked out together until they settle.
 */
#include "lang/ir/placement.h"

#include "lang/ir/texts.h"
#include "lang/ir/timers.h"
#include "lang/limits.h"

struct placement {
    bool *is_pinned; /* for each global */
    GHashTable *user_functions;
    bool changed;
};

static bool function_reaches(GHashTable *found, const struct ir_function *function, instruction_test *test,
                             const void *context)
{
    FOR_EACH_INSTRUCTION (instruction, function)
        if (instruction->opcode == IR_CALL ? g_hash_table_contains(found, instruction->callee)
                                           : test(context, function, instruction))
            return true;
    return false;
}

GHashTable *functions_reaching(const GPtrArray *functions, instruction_test *test, const void *context)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    for (bool grew = true; grew;) {
        grew = false;
        for (unsigned i = functions->len; i-- > 0;) {
            struct ir_function *function = functions->pdata[i];
            if (!g_hash_table_contains(found, function) && function_reaches(found, function, test, context))
                grew = g_hash_table_add(found, function);
        }
    }
    return found;
}

static bool primitive_needs_text(const struct ir_function *function, const struct ir_instruction *instruction)
{
    bool has_deferred = false, has_empty = false;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct ir_value operand = instruction->operands[i];
        has_deferred |= text_facts_of(function, operand).deferred;
        has_empty |= operand.kind == VALUE_TEXT && !*operand.text;
    }
    /* No token stands for "", so that comparison is right without the text. */
    if (ir_is_primitive(instruction, PRIMITIVE_compare))
        return has_deferred && !has_empty;
    return has_deferred && !ir_has_flag(instruction, KEEPS_TOKENS);
}

static bool format_needs_text(const struct ir_function *function, const struct ir_instruction *instruction)
{
    const struct ir_value *operands = instruction->operands;
    for (size_t i = 0; i < instruction->format->count; i++) {
        const struct format_piece *piece = &instruction->format->pieces[i];
        if (!piece->literal && text_facts_of(function, take_conversion(piece, &operands).value).deferred &&
            !is_plain_text(piece))
            return true;
    }
    return false;
}

static bool needs_user_space(const void *context, const struct ir_function *function,
                             const struct ir_instruction *instruction)
{
    const struct placement *placement = context;
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        return instruction->primitive->places == PLACES_USER || primitive_needs_text(function, instruction);
    case IR_FORMAT:
        return format_needs_text(function, instruction);
    case IR_CALL:
        return g_hash_table_contains(placement->user_functions, instruction->callee);
    case IR_ITERATE:
    case IR_HISTOGRAM:
    case IR_BUCKET:
        return true;
    default:
        if (instruction->opcode == IR_EXTRACT && instruction->extractor == EXTRACT_VARIANCE)
            return true;
        return ir_accessed_global(instruction) && placement->is_pinned[instruction->global->index] &&
               !ir_is_addition(instruction);
    }
}

/* Makes each instruction that needs user space start a block, and marks those blocks. */
static bool *find_splits(struct ir_program *program, const struct placement *placement, struct ir_function *function)
{
    GArray *splits = g_array_new(FALSE, FALSE, sizeof(bool));
    FOR_EACH (struct ir_block *, block, function->blocks) {
        unsigned index = 0, count = block->instructions->len;
        while (index < count && !needs_user_space(placement, function, block->instructions->pdata[index]))
            index++;
        bool is_split = index == 0;
        g_array_append_val(splits, is_split);
        if (index > 0 && index < count)
            ir_append_jump(program, block, ir_split_block(program, function, block, index));
    }
    return (bool *)g_array_free(splits, FALSE);
}

static void pin_writes(struct placement *placement, const struct ir_block *block, GPtrArray *callees)
{
    FOR_EACH (struct ir_instruction *, instruction, block->instructions) {
        if (instruction->opcode == IR_CALL && callees)
            g_ptr_array_add(callees, instruction->callee);
        if (ir_writes_global(instruction) && instruction->global->class != CLASS_HIT) {
            placement->changed |= !placement->is_pinned[instruction->global->index];
            placement->is_pinned[instruction->global->index] = true;
        }
    }
}

static void pin_writes_after(struct placement *placement, const struct ir_function *function, const bool *splits)
{
    g_autofree bool *seen = g_new0(bool, function->blocks->len);
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), callees = g_ptr_array_new();
    FOR_EACH (struct ir_block *, block, function->blocks)
        if (splits[block->index])
            g_ptr_array_add(pending, block);
    FOR_EACH (struct ir_block *, block, pending) {
        if (seen[block->index])
            continue;
        seen[block->index] = true;
        pin_writes(placement, block, callees);
        ir_successors(block, pending);
    }
    ir_add_callees(callees);
    FOR_EACH (struct ir_function *, callee, callees)
        FOR_EACH (struct ir_block *, block, callee->blocks)
            pin_writes(placement, block, NULL);
}

/* Each hand-off copies its handler. The first is free, since the script's size bounds those. */
static bool check_copies(const struct ir_program *program, const GPtrArray *all_splits, struct diagnostics *diagnostics)
{
    size_t copied = 0;
    FOR_EACH (const struct ir_handler *, handler, program->handlers) {
        const bool *splits = all_splits->pdata[handler_index];
        if (!splits)
            continue;
        const struct ir_function *function = handler->function;
        g_autofree bool *in_kernel = ir_reachable(function, function->blocks->pdata[0], splits);
        size_t count = 0;
        for (guint i = 0; i < function->blocks->len; i++)
            count += splits[i] && in_kernel[i];
        copied += (MAX(count, 1) - 1) * ir_size(function);
        if (copied > MAX_HAND_OFF_COPIES) {
            report_error(diagnostics, handler->location,
                         "this hands off in %zu places, whose copies of it pass the limit of %d operations", count,
                         MAX_HAND_OFF_COPIES);
            report_help(diagnostics, "decide first, and then do what needs user space in one place");
            return false;
        }
    }
    return true;
}

void place_handlers(struct ir_program *program, struct diagnostics *diagnostics)
{
    find_deferred_text(program);
    g_autofree bool *is_pinned = g_new0(bool, program->globals->len + 1);
    /* Keys with tokens merge only in user space, so the kernel cannot look one up. */
    FOR_EACH (struct ir_global *, global, program->globals)
        for (unsigned i = 0; i < global->key_count; i++)
            is_pinned[global->index] |= global->key_texts[i].deferred;
    /* A sample takes several steps, and user space may not hold the lock. */
    find_shared_aggregates(program, is_pinned);

    struct placement placement = {.is_pinned = is_pinned};
    g_autoptr(GPtrArray) functions = ir_kernel_functions(program), splits = g_ptr_array_new_with_free_func(g_free);
    do {
        placement.changed = false;
        g_autoptr(GHashTable) user_functions = functions_reaching(functions, needs_user_space, &placement);
        placement.user_functions = user_functions;
        g_ptr_array_set_size(splits, 0);
        FOR_EACH (struct ir_handler *, handler, program->handlers) {
            bool must_split = g_hash_table_contains(user_functions, handler->function);
            g_ptr_array_add(splits, must_split ? find_splits(program, &placement, handler->function) : NULL);
            if (must_split)
                pin_writes_after(&placement, handler->function, splits->pdata[handler_index]);
        }
    } while (placement.changed);

    if (!check_copies(program, splits, diagnostics))
        return;
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (splits->pdata[handler_index])
            hand_off_at(program, handler, splits->pdata[handler_index], diagnostics);
}

/* Whether the script could catch the overflow of a sized array, which merging in user space would report too late. */
static bool can_catch_overflow(const struct ir_instruction *addition)
{
    const struct ir_global *global = addition->global;
    for (unsigned i = 0; i < global->key_count; i++)
        if (global->key_texts[i].deferred)
            return false;
    return addition->on_error && global->capacity && !global->wraps;
}

void classify_globals(struct ir_program *program)
{
    g_autoptr(GPtrArray) functions = ir_kernel_functions(program);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            struct ir_global *global = ir_accessed_global(instruction);
            if (instruction->opcode == IR_PRIMITIVE)
                program->kernel_flags |= instruction->primitive->flags;
            if (!global || global->class == CLASS_HIT || global->class == CLASS_KERNEL)
                continue;
            global->class =
                ir_is_addition(instruction) && !can_catch_overflow(instruction) ? CLASS_ADDED : CLASS_KERNEL;
        }
    }
}
