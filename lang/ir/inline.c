/*
 * Inlining. Small functions are inlined everywhere. Kernel handlers take in all that they can, because a call there
 * costs a turn of the handler's state machine, and because their context is known only inside them.
 */
#include "lang/ir/optimise.h"

struct budget {
    unsigned callee, caller; /* sizes, in instructions */
};

static const struct budget USER_BUDGET = {24, 2000}, KERNEL_BUDGET = {2000, 6000};

/* A function in Tarjan's search for cycles of calls. */
struct node {
    struct ir_function *function;
    GPtrArray *callees; /* those still to be followed */
    unsigned order, lowest;
    bool is_open;
};

struct search {
    GHashTable *nodes;
    GPtrArray *path, *open, *finished;
};

static void free_node(void *node)
{
    g_ptr_array_unref(((struct node *)node)->callees);
    g_free(node);
}

static void enter(struct search *search, struct ir_function *function)
{
    struct node *node = g_new(struct node, 1);
    unsigned order = g_hash_table_size(search->nodes);
    *node = (struct node){function, g_ptr_array_new(), order, order, true};
    FOR_EACH_INSTRUCTION (instruction, function)
        if (instruction->opcode == IR_CALL)
            g_ptr_array_add(node->callees, instruction->callee);
    function->is_recursive = g_ptr_array_find(node->callees, function, NULL);
    g_hash_table_insert(search->nodes, function, node);
    g_ptr_array_add(search->path, node);
    g_ptr_array_add(search->open, node);
}

static void leave(struct search *search)
{
    const struct node *node = g_ptr_array_steal_index(search->path, search->path->len - 1);
    if (node->lowest < node->order) {
        struct node *caller = search->path->pdata[search->path->len - 1];
        caller->lowest = MIN(caller->lowest, node->lowest);
        return;
    }
    bool is_cycle = search->open->pdata[search->open->len - 1] != node;
    while (node->is_open) {
        struct node *member = g_ptr_array_steal_index(search->open, search->open->len - 1);
        member->is_open = false;
        member->function->is_recursive |= is_cycle;
        g_ptr_array_add(search->finished, member->function);
    }
}

/* Sets is_recursive, and returns the functions with callees before their callers. */
static GPtrArray *order_by_calls(const GPtrArray *functions)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(NULL, NULL, NULL, free_node);
    g_autoptr(GPtrArray) path = g_ptr_array_new(), open = g_ptr_array_new();
    struct search search = {nodes, path, open, g_ptr_array_new()};
    FOR_EACH (struct ir_function *, root, functions) {
        if (!g_hash_table_contains(nodes, root))
            enter(&search, root);
        while (path->len) {
            struct node *node = path->pdata[path->len - 1];
            if (!node->callees->len) {
                leave(&search);
                continue;
            }
            struct ir_function *callee = g_ptr_array_steal_index(node->callees, node->callees->len - 1);
            const struct node *seen = g_hash_table_lookup(nodes, callee);
            if (!seen)
                enter(&search, callee);
            else if (seen->is_open)
                node->lowest = MIN(node->lowest, seen->order);
        }
    }
    return search.finished;
}

static void adopt_block(struct ir_program *program, struct ir_block *block, const struct ir_instruction *call,
                        struct ir_block *after)
{
    FOR_EACH (struct ir_instruction *, instruction, block->instructions) {
        if (!instruction->on_error)
            instruction->on_error = call->on_error;
        if (!is_in_script(instruction->location))
            instruction->location = call->location;
    }
    const struct ir_instruction *last = ir_terminator(block);
    if (last->opcode != IR_RETURN)
        return;
    g_ptr_array_set_size(block->instructions, (int)block->instructions->len - 1);
    if (call->result != NO_REGISTER)
        ir_append_move(program, block, call->result,
                       last->operand_count ? last->operands[0] : ir_default(call->callee->result), last->location);
    ir_append_jump(program, block, after);
}

static void inline_call(struct ir_program *program, struct ir_function *function, struct ir_block *block,
                        unsigned index)
{
    const struct ir_instruction *call = block->instructions->pdata[index];
    struct ir_block *after = ir_split_block(program, function, block, index + 1);
    g_ptr_array_set_size(block->instructions, (int)index);
    struct ir_copy copy = ir_copy_body(program, function, call->callee);
    for (unsigned i = 0; i < call->operand_count; i++)
        ir_append_move(program, block, copy.first_register + (int)i, call->operands[i], call->location);
    ir_append_jump(program, block, function->blocks->pdata[copy.first_block]);
    for (unsigned i = copy.first_block; i < function->blocks->len; i++)
        adopt_block(program, function->blocks->pdata[i], call, after);
}

/* Inlines one level of calls. A callee that is no larger than a call always fits. */
static bool inline_calls(struct ir_program *program, struct ir_function *function, struct budget budget)
{
    unsigned size = ir_size(function), blocks = function->blocks->len;
    for (unsigned b = 0; b < blocks; b++) {
        struct ir_block *block = function->blocks->pdata[b];
        for (unsigned i = block->instructions->len; i-- > 0;) {
            const struct ir_instruction *call = block->instructions->pdata[i];
            if (call->opcode != IR_CALL || call->callee->is_recursive)
                continue;
            unsigned growth = ir_size(call->callee);
            if (growth <= 4 || (growth <= budget.callee && size + growth <= budget.caller)) {
                inline_call(program, function, block, i);
                size += growth;
            }
        }
    }
    return function->blocks->len > blocks;
}

void inline_and_optimise(struct ir_program *program)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        g_ptr_array_add(functions, handler->function);
    g_autoptr(GPtrArray) ordered = order_by_calls(functions);
    FOR_EACH (struct ir_function *, function, ordered) {
        initialise_registers(program, function);
        inline_calls(program, function, USER_BUDGET);
        optimise(program, function, NULL);
    }
    FOR_EACH (struct ir_handler *, handler, program->handlers) {
        if (!hook_is_kernel(handler->hook))
            continue;
        do
            optimise(program, handler->function, handler);
        while (inline_calls(program, handler->function, KERNEL_BUDGET) || remove_unread_hit_stores(program, handler));
    }
}
