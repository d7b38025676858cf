/* It knows only the instructions that assembler.c makes. */
#include "lang/bpf/listing.h"

#include "lang/bpf/layout.h"

static const char *const OPERATORS[16] = {
    "+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", "", "%=", "^=", "=", "s>>="};
static const char *const CONDITIONS[16] = {"", "==", ">", ">=", "&", "!=", "s>", "s>=", "", "", "<", "<=", "s<", "s<="};
static const char *const WIDTHS[4] = {"u32", "u16", "u8", "u64"};

#define HELPER_NAME(name) [BPF_FUNC_##name] = #name
static const char *const HELPERS[] = {
    HELPER_NAME(map_lookup_elem),   HELPER_NAME(map_update_elem),   HELPER_NAME(map_delete_elem),   HELPER_NAME(loop),
    HELPER_NAME(probe_read_kernel), HELPER_NAME(for_each_map_elem), HELPER_NAME(get_attach_cookie),
};

static void list_source(const struct bpf_insn *instruction, GString *out)
{
    if (BPF_CLASS(instruction->code) == BPF_STX ||
        (BPF_CLASS(instruction->code) != BPF_ST && BPF_SRC(instruction->code)))
        g_string_append_printf(out, "r%d", instruction->src_reg);
    else
        g_string_append_printf(out, "%d", instruction->imm);
}

static void list_jump(const struct bpf_insn *instruction, int next, const struct code_reference *reference,
                      GString *out)
{
    int operation = BPF_OP(instruction->code);
    if (operation == BPF_EXIT) {
        g_string_append(out, "exit");
    } else if (operation == BPF_CALL && reference) {
        g_string_append_printf(out, "call %s", reference->name);
    } else if (operation == BPF_CALL && instruction->src_reg == BPF_PSEUDO_CALL) {
        g_string_append_printf(out, "call %d", next + instruction->imm);
    } else if (operation == BPF_CALL) {
        g_string_append_printf(out, "call bpf_%s", HELPERS[instruction->imm]);
    } else {
        if (operation != BPF_JA) {
            g_string_append_printf(out, "if r%d %s ", instruction->dst_reg, CONDITIONS[operation >> 4]);
            list_source(instruction, out);
            g_string_append_c(out, ' ');
        }
        g_string_append_printf(out, "goto %d", next + instruction->off);
    }
}

static void list_wide(const struct bpf_insn *instruction, int next, const struct code_reference *reference,
                      const struct ir_program *program, GString *out)
{
    g_string_append_printf(out, "r%d = ", instruction->dst_reg);
    if (!reference && instruction->src_reg == BPF_PSEUDO_FUNC)
        g_string_append_printf(out, "function %d", next + instruction->imm);
    else if (!reference)
        g_string_append_printf(out, "0x%x%08x", instruction[1].imm, instruction[0].imm);
    else if (reference->kind == REFERS_TO_FUNCTION)
        g_string_append_printf(out, "function %s", reference->name);
    else if (reference->kind == REFERS_TO_MEMORY)
        g_string_append_printf(out, "memory + %d", instruction->imm);
    else
        g_string_append_printf(
            out, "map %s", ((const struct ir_global *)program->globals->pdata[reference->index / GENERATIONS])->name);
}

static void list_simple(const struct bpf_insn *instruction, GString *out)
{
    const char *width = WIDTHS[BPF_SIZE(instruction->code) >> 3];
    int to = instruction->dst_reg, from = instruction->src_reg;
    if (BPF_CLASS(instruction->code) == BPF_LDX) {
        g_string_append_printf(out, "r%d = *(%s *)(r%d %+d)", to, width, from, instruction->off);
        return;
    }
    if (BPF_CLASS(instruction->code) == BPF_ALU64)
        g_string_append_printf(out, "r%d %s ", to, OPERATORS[BPF_OP(instruction->code) >> 4]);
    else if (BPF_MODE(instruction->code) == BPF_ATOMIC)
        g_string_append_printf(out, "r%d = atomically *(%s *)(r%d %+d), which += ", from, width, to, instruction->off);
    else
        g_string_append_printf(out, "*(%s *)(r%d %+d) = ", width, to, instruction->off);
    list_source(instruction, out);
}

static void list_line(struct location where, GString *out)
{
    const char *text = where.source->text, *start = text + where.offset;
    while (start > text && start[-1] != '\n')
        start--;
    start += strspn(start, " \t");
    g_string_append_printf(out, "  %s:%u: %.*s\n", where.source->name, where.line,
                           (int)MIN(strcspn(start, "\r\n"), 200), start);
}

void list_code(const struct code *code, const struct ir_program *program, GString *out)
{
    struct location shown = {0};
    unsigned references = 0;
    for (unsigned at = 0; at < code->instructions->len; at++) {
        struct location where = g_array_index(code->locations, struct location, at);
        if (where.source && (where.source != shown.source || where.line != shown.line))
            list_line(shown = where, out);
        const struct code_reference *reference = NULL;
        if (references < code->references->len &&
            g_array_index(code->references, struct code_reference, references).at == at)
            reference = &g_array_index(code->references, struct code_reference, references++);

        const struct bpf_insn *instruction = &g_array_index(code->instructions, struct bpf_insn, at);
        g_string_append_printf(out, "  %6u  ", at);
        if (BPF_CLASS(instruction->code) == BPF_JMP)
            list_jump(instruction, (int)at + 1, reference, out);
        else if (BPF_CLASS(instruction->code) == BPF_LD)
            list_wide(instruction, (int)++at, reference, program, out);
        else
            list_simple(instruction, out);
        g_string_append_c(out, '\n');
    }
}
