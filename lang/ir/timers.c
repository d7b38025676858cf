#include "lang/ir/timers.h"

#include "lang/ir/placement.h"

enum {
    DEEPEST_CALL = 16, /* that is searched for a reset */
};

static GPtrArray *timer_functions(const struct ir_program *program)
{
    GPtrArray *functions = g_ptr_array_new();
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (handler->hook == HOOK_TIMER)
            g_ptr_array_add(functions, handler->function);
    ir_add_callees(functions);
    return functions;
}

void find_shared_aggregates(const struct ir_program *program, bool *is_shared)
{
    g_autofree uint8_t *by_kernel = ir_global_uses(program, ir_kernel_functions(program));
    g_autofree uint8_t *by_timers = ir_global_uses(program, timer_functions(program));
    for (unsigned i = 0; i < program->globals->len; i++)
        is_shared[i] |= (by_timers[i] & SAMPLES) && (by_kernel[i] & WRITES);
}

/* What the instruction makes of its whole global, whatever that held; VALUE_NONE if it is not such a reset. */
static struct ir_value reset_value(const struct ir_instruction *write)
{
    const struct ir_global *global = write->global;
    if (write->opcode == IR_STORE && !global->key_count && write->operands[0].kind != VALUE_REGISTER)
        return write->operands[0];
    for (unsigned i = 0; i < global->key_count; i++)
        if (write->operands[i].kind != VALUE_NONE)
            return (struct ir_value){0};
    return write->opcode == IR_DELETE ? ir_default(global->type) : (struct ir_value){0};
}

static bool is_same_constant(struct ir_value a, struct ir_value b)
{
    return a.kind == b.kind && (a.kind == VALUE_TEXT ? g_str_equal(a.text, b.text) : a.number == b.number);
}

struct search {
    struct ir_reset reset;
    GHashTable *writers; /* the functions that can reach a write of the global */
    GHashTable *answers; /* of ends_in_reset */
};

static bool writes_global(const void *global, const struct ir_function *function,
                          const struct ir_instruction *instruction)
{
    (void)function;
    return ir_writes_global(instruction) && instruction->global == global;
}

static bool ends_in_reset(struct search *search, const struct ir_function *function, unsigned depth);

struct arrival {
    const struct ir_block *block;
    bool is_reset;
};

/* Appends where the block leads. False if it returns with the global not reset. */
static bool follow_block(struct search *search, struct arrival arrival, GArray *pending, unsigned depth)
{
    bool is_reset = arrival.is_reset;
    FOR_EACH (const struct ir_instruction *, instruction, arrival.block->instructions) {
        bool calls = instruction->opcode == IR_CALL && g_hash_table_contains(search->writers, instruction->callee);
        bool writes = writes_global(search->reset.global, NULL, instruction);
        is_reset &= !calls && !writes;
        FOR_EACH_EXIT (exit, instruction)
            g_array_append_vals(pending, &(struct arrival){exit, is_reset}, 1);
        if (calls)
            is_reset = ends_in_reset(search, instruction->callee, depth + 1);
        else if (writes)
            is_reset = is_same_constant(reset_value(instruction), search->reset.value);
    }
    return is_reset || ir_terminator(arrival.block)->opcode != IR_RETURN;
}

/* Whether the reset is the last write of its global on every way through the function. */
static bool ends_in_reset(struct search *search, const struct ir_function *function, unsigned depth)
{
    void *answer;
    if (g_hash_table_lookup_extended(search->answers, function, NULL, &answer))
        return answer;
    bool holds = !function->is_recursive && depth <= DEEPEST_CALL;
    g_autofree bool *seen = g_new0(bool, 2 * (size_t)function->blocks->len);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct arrival));
    g_array_append_vals(pending, &(struct arrival){function->blocks->pdata[0], false}, 1);
    for (unsigned i = 0; holds && i < pending->len; i++) {
        struct arrival arrival = g_array_index(pending, struct arrival, i);
        bool *is_seen = &seen[2 * arrival.block->index + arrival.is_reset];
        holds = *is_seen || follow_block(search, arrival, pending, depth);
        *is_seen = true;
    }
    g_hash_table_insert(search->answers, (void *)function, GINT_TO_POINTER(holds));
    return holds;
}

static bool always_resets(const GPtrArray *functions, struct ir_reset reset)
{
    g_autoptr(GHashTable) writers = functions_reaching(functions, writes_global, reset.global);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    return ends_in_reset(&(struct search){reset, writers, answers}, functions->pdata[0], 0);
}

static void find_resets(struct ir_program *program, struct ir_handler *timer, const bool *may_renew, unsigned *renewed)
{
    g_autoptr(GPtrArray) functions = ir_with_callees(timer->function);
    g_autofree bool *is_untried = g_memdup2(may_renew, program->globals->len + 1);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (write, function) {
            if (!ir_writes_global(write) || !is_untried[write->global->index])
                continue;
            struct ir_reset reset = {write->global, reset_value(write)};
            if (reset.value.kind == VALUE_NONE || (!reset.global->renewal_bit && *renewed == MAX_RENEWED))
                continue;
            is_untried[reset.global->index] = false;
            if (!always_resets(functions, reset))
                continue;
            if (!reset.global->renewal_bit)
                reset.global->renewal_bit = 1U << (*renewed)++;
            g_ptr_array_add(timer->resets, arena_copy(program->arena, &reset, sizeof reset));
        }
    }
}

void plan_timers(struct ir_program *program)
{
    g_autofree uint8_t *by_kernel = ir_global_uses(program, ir_kernel_functions(program));
    g_autofree uint8_t *by_timers = ir_global_uses(program, timer_functions(program));
    g_autofree uint8_t *by_rests = ir_global_uses(program, ir_rest_functions(program));
    g_autofree bool *may_renew = g_new0(bool, program->globals->len + 1);
    FOR_EACH (struct ir_global *, global, program->globals) {
        unsigned writes = by_kernel[global_index] & WRITES;
        if (global->class != CLASS_KERNEL || !writes || !(by_timers[global_index] & ASSIGNS))
            continue;
        /* The rest of a hit from before the renewal would look in the new generation. */
        may_renew[global_index] = !by_rests[global_index];
        if (by_timers[global_index] & READS)
            global->race = writes == ADDS ? RACE_WITH_ADDITIONS : RACE_WITH_ASSIGNMENTS;
    }
    unsigned renewed = 0;
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (handler->hook == HOOK_TIMER)
            find_resets(program, handler, may_renew, &renewed);
}
