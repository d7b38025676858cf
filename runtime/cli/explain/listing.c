#include "runtime/cli/explain/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* By the high four bits of the opcode. */
static const char *const arithmetic[16] = {
    "+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", NULL, "%=", "^=", "=", "s>>="};
static const char *const comparisons[16] = {NULL,  "==", ">",  ">=", "&",  "!=", "s>",
                                            "s>=", NULL, NULL, "<",  "<=", "s<", "s<="};

static void print_source_operand(const struct bpf_insn *instruction, char width)
{
    if (BPF_SRC(instruction->code) == BPF_X)
        printf("%c%d", width, instruction->src_reg);
    else
        printf("%d", instruction->imm);
}

static void print_arithmetic(const struct bpf_insn *instruction, char width)
{
    int to = instruction->dst_reg;
    if (BPF_OP(instruction->code) == BPF_NEG) {
        printf("%c%d = -%c%d", width, to, width, to);
    } else if (BPF_OP(instruction->code) == BPF_END) {
        printf("r%d = %s%d r%d", to, BPF_SRC(instruction->code) == BPF_TO_BE ? "be" : "le", instruction->imm, to);
    } else {
        printf("%c%d %s ", width, to, arithmetic[BPF_OP(instruction->code) >> 4]);
        print_source_operand(instruction, width);
    }
}

static void print_jump(const struct bpf_insn *instruction, int next, char width, const struct code_reference *reference)
{
    int operation = BPF_OP(instruction->code);
    if (operation == BPF_EXIT) {
        printf("exit");
    } else if (operation == BPF_CALL && reference) {
        printf("call %s", reference->name);
    } else if (operation == BPF_CALL && instruction->src_reg == BPF_PSEUDO_CALL) {
        printf("call %d", next + instruction->imm);
    } else if (operation == BPF_CALL) {
#define HELPER_NAME(name, ...) "bpf_" #name
        static const char *const helpers[] = {__BPF_FUNC_MAPPER(HELPER_NAME)};
        printf("call %s", helpers[instruction->imm]);
    } else {
        if (operation != BPF_JA) {
            printf("if %c%d %s ", width, instruction->dst_reg, comparisons[operation >> 4]);
            print_source_operand(instruction, width);
            putchar(' ');
        }
        printf("goto %d", next + instruction->off);
    }
}

static void print_place(const struct bpf_insn *instruction, int base)
{
    static const int bits[] = {[BPF_W >> 3] = 32, [BPF_H >> 3] = 16, [BPF_B >> 3] = 8, [BPF_DW >> 3] = 64};
    printf("*(u%d *)(r%d %c %d)", bits[BPF_SIZE(instruction->code) >> 3], base, instruction->off < 0 ? '-' : '+',
           abs(instruction->off));
}

static void print_store(const struct bpf_insn *instruction)
{
    bool is_atomic = BPF_MODE(instruction->code) == BPF_ATOMIC;
    if (is_atomic)
        printf("r%d = atomic_fetch_add(", instruction->src_reg);
    print_place(instruction, instruction->dst_reg);
    if (BPF_CLASS(instruction->code) == BPF_ST)
        printf(" = %d", instruction->imm);
    else
        printf(is_atomic ? ", r%d)" : " = r%d", instruction->src_reg);
}

/* It takes two places. */
static void print_wide_load(const struct ir_program *program, const struct bpf_insn *instruction, int next,
                            const struct code_reference *reference)
{
    uint64_t value = (uint32_t)instruction[0].imm | (uint64_t)(uint32_t)instruction[1].imm << 32;
    printf("r%d = ", instruction->dst_reg);
    if (!reference && instruction->src_reg == BPF_PSEUDO_FUNC)
        printf("function at %d", next + instruction->imm);
    else if (!reference)
        printf("%#" PRIx64, value);
    else if (reference->kind == REFERS_TO_FUNCTION)
        printf("function %s", reference->name);
    else if (reference->kind == REFERS_TO_MEMORY)
        printf("memory + %d", instruction->imm);
    else
        printf("map of %s", ((struct ir_global *)program->globals->pdata[reference->index])->name);
}

/* Returns the index of the next. */
static int print_instruction(const struct ir_program *program, const struct code *code, int at,
                             const struct code_reference *reference)
{
    const struct bpf_insn *instruction = &g_array_index(code->instructions, struct bpf_insn, at);
    int class = BPF_CLASS(instruction->code);
    char width = class == BPF_ALU || class == BPF_JMP32 ? 'w' : 'r';
    printf("  %8d  ", at);
    if (class == BPF_ALU || class == BPF_ALU64) {
        print_arithmetic(instruction, width);
    } else if (class == BPF_JMP || class == BPF_JMP32) {
        print_jump(instruction, at + 1, width, reference);
    } else if (class == BPF_LDX) {
        printf("r%d = ", instruction->dst_reg);
        print_place(instruction, instruction->src_reg);
    } else if (class == BPF_LD) {
        print_wide_load(program, instruction, at + 1, reference);
    } else {
        print_store(instruction);
    }
    putchar('\n');
    return at + (class == BPF_LD ? 2 : 1);
}

static void print_script_line(struct location where)
{
    enum {
        WIDEST = 100
    };
    const char *start = where.source->text + where.offset;
    while (start > where.source->text && start[-1] != '\n')
        start--;
    start += strspn(start, " \t");
    int length = (int)strcspn(start, "\r\n");
    printf("  %s:%u: %.*s%s\n", where.source->name, where.line, MIN(length, WIDEST), start,
           length > WIDEST ? "..." : "");
}

void listing_print(const struct ir_program *program, const struct code *code)
{
    g_autofree const struct code_reference **references =
        g_new0(const struct code_reference *, code->instructions->len);
    for (guint i = 0; i < code->references->len; i++) {
        const struct code_reference *reference = &g_array_index(code->references, struct code_reference, i);
        references[reference->at] = reference;
    }
    struct location shown = {0};
    for (int at = 0; at < (int)code->instructions->len; at = print_instruction(program, code, at, references[at])) {
        struct location where = g_array_index(code->locations, struct location, at);
        if (where.source && (where.source != shown.source || where.line != shown.line))
            print_script_line(shown = where);
    }
}
