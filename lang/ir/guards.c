/*
 * A handler that reads a shared global and then writes it gives a serial result only under a lock. There is one for
 * the script. A hit that cannot get it, or room for its hand-off, is skipped whole; so both are asked for before the
 * hit's first effect, but after the tests that filter out most hits.
 */
#include "lang/ir/placement.h"

enum {
    CPU_COLUMNS = ((1 << MAX_KEYS) - 1) << MAX_KEYS,
};

struct usage {
    unsigned own_key_columns; /* those that are tid() or cpu() in every access */
    bool is_contested;
    const struct ir_handler *handler; /* whose accesses the rest counts */
    unsigned accesses;
    bool is_read, is_written;
};

static unsigned own_key_columns(const struct ir_instruction *access, struct ir_instruction *const *definitions)
{
    unsigned columns = 0;
    for (unsigned i = 0; i < access->global->key_count; i++) {
        const struct ir_instruction *key =
            access->operands[i].kind == VALUE_REGISTER ? definitions[access->operands[i].reg] : NULL;
        if (key && ir_is_primitive(key, PRIMITIVE_tid))
            columns |= 1U << i;
        if (key && ir_is_primitive(key, PRIMITIVE_cpu))
            columns |= 1U << (MAX_KEYS + i);
    }
    return columns;
}

static void note_access(struct usage *usage, const struct ir_handler *handler, const struct ir_instruction *access)
{
    if (usage->handler != handler)
        *usage = (struct usage){usage->own_key_columns, usage->is_contested, .handler = handler};
    usage->accesses++;
    usage->is_read |= ir_reads_global(access);
    usage->is_written |= ir_writes_global(access);
    const struct ir_global *global = access->global;
    bool takes_steps = global->type == TYPE_AGGREGATE || (global->type == TYPE_STRING && !global->key_count);
    usage->is_contested |= usage->is_written && (takes_steps || (usage->is_read && usage->accesses > 1));
}

static void find_contested_globals(const struct ir_program *program)
{
    g_autofree struct usage *usages = g_new0(struct usage, program->globals->len + 1);
    FOR_EACH (struct ir_global *, global, program->globals)
        usages[global->index].own_key_columns = ~0U;
    FOR_EACH (struct ir_handler *, handler, program->handlers) {
        if (!hook_is_kernel(handler->hook))
            continue;
        g_autoptr(GPtrArray) functions = ir_with_callees(handler->function);
        FOR_EACH (struct ir_function *, function, functions) {
            g_autofree struct ir_instruction **definitions = ir_sole_definitions(function);
            FOR_EACH_INSTRUCTION (instruction, function) {
                if (!ir_accessed_global(instruction))
                    continue;
                struct usage *usage = &usages[instruction->global->index];
                usage->own_key_columns &= own_key_columns(instruction, definitions);
                /* Such a handler can sleep or be preempted, and another task then has the same cpu(). */
                if (hook_is_raised_by_task(handler->hook))
                    usage->own_key_columns &= ~CPU_COLUMNS;
                note_access(usage, handler, instruction);
            }
        }
    }
    FOR_EACH (struct ir_global *, global, program->globals) {
        const struct usage *usage = &usages[global->index];
        bool is_contested = global->class == CLASS_KERNEL && usage->is_contested && !global->has_private_elements;
        global->needs_lock = is_contested && !usage->own_key_columns;
        global->is_kept_by_cpu = is_contested && usage->own_key_columns && !(usage->own_key_columns & ~CPU_COLUMNS);
    }
}

static bool needs_lock(const void *context, const struct ir_function *function,
                       const struct ir_instruction *instruction)
{
    (void)context, (void)function;
    return ir_accessed_global(instruction) && instruction->global->needs_lock;
}

static bool hands_off(const void *context, const struct ir_function *function, const struct ir_instruction *instruction)
{
    (void)context, (void)function;
    return instruction->opcode == IR_HAND_OFF;
}

struct guard {
    instruction_test *is_guarded;
    GHashTable *guarded_functions;
    bool *leads_there; /* for each block: a guarded instruction can be reached from its start */
};

static bool is_guarded(const struct guard *guard, const struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_CALL)
        return g_hash_table_contains(guard->guarded_functions, instruction->callee);
    return guard->is_guarded(NULL, NULL, instruction);
}

/* How many of the block's first instructions can reach a guarded one, or are one. */
static unsigned leading_instructions(const struct guard *guard, const struct ir_block *block)
{
    for (unsigned count = block->instructions->len; count > 0; count--) {
        const struct ir_instruction *instruction = block->instructions->pdata[count - 1];
        FOR_EACH_EXIT (exit, instruction)
            if (guard->leads_there[exit->index])
                return count;
        if (is_guarded(guard, instruction))
            return count;
    }
    return 0;
}

static void find_leading_blocks(struct guard *guard, const struct ir_function *function)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (unsigned i = function->blocks->len; i-- > 0;)
            if (!guard->leads_there[i] && leading_instructions(guard, function->blocks->pdata[i]))
                grew = guard->leads_there[i] = true;
    }
}

static void add_guard(struct ir_program *program, const struct ir_handler *handler, instruction_test *test,
                      enum primitive_id primitive)
{
    struct ir_function *function = handler->function;
    g_autoptr(GPtrArray) functions = ir_with_callees(handler->function), pending = g_ptr_array_new();
    g_autoptr(GHashTable) guarded_functions = functions_reaching(functions, test, NULL);
    g_autofree bool *leads_there = g_new0(bool, function->blocks->len), *seen = g_new0(bool, function->blocks->len);
    struct guard guard = {test, guarded_functions, leads_there};
    find_leading_blocks(&guard, function);

    g_ptr_array_add(pending, function->blocks->pdata[0]);
    FOR_EACH (struct ir_block *, block, pending) {
        unsigned count = seen[block->index] ? 0 : leading_instructions(&guard, block);
        seen[block->index] = true;
        for (unsigned i = 0; i < count; i++) {
            const struct ir_instruction *instruction = block->instructions->pdata[i];
            if (is_guarded(&guard, instruction) || ir_has_effect(instruction) || instruction->opcode == IR_CALL) {
                ir_insert(program, block, i,
                          (struct ir_instruction){.opcode = IR_PRIMITIVE,
                                                  .result = NO_REGISTER,
                                                  .primitive = &primitives[primitive],
                                                  .location = instruction->location});
                break;
            }
            FOR_EACH_EXIT (exit, instruction)
                g_ptr_array_add(pending, exit);
        }
    }
}

void add_guards(struct ir_program *program)
{
    find_contested_globals(program);
    FOR_EACH (struct ir_handler *, handler, program->handlers) {
        if (hook_is_kernel(handler->hook)) {
            add_guard(program, handler, hands_off, PRIMITIVE_claim_room);
            add_guard(program, handler, needs_lock, PRIMITIVE_take_lock);
        }
    }
}
