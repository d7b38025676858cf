#include "lang/bpf/assembler.h"

struct label_state {
    unsigned at;
    bool is_used;
};

struct jump {
    unsigned at;
    label target;
};

void assembler_init(struct assembler *assembler)
{
    *assembler = (struct assembler){.code = code_create(),
                                    .labels = g_array_new(FALSE, TRUE, sizeof(struct label_state)),
                                    .jumps = g_array_new(FALSE, FALSE, sizeof(struct jump))};
}

static struct label_state *state_of(const struct assembler *assembler, label target)
{
    return &g_array_index(assembler->labels, struct label_state, target);
}

struct code *assembler_finish(struct assembler *assembler)
{
    for (unsigned i = 0; i < assembler->jumps->len; i++) {
        const struct jump *jump = &g_array_index(assembler->jumps, struct jump, i);
        struct bpf_insn *instruction = &g_array_index(assembler->code->instructions, struct bpf_insn, jump->at);
        int distance = (int)state_of(assembler, jump->target)->at - (int)jump->at - 1;
        if (BPF_CLASS(instruction->code) == BPF_LD || instruction->code == (BPF_JMP | BPF_CALL))
            instruction->imm = distance;
        else
            instruction->off = (int16_t)distance;
    }
    g_array_unref(assembler->labels);
    g_array_unref(assembler->jumps);
    return assembler->code;
}

label new_label(struct assembler *assembler)
{
    return g_array_set_size(assembler->labels, assembler->labels->len + 1)->len - 1;
}

void place_label(struct assembler *assembler, label target)
{
    state_of(assembler, target)->at = assembler->code->instructions->len;
    assembler->is_reachable |= state_of(assembler, target)->is_used;
}

void place_entry(struct assembler *assembler, label target)
{
    state_of(assembler, target)->is_used = true;
    place_label(assembler, target);
}

void start_function(struct assembler *assembler, label function)
{
    place_entry(assembler, function);
    g_array_append_val(assembler->code->functions, state_of(assembler, function)->at);
}

static void append(struct assembler *assembler, int code, unsigned to, unsigned from, int offset, int32_t number)
{
    if (!assembler->is_reachable)
        return;
    struct bpf_insn instruction = {.code = code, .dst_reg = to, .src_reg = from, .off = (int16_t)offset, .imm = number};
    g_array_append_val(assembler->code->instructions, instruction);
    g_array_append_val(assembler->code->locations, assembler->location);
}

static void append_wide(struct assembler *assembler, enum machine_register to, unsigned meaning, uint64_t number)
{
    append(assembler, BPF_LD | BPF_IMM | BPF_DW, to, meaning, 0, (int32_t)number);
    append(assembler, 0, 0, 0, 0, (int32_t)(number >> 32));
}

/* Both apply to the instruction that is appended next. */

static void aim_at(struct assembler *assembler, label target)
{
    if (!assembler->is_reachable)
        return;
    struct jump jump = {assembler->code->instructions->len, target};
    g_array_append_val(assembler->jumps, jump);
    state_of(assembler, target)->is_used = true;
}

static void refer(struct assembler *assembler, struct code_reference reference)
{
    reference.at = assembler->code->instructions->len;
    if (assembler->is_reachable)
        g_array_append_val(assembler->code->references, reference);
}

void emit_alu(struct assembler *assembler, int operation, enum machine_register to, enum machine_register from)
{
    append(assembler, BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

void emit_alu_number(struct assembler *assembler, int operation, enum machine_register to, int32_t number)
{
    append(assembler, BPF_ALU64 | operation, to, 0, 0, number);
}

void emit_move(struct assembler *assembler, enum machine_register to, enum machine_register from)
{
    if (to != from)
        emit_alu(assembler, BPF_MOV, to, from);
}

void emit_number(struct assembler *assembler, enum machine_register to, int64_t number)
{
    if (number == (int32_t)number)
        emit_alu_number(assembler, BPF_MOV, to, (int32_t)number);
    else
        append_wide(assembler, to, 0, number);
}

static void bring_near(struct assembler *assembler, enum machine_register *base, int *offset)
{
    if (*offset == (int16_t)*offset)
        return;
    emit_move(assembler, R5, *base);
    emit_alu_number(assembler, BPF_ADD, R5, *offset);
    *base = R5;
    *offset = 0;
}

void emit_load(struct assembler *assembler, int size, enum machine_register to, enum machine_register base, int offset)
{
    bring_near(assembler, &base, &offset);
    append(assembler, BPF_LDX | BPF_MEM | size, to, base, offset, 0);
}

void emit_store(struct assembler *assembler, int size, enum machine_register base, int offset,
                enum machine_register from)
{
    bring_near(assembler, &base, &offset);
    append(assembler, BPF_STX | BPF_MEM | size, base, from, offset, 0);
}

void emit_store_number(struct assembler *assembler, int size, enum machine_register base, int offset, int32_t number)
{
    bring_near(assembler, &base, &offset);
    append(assembler, BPF_ST | BPF_MEM | size, base, 0, offset, number);
}

void emit_fetch_and_add(struct assembler *assembler, enum machine_register base, int16_t offset,
                        enum machine_register amount)
{
    append(assembler, BPF_STX | BPF_ATOMIC | BPF_DW, base, amount, offset, BPF_ADD | BPF_FETCH);
}

void emit_jump(struct assembler *assembler, label target)
{
    aim_at(assembler, target);
    append(assembler, BPF_JMP | BPF_JA, 0, 0, 0, 0);
    assembler->is_reachable = false;
}

void emit_branch(struct assembler *assembler, int condition, enum machine_register a, enum machine_register b,
                 label target)
{
    aim_at(assembler, target);
    append(assembler, BPF_JMP | condition | BPF_X, a, b, 0, 0);
}

void emit_branch_number(struct assembler *assembler, int condition, enum machine_register a, int32_t b, label target)
{
    aim_at(assembler, target);
    append(assembler, BPF_JMP | condition, a, 0, 0, b);
}

void emit_exit(struct assembler *assembler)
{
    append(assembler, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    assembler->is_reachable = false;
}

void emit_call_helper(struct assembler *assembler, enum bpf_func_id helper)
{
    append(assembler, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void emit_call_kernel(struct assembler *assembler, uint32_t btf_id)
{
    append(assembler, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, (int32_t)btf_id);
}

void emit_call(struct assembler *assembler, label function)
{
    aim_at(assembler, function);
    append(assembler, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0);
}

void emit_call_runtime(struct assembler *assembler, const char *name)
{
    refer(assembler, (struct code_reference){.kind = REFERS_TO_FUNCTION, .name = name});
    append(assembler, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0);
}

void emit_function_address(struct assembler *assembler, enum machine_register to, label function)
{
    aim_at(assembler, function);
    append_wide(assembler, to, BPF_PSEUDO_FUNC, 0);
}

void emit_runtime_address(struct assembler *assembler, enum machine_register to, const char *name)
{
    refer(assembler, (struct code_reference){.kind = REFERS_TO_FUNCTION, .name = name});
    append_wide(assembler, to, BPF_PSEUDO_FUNC, 0);
}

void emit_memory_address(struct assembler *assembler, enum machine_register to, uint32_t offset)
{
    refer(assembler, (struct code_reference){.kind = REFERS_TO_MEMORY});
    append_wide(assembler, to, BPF_PSEUDO_MAP_VALUE, offset);
}

void emit_array_map(struct assembler *assembler, enum machine_register to, unsigned array)
{
    refer(assembler, (struct code_reference){.kind = REFERS_TO_ARRAY, .index = array});
    append_wide(assembler, to, BPF_PSEUDO_MAP_FD, 0);
}
