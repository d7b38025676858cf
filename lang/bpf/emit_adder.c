#include "lang/bpf/assembler.h"
#include "lang/bpf/emit.h"

struct code *emit_adder(const struct layout *layout, const struct ir_global *global, unsigned generation)
{
    uint32_t request = layout->globals[global->index].request;
    struct assembler assembler;
    assembler_init(&assembler);
    label done = new_label(&assembler);
    start_function(&assembler, new_label(&assembler));
    emit_array_map(&assembler, R1, array_number(global, generation));
    emit_memory_address(&assembler, R2, request + sizeof(int64_t));
    emit_call_helper(&assembler, BPF_FUNC_map_lookup_elem);
    emit_branch_number(&assembler, BPF_JEQ, R0, 0, done);
    emit_memory_address(&assembler, R2, request);
    emit_load(&assembler, BPF_DW, R1, R2, 0);
    emit_fetch_and_add(&assembler, R0, sizeof(element_order), R1);
    emit_store(&assembler, BPF_DW, R2, 0, R1);
    emit_number(&assembler, R0, true);
    place_label(&assembler, done);
    emit_exit(&assembler);
    return assembler_finish(&assembler);
}
