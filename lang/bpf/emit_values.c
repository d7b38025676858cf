/* Arithmetic, and the making of strings. */
#include "lang/bpf/emitter.h"
#include "lang/ir/texts.h"

static const int OPERATIONS[] = {
    [OP_ADD] = BPF_ADD, [OP_SUBTRACT] = BPF_SUB, [OP_MULTIPLY] = BPF_MUL,   [OP_AND] = BPF_AND,
    [OP_OR] = BPF_OR,   [OP_XOR] = BPF_XOR,      [OP_SHIFT_LEFT] = BPF_LSH, [OP_SHIFT_RIGHT] = BPF_ARSH,
};

/* The jump for when a comparison is false, and for when it is true. */
static const int CONDITIONS[][2] = {
    [OP_EQUAL] = {BPF_JNE, BPF_JEQ},     [OP_NOT_EQUAL] = {BPF_JEQ, BPF_JNE},
    [OP_LESS] = {BPF_JSGE, BPF_JSLT},    [OP_LESS_EQUAL] = {BPF_JSGT, BPF_JSLE},
    [OP_GREATER] = {BPF_JSLE, BPF_JSGT}, [OP_GREATER_EQUAL] = {BPF_JSLT, BPF_JSGE},
};

static bool is_immediate(struct ir_value value)
{
    return value.kind == VALUE_NUMBER && value.number == (int32_t)value.number;
}

void emit_comparison(struct emitter *emitter, bool outcome, label target)
{
    const struct ir_value *operands = emitter->instruction->operands;
    int condition = CONDITIONS[emitter->instruction->operation][outcome];
    enum machine_register a = use_long(emitter, operands[0], R1);
    if (is_immediate(operands[1]))
        emit_branch_number(&emitter->assembler, condition, a, (int32_t)operands[1].number, target);
    else
        emit_branch(&emitter->assembler, condition, a, use_long(emitter, operands[1], R2), target);
}

static void emit_operation(struct emitter *emitter, enum ir_operator operation, struct ir_value a, struct ir_value b)
{
    struct assembler *assembler = &emitter->assembler;
    bool is_shift = operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT;
    if (is_shift && b.kind == VALUE_NUMBER)
        b.number &= 63;
    load_value(emitter, R0, a);
    if (is_immediate(b)) {
        emit_alu_number(assembler, OPERATIONS[operation], R0, (int32_t)b.number);
        return;
    }
    load_value(emitter, R2, b);
    if (is_shift)
        emit_alu_number(assembler, BPF_AND, R2, 63);
    emit_alu(assembler, OPERATIONS[operation], R0, R2);
}

void emit_arithmetic(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    const struct ir_instruction *instruction = emitter->instruction;
    if (instruction->operation >= OP_EQUAL) {
        label holds = new_label(assembler);
        emit_number(assembler, R0, 1);
        emit_comparison(emitter, true, holds);
        emit_number(assembler, R0, 0);
        place_label(assembler, holds);
    } else if (instruction->operation == OP_DIVIDE || instruction->operation == OP_MODULO) {
        load_value(emitter, R1, instruction->operands[0]);
        load_value(emitter, R2, instruction->operands[1]);
        emit_call_runtime(assembler, instruction->operation == OP_DIVIDE ? "quotient" : "remainder_of");
    } else {
        emit_operation(emitter, instruction->operation, instruction->operands[0], instruction->operands[1]);
    }
    set_long(emitter, instruction->result, R0);
}

struct address text_target(struct emitter *emitter)
{
    const struct ir_instruction *instruction = emitter->instruction;
    bool must_wait =
        instruction->result == NO_REGISTER || (instruction->on_error && ir_has_flag(instruction, MAY_FAIL));
    for (unsigned i = 0; i < instruction->operand_count; i++)
        must_wait |= ir_same_value(instruction->operands[i], ir_reg(instruction->result));
    return must_wait ? in_frame(emitter->frame->temporary) : text_address(emitter, ir_reg(instruction->result));
}

void finish_text(struct emitter *emitter, struct address target)
{
    if (target.offset == emitter->frame->temporary)
        fetch_value(emitter, emitter->instruction->result, SLOT, target.offset);
}

static void append_text(struct emitter *emitter, struct address to, struct address text)
{
    emit_address(emitter, R1, to);
    emit_address(emitter, R2, text);
    emit_call_runtime(&emitter->assembler, "append_text");
}

void emit_concat(struct emitter *emitter)
{
    const struct ir_value *operands = emitter->instruction->operands;
    struct ir_value result = ir_reg(emitter->instruction->result);
    if (ir_same_value(operands[0], result) && !ir_same_value(operands[1], result)) {
        append_text(emitter, text_address(emitter, result), text_address(emitter, operands[1]));
        return;
    }
    struct address target = text_target(emitter);
    store_value(emitter, SLOT, target.offset, operands[0]);
    append_text(emitter, target, text_address(emitter, operands[1]));
    finish_text(emitter, target);
}

/* A string ends at a NUL, so a %c or %b that makes one leaves out the rest of the format. */
static void stop_after_nul(struct emitter *emitter, uint32_t style, const struct conversion *conversion, label done)
{
    struct assembler *assembler = &emitter->assembler;
    if ((style & (FORMAT_LETTER | FORMAT_ALTERNATE)) == 'c') {
        load_value(emitter, R1, conversion->value);
        emit_alu_number(assembler, BPF_AND, R1, 0xff);
        emit_branch_number(assembler, BPF_JEQ, R1, 0, done);
    } else if ((style & FORMAT_LETTER) == 'b') {
        label sized = new_label(assembler);
        load_value(emitter, R2, conversion->precision);
        emit_branch_number(assembler, BPF_JSGE, R2, 0, sized);
        load_value(emitter, R2, conversion->width);
        emit_branch_number(assembler, BPF_JSGE, R2, 0, sized);
        emit_number(assembler, R2, sizeof(int64_t));
        place_label(assembler, sized);
        emit_load(assembler, BPF_DW, R1, SLOT, emitter->frame->piece);
        emit_branch(assembler, BPF_JLT, R1, R2, done);
    }
}

static void append_conversion(struct emitter *emitter, struct address target, const struct format_piece *piece,
                              const struct conversion *conversion, label done)
{
    if (is_plain_text(piece)) {
        append_text(emitter, target, text_address(emitter, conversion->value));
        return;
    }
    emit_address(emitter, R1, in_frame(emitter->frame->piece));
    load_value(emitter, R2, conversion->value);
    emit_number(&emitter->assembler, R3, piece->style);
    load_value(emitter, R4, conversion->width);
    load_value(emitter, R5, conversion->precision);
    emit_call_runtime(&emitter->assembler,
                      (piece->style & FORMAT_LETTER) == 's' ? "kernel_format_text" : "kernel_format_number");
    append_text(emitter, target, in_frame(emitter->frame->piece));
    stop_after_nul(emitter, piece->style, conversion, done);
}

void emit_format(struct emitter *emitter)
{
    const struct format *format = emitter->instruction->format;
    const struct ir_value *operands = emitter->instruction->operands;
    struct address target = text_target(emitter);
    label done = new_label(&emitter->assembler);
    store_value(emitter, SLOT, target.offset, ir_text(""));
    for (const struct format_piece *piece = format->pieces; piece < format->pieces + format->count; piece++) {
        if (piece->literal) {
            append_text(emitter, target, in_memory(layout_add_text(emitter->layout, piece->literal, piece->length)));
        } else {
            struct conversion conversion = take_conversion(piece, &operands);
            append_conversion(emitter, target, piece, &conversion, done);
        }
    }
    place_label(&emitter->assembler, done);
    finish_text(emitter, target);
}
