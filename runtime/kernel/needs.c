#include "runtime/kernel/needs.h"

#include "lang/ir/query.h"
#include "runtime/bpf/table.h"

#include <bpf/libbpf.h>

enum {
    RING_PER_CPU = 128 * KB,
    RING_FOR_PROFILES = MB,       /* additions from handlers that are seldom hit */
    RING_FOR_SAMPLES = 4 * MB,    /* their prints and hand-offs */
    RING_FOR_ADDITIONS = 8 * MB,  /* new keys, at the rate of any event */
    RING_FOR_EVENTS = 32 * MB,    /* prints and hand-offs, likewise */
    RING_FOR_FEW_STACKS = 8 * MB, /* mostly for copies of the stacks in new files */
    RING_FOR_STACKS = 32 * MB,    /* new stacks at the rate of any event, while a slow page fault holds the reader up */
    LEAST_RING = 256 * KB,
    LARGEST_RING = 1024 * MB,
    LARGEST_WAKE_MARK = MB,
    ALL_TABLES = 4 * MB,
};

struct traffic {
    bool adds_often, takes_stacks_often;
    size_t ring;
};

struct layout *layout_for_this_machine(const struct ir_program *program, GError **error)
{
    int cpus = libbpf_num_possible_cpus();
    if (cpus > 0)
        return layout_create(program, cpus, error);
    fail(error, "cannot count the CPUs; is /sys mounted?");
    return NULL;
}

static void survey(const struct ir_handler *handler, struct traffic *traffic, struct needs *needs)
{
    g_autoptr(GPtrArray) functions = ir_with_callees(handler->function);
    bool is_seldom = is_seldom_hit(handler);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            bool adds = ir_is_addition(instruction) && instruction->global->class == CLASS_ADDED;
            bool sends = instruction->opcode == IR_PRINT || instruction->opcode == IR_HAND_OFF;
            needs->adds |= adds;
            traffic->adds_often |= adds && !is_seldom;
            traffic->takes_stacks_often |= ir_has_flag(instruction, USES_STACKS) && !is_seldom;
            if (sends)
                traffic->ring = MAX(traffic->ring, is_seldom ? RING_FOR_SAMPLES : RING_FOR_EVENTS);
            else if (adds)
                traffic->ring = MAX(traffic->ring, is_seldom ? RING_FOR_PROFILES : RING_FOR_ADDITIONS);
            needs->matches |= ir_is_primitive(instruction, PRIMITIVE_match);
            needs->takes_user_stacks |=
                ir_has_flag(instruction, USES_STACKS) && !strstr(instruction->primitive->name, "kernel");
        }
    }
}

/* In either place: an end probe may name an address that a hit kept. */
static bool names_kernel_code(const struct ir_program *program)
{
    g_autoptr(GPtrArray) functions = ir_rest_functions(program);
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        g_ptr_array_extend_and_steal(functions, ir_with_callees(handler->function));
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_is_primitive(instruction, PRIMITIVE_kernel_frame) ||
                ir_is_primitive(instruction, PRIMITIVE_kernel_stack) ||
                ir_is_primitive(instruction, PRIMITIVE_kernel_stack_from))
                return true;
    return false;
}

static uint32_t power_of_two_from(uint64_t least)
{
    return 1U << g_bit_storage(least - 1);
}

static uint32_t ring_size_for(size_t bytes)
{
    return power_of_two_from(CLAMP(bytes, LEAST_RING, LARGEST_RING));
}

struct needs find_needs(const struct layout *layout, size_t ring_bytes)
{
    struct needs needs = {.names_kernel_code = names_kernel_code(layout->program)};
    struct traffic traffic = {0};
    FOR_EACH (struct ir_handler *, handler, layout->program->handlers)
        if (hook_is_kernel(handler->hook))
            survey(handler, &traffic, &needs);

    size_t cpus = layout->slot_count / SLOTS_PER_CPU;
    needs.ring_size = ring_size_for(ring_bytes ?: MAX(traffic.ring, cpus * RING_PER_CPU));
    size_t for_stacks = traffic.takes_stacks_often ? RING_FOR_STACKS : RING_FOR_FEW_STACKS;
    needs.stack_ring_size = ring_size_for(MAX(for_stacks, ring_bytes ?: cpus * RING_PER_CPU));
    needs.wake_mark = MIN(needs.ring_size / 8, LARGEST_WAKE_MARK);
    if (needs.adds)
        needs.key_mask = power_of_two_from(layout->longest_key / sizeof(uint64_t) + 1) - 1;
    if (!traffic.adds_often)
        return needs;

    size_t overhead = sizeof(struct table) + ENTRY_KEY_AT + TEXT_SLACK + needs.key_mask * sizeof(uint64_t);
    size_t size = MIN(ALL_TABLES / 2 / cpus, TABLE_MAX_SIZE);
    needs.table_size = power_of_two_from(MAX(size, 3 * overhead));
    needs.table_room = needs.table_size - overhead;
    return needs;
}
