/* Moves values between IR registers, machine registers and memory. */
#include "lang/bpf/emitter.h"

static struct home home_of(const struct emitter *emitter, int reg)
{
    struct home home = emitter->plan->homes[reg];
    if (emitter->options.avoid_registers)
        home.reg = R0;
    return home;
}

static void emit_sum(struct emitter *emitter, enum machine_register to, enum machine_register base, int offset)
{
    emit_move(&emitter->assembler, to, base);
    if (offset)
        emit_alu_number(&emitter->assembler, BPF_ADD, to, offset);
}

void emit_address(struct emitter *emitter, enum machine_register to, struct address address)
{
    if (address.is_in_frame)
        emit_sum(emitter, to, SLOT, address.offset);
    else
        emit_memory_address(&emitter->assembler, to, address.offset);
}

struct address text_address(struct emitter *emitter, struct ir_value value)
{
    if (value.kind == VALUE_REGISTER)
        return in_frame(home_of(emitter, value.reg).offset);
    return in_memory(layout_add_text(emitter->layout, value.text, strlen(value.text)));
}

enum machine_register use_long(struct emitter *emitter, struct ir_value value, enum machine_register spare)
{
    if (value.kind == VALUE_NUMBER) {
        emit_number(&emitter->assembler, spare, value.number);
        return spare;
    }
    struct home home = home_of(emitter, value.reg);
    if (home.reg)
        return home.reg;
    emit_load(&emitter->assembler, BPF_DW, spare, SLOT, home.offset);
    return spare;
}

void load_value(struct emitter *emitter, enum machine_register to, struct ir_value value)
{
    if (ir_value_type(emitter->plan->function, value) == TYPE_STRING)
        emit_address(emitter, to, text_address(emitter, value));
    else
        emit_move(&emitter->assembler, to, use_long(emitter, value, to));
}

void set_long(struct emitter *emitter, int reg, enum machine_register from)
{
    if (reg == NO_REGISTER)
        return;
    struct home home = home_of(emitter, reg);
    if (home.reg)
        emit_move(&emitter->assembler, home.reg, from);
    else
        emit_store(&emitter->assembler, BPF_DW, SLOT, home.offset, from);
}

void copy_text_to(struct emitter *emitter, struct address to)
{
    emit_address(emitter, R1, to);
    emit_call_runtime(&emitter->assembler, "copy_text");
}

void store_value(struct emitter *emitter, enum machine_register base, int offset, struct ir_value value)
{
    if (value.kind == VALUE_TEXT && !*value.text) {
        emit_store_number(&emitter->assembler, BPF_DW, base, offset, 0);
    } else if (ir_value_type(emitter->plan->function, value) == TYPE_STRING) {
        emit_sum(emitter, R1, base, offset);
        load_value(emitter, R2, value);
        emit_call_runtime(&emitter->assembler, "copy_text");
    } else {
        emit_store(&emitter->assembler, BPF_DW, base, offset, use_long(emitter, value, R1));
    }
}

void fetch_value(struct emitter *emitter, int reg, enum machine_register base, int offset)
{
    if (reg == NO_REGISTER)
        return;
    if (ir_register_type(emitter->plan->function, reg) == TYPE_STRING) {
        emit_sum(emitter, R2, base, offset);
        copy_text_to(emitter, text_address(emitter, ir_reg(reg)));
    } else {
        emit_load(&emitter->assembler, BPF_DW, R1, base, offset);
        set_long(emitter, reg, R1);
    }
}

void copy_bytes(struct emitter *emitter, uint32_t size)
{
    emit_number(&emitter->assembler, R2, size);
    emit_call_helper(&emitter->assembler, BPF_FUNC_probe_read_kernel);
}
