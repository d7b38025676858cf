/* What a hit sends to user space: prints, hand-offs and additions (slot.h). */
#include "lang/bpf/emitter.h"

static void pack_value(struct emitter *emitter, int packet, struct ir_value value)
{
    emit_address(emitter, R1, in_frame(packet));
    load_value(emitter, R2, value);
    emit_call_runtime(&emitter->assembler,
                      ir_value_type(emitter->plan->function, value) == TYPE_STRING ? "pack_text" : "pack_number");
}

void emit_record(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct ir_instruction *instruction = emitter->instruction;
    enum record_kind kind = instruction->opcode == IR_PRINT ? RECORD_PRINT : RECORD_HAND_OFF;
    emit_move(assembler, R1, SLOT);
    emit_number(assembler, R2, kind | add_origin(emitter) << RECORD_INDEX_SHIFT);
    emit_number(assembler, R3, packed_size(emitter->plan->function, instruction, instruction->operand_count, false));
    emit_call_runtime(assembler, "start_record");
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_REGISTER)
            pack_value(emitter, IN_SLOT(output), instruction->operands[i]);
    if (kind == RECORD_HAND_OFF)
        emit_end_of_hit(emitter);
}

void emit_bucket(struct emitter *emitter, const struct histogram *histogram, struct ir_value sample)
{
    struct assembler *assembler = &emitter->assembler;
    load_value(emitter, R1, sample);
    if (histogram->kind == HISTOGRAM_LOG) {
        emit_call_runtime(assembler, "find_log_bucket");
        return;
    }
    emit_number(assembler, R2, histogram->low);
    emit_number(assembler, R3, histogram->step);
    emit_number(assembler, R4, histogram->buckets);
    emit_call_runtime(assembler, "find_linear_bucket");
}

void emit_addition(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct ir_global *global = emitter->instruction->global;
    const struct ir_value *operands = emitter->instruction->operands;
    int key = emitter->frame->key, words = key + (int)offsetof(struct packet, words);
    emit_number(assembler, R0, RECORD_ADDITION | global->index << RECORD_INDEX_SHIFT);
    emit_store(assembler, BPF_DW, SLOT, words, R0);
    if (global->histogram.kind != HISTOGRAM_NONE) {
        emit_bucket(emitter, &global->histogram, operands[global->key_count]);
        emit_store(assembler, BPF_W, SLOT, words + (int)sizeof(uint32_t), R0);
    }
    /* Until the first string, each key's place is known. */
    unsigned column = 0;
    for (; column < global->key_count && global->key_types[column] == TYPE_LONG; column++)
        store_value(emitter, SLOT, words + (int)((column + 1) * sizeof(uint64_t)), operands[column]);
    emit_store_number(assembler, BPF_DW, SLOT, key, (int32_t)((column + 1) * sizeof(uint64_t)));
    for (; column < global->key_count; column++)
        pack_value(emitter, key, operands[column]);

    emit_move(assembler, R1, SLOT);
    emit_address(emitter, R2, in_frame(key));
    load_value(emitter, R3, operands[global->key_count]);
    emit_number(assembler, R4, emitter->layout->globals[global->index].keeps_squares);
    emit_call_runtime(assembler, is_seldom_hit(emitter->handler) ? "add_through_ring" : "add_to_table");
}
