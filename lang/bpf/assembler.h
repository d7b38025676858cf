/* Appends BPF instructions. What cannot be reached is left out, since the verifier refuses it. */
#pragma once

#include "lang/bpf/code.h"

enum machine_register {
    R0,
    R1,
    R2,
    R3,
    R4,
    R5,
    R6,
    R7,
    R8,
    R9,
    STACK
};

typedef unsigned label;

struct assembler {
    struct code *code;
    struct location location; /* of what is being emitted */
    GArray *labels, *jumps;
    bool is_reachable;
};

void assembler_init(struct assembler *assembler);
/* Resolves the labels, and returns the code. */
struct code *assembler_finish(struct assembler *assembler);

label new_label(struct assembler *assembler);
void place_label(struct assembler *assembler, label target);
/* Likewise for a label that only later instructions will jump to. */
void place_entry(struct assembler *assembler, label target);
void start_function(struct assembler *assembler, label function);

/* `operation` is BPF_MOV, BPF_ADD, ... */
void emit_alu(struct assembler *assembler, int operation, enum machine_register to, enum machine_register from);
void emit_alu_number(struct assembler *assembler, int operation, enum machine_register to, int32_t number);
void emit_move(struct assembler *assembler, enum machine_register to, enum machine_register from);
void emit_number(struct assembler *assembler, enum machine_register to, int64_t number);

/* `size` is BPF_DW, BPF_W, ... An offset beyond 16 bits is reached through R5. */
void emit_load(struct assembler *assembler, int size, enum machine_register to, enum machine_register base, int offset);
void emit_store(struct assembler *assembler, int size, enum machine_register base, int offset,
                enum machine_register from);
void emit_store_number(struct assembler *assembler, int size, enum machine_register base, int offset, int32_t number);
/* `amount` then holds what was there before. */
void emit_fetch_and_add(struct assembler *assembler, enum machine_register base, int16_t offset,
                        enum machine_register amount);

void emit_jump(struct assembler *assembler, label target);
/* `condition` is BPF_JEQ, BPF_JSLT, ... */
void emit_branch(struct assembler *assembler, int condition, enum machine_register a, enum machine_register b,
                 label target);
void emit_branch_number(struct assembler *assembler, int condition, enum machine_register a, int32_t b, label target);
void emit_exit(struct assembler *assembler);

void emit_call_helper(struct assembler *assembler, enum bpf_func_id helper);
void emit_call_kernel(struct assembler *assembler, uint32_t btf_id);
void emit_call(struct assembler *assembler, label function);
/* The name must outlive the code. */
void emit_call_runtime(struct assembler *assembler, const char *name);

void emit_function_address(struct assembler *assembler, enum machine_register to, label function);
void emit_runtime_address(struct assembler *assembler, enum machine_register to, const char *name);
void emit_memory_address(struct assembler *assembler, enum machine_register to, uint32_t offset);
void emit_array_map(struct assembler *assembler, enum machine_register to, unsigned array);
