/* Reads the ring: prints, errors and hand-offs (lang/bpf/slot.h). */
#include "runtime/kernel/state.h"

union value unpack_value(struct kernel *kernel, const uint64_t **words, enum type type)
{
    uint64_t first = *(*words)++;
    if (type != TYPE_STRING)
        return (union value){.number = (int64_t)first};
    struct string *string = vm_import_string(kernel->vm, (const char *)*words, first);
    *words += (first + 7) / 8;
    return (union value){.string = string};
}

void release_keys(const struct ir_global *global, const union value *keys)
{
    for (unsigned i = 0; i < global->key_count; i++)
        if (global->key_types[i] == TYPE_STRING)
            string_release(keys[i].string);
}

static const union value *unpack_operands(struct kernel *kernel, const struct origin *origin, const uint64_t **words)
{
    const struct ir_instruction *instruction = origin->instruction;
    if (kernel->values->len < instruction->operand_count)
        g_array_set_size(kernel->values, instruction->operand_count);
    union value *values = (union value *)kernel->values->data;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct ir_value operand = instruction->operands[i];
        if (operand.kind == VALUE_REGISTER)
            values[i] = unpack_value(kernel, words, ir_register_type(origin->function, operand.reg));
        else if (operand.kind == VALUE_TEXT)
            values[i].string = string_create(operand.text, strlen(operand.text));
        else
            values[i].number = operand.number;
    }
    return values;
}

static void release_operands(const struct origin *origin, const union value *values)
{
    for (unsigned i = 0; i < origin->instruction->operand_count; i++)
        if (ir_value_type(origin->function, origin->instruction->operands[i]) == TYPE_STRING)
            string_release(values[i].string);
}

static void take_error(struct kernel *kernel, const struct origin *origin, bool has_address, const uint64_t **words)
{
    uint64_t address = *(*words)++;
    struct string *message = unpack_value(kernel, words, TYPE_STRING).string;
    /* Other CPUs may have failed in the same moment; the first error ends the run. */
    if (!vm_status(kernel->vm)->errors)
        vm_report_error(kernel->vm, origin->instruction ? origin->instruction->location : origin->handler->location,
                        message->bytes, has_address ? &address : NULL);
    string_release(message);
}

static void run_hand_off(struct kernel *kernel, const struct batch *batch, const struct origin *origin,
                         const union value *arguments)
{
    /* The rest of the handler must see what its own hit added. */
    if (kernel->needs.adds && batch->epoch == (uint16_t)kernel->control->epoch)
        turn_epoch(kernel, 0);
    vm_run(kernel->vm, origin->handler, batch->site, origin->instruction->callee, arguments);
    if (vm_status(kernel->vm)->exit_requested)
        kernel->control->live = false;
}

static void take_batch(void *context, const void *record, size_t size)
{
    struct kernel *kernel = context;
    const struct batch *batch = record;
    /* A hit that was handed off after exit() never happened, so that a report prints once. */
    bool is_dropped = (batch->flags & BATCH_HANDS_OFF) && vm_status(kernel->vm)->exit_requested;
    const uint64_t *words = (const uint64_t *)(batch + 1), *end = (const uint64_t *)batch + size / sizeof *words;
    if (batch->flags & BATCH_IS_ECHO)
        vm_begin_echo(kernel->vm);
    while (words < end) {
        uint64_t header = *words;
        enum record_kind kind = header & RECORD_KIND_MASK;
        if (kind == RECORD_ADDITION) {
            take_addition(kernel, &words, batch->epoch);
            continue;
        }
        words++;
        const struct origin *origin =
            &g_array_index(kernel->layout->origins, struct origin, (uint32_t)header >> RECORD_INDEX_SHIFT);
        if (kind == RECORD_ERROR) {
            take_error(kernel, origin, header >> 32, &words);
            continue;
        }
        const union value *values = unpack_operands(kernel, origin, &words);
        if (!is_dropped && kind == RECORD_PRINT)
            vm_print(kernel->vm, origin->instruction, values);
        else if (!is_dropped)
            run_hand_off(kernel, batch, origin, values);
        release_operands(origin, values);
    }
    if (batch->flags & BATCH_IS_ECHO)
        __atomic_fetch_add(&kernel->control->lost[LOST_ECHO], vm_end_echo(kernel->vm), __ATOMIC_RELAXED);
    if (batch->flags & BATCH_EXITS)
        vm_status(kernel->vm)->exit_requested = true;
}

void read_ring(struct kernel *kernel)
{
    if (kernel->spill)
        spill_read(kernel->spill, take_batch, kernel);
    else
        ring_read(&kernel->ring, take_batch, kernel);
}
