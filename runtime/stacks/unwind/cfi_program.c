/*
 * Runs call frame instructions, following only the registers that compilers find frames by. DWARF expressions are
 * recognised, not evaluated: toolchains and libraries use a handful of forms.
 */
#include "runtime/stacks/unwind/cfi_program.h"

#include <dwarf.h>

enum {
    OPERAND_MASK = 0x3f,
    MOST_REMEMBERED = 16,
    PLT_ENTRY = 16,
    LONGEST_PLT = 1 << 20,
};

enum where {
    UNCHANGED,
    UNDEFINED,
    BY_CFA,      /* in memory, at CFA + value */
    BY_BP,       /* in memory, at the frame pointer + value */
    IN_REGISTER, /* number `value` */
    ELSEWHERE,
};

struct saved {
    enum where where;
    int64_t value;
};

enum followed {
    FOLLOWED_PC,
    FOLLOWED_SP,
    FOLLOWED_BP,
    FOLLOWED_BX,
    FOLLOWED_OTHER,
};

struct frame_state {
    enum rule_kind kind;
    uint64_t base;
    int64_t offset;
    unsigned pushed_from; /* in a PLT: the byte of each entry from which one more word is on the stack */
    struct saved saved[FOLLOWED_OTHER + 1];
};

struct machine {
    const struct cfi_function *function;
    int64_t word;
    GArray *rows;
    uint64_t address;
    struct frame_state state, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static uint64_t register_number(const struct machine *machine, uint64_t dwarf_number)
{
    return machine->word == 4 ? register_of_i386(dwarf_number) : dwarf_number;
}

static enum followed followed(const struct machine *machine, uint64_t dwarf_number)
{
    if (dwarf_number == machine->function->common->return_register)
        return FOLLOWED_PC;
    switch (register_number(machine, dwarf_number)) {
    case REGISTER_SP:
        return FOLLOWED_SP;
    case REGISTER_BP:
        return FOLLOWED_BP;
    case REGISTER_BX:
        return FOLLOWED_BX;
    default:
        return FOLLOWED_OTHER;
    }
}

static int8_t saved_code(struct saved saved, enum where expected)
{
    if (saved.where == UNCHANGED)
        return SAVED_NOWHERE;
    if (saved.where != expected || saved.value % 4 || saved.value / 4 <= SAVED_LOST || saved.value / 4 >= SAVED_NOWHERE)
        return SAVED_LOST;
    return (int8_t)(saved.value / 4);
}

static union rule rule_of_state(const struct machine *machine)
{
    const struct frame_state *state = &machine->state;
    struct saved pc = state->saved[FOLLOWED_PC], sp = state->saved[FOLLOWED_SP];
    if (pc.where == UNDEFINED)
        return rule_of_kind(RULE_OUTERMOST);
    uint64_t base = sp.where == IN_REGISTER ? (uint64_t)sp.value : state->base; /* as in longjmp */
    int64_t offset = sp.where == IN_REGISTER ? 0 : state->offset;
    if (state->kind == RULE_UNSUPPORTED || base >= REGISTER_PC || offset != (int32_t)offset)
        return rule_of_kind(RULE_UNSUPPORTED);
    union rule rule = rule_from_sp(state->kind, (int32_t)offset);
    rule.base = base;
    if (machine->function->common->is_signal_frame && state->kind == RULE_INDIRECT) {
        rule.kind = RULE_SIGNAL;
        return rule;
    }
    /* The same context, described register by register. */
    uint64_t pc_distance = context_pc_offset(machine->word) - context_offset(REGISTER_SP, machine->word);
    if (state->kind == RULE_PLAIN && sp.where == BY_CFA && pc.where == BY_CFA &&
        (uint64_t)pc.value - (uint64_t)sp.value == pc_distance) {
        rule.kind = RULE_SIGNAL;
        rule.offset = (int32_t)((uint64_t)offset + (uint64_t)sp.value);
        return rule;
    }
    if (pc.where == IN_REGISTER && state->kind == RULE_PLAIN && (uint64_t)pc.value < REGISTER_PC) {
        rule.kind = RULE_LINKED;
        rule.link = pc.value;
    } else if (pc.where != BY_CFA || pc.value != -machine->word || sp.where != UNCHANGED) {
        return rule_of_kind(RULE_UNSUPPORTED);
    }
    rule.saves_by_bp = state->saved[FOLLOWED_BP].where == BY_BP;
    rule.bp = saved_code(state->saved[FOLLOWED_BP], rule.saves_by_bp ? BY_BP : BY_CFA);
    rule.bx = saved_code(state->saved[FOLLOWED_BX], rule.saves_by_bp ? BY_BP : BY_CFA);
    return rule;
}

/* The state holds up to an address. */
static void advance_to(struct machine *machine, uint64_t end)
{
    if (end > machine->function->end || end < machine->address)
        end = machine->function->end;
    if (end == machine->address)
        return;
    union rule rule = rule_of_state(machine);
    if (!machine->state.pushed_from || rule.kind != RULE_PLAIN) {
        rows_add(machine->rows, machine->address, rule);
    } else if (machine->function->end - machine->function->start > LONGEST_PLT) {
        rows_add(machine->rows, machine->address, rule_of_kind(RULE_UNSUPPORTED));
    } else {
        union rule pushed = rule_from_sp(RULE_PLAIN, (int32_t)(rule.offset + machine->word));
        for (uint64_t at = machine->address; at < end && machine->rows->len < MOST_ROWS; at++)
            rows_add(machine->rows, at, at % PLT_ENTRY >= machine->state.pushed_from ? pushed : rule);
    }
    machine->address = end;
}

static void advance(struct machine *machine, uint64_t steps)
{
    advance_to(machine, machine->address + steps * machine->function->common->code_factor);
}

/* Reads "a register plus a constant". */
static bool read_based(const struct machine *machine, struct reader *expression, uint64_t *base, int64_t *offset)
{
    uint64_t operation = reader_unsigned(expression, 1);
    *base = register_number(machine, operation - DW_OP_breg0);
    *offset = (int64_t)reader_leb128(expression, true);
    return operation >= DW_OP_breg0 && operation <= DW_OP_breg31 && !expression->failed;
}

static bool is_exactly(struct reader expression, const uint8_t *operations, size_t size)
{
    return reader_left(&expression) == size && !memcmp(expression.at, operations, size);
}

/* Recognises "+ one word, if pc % 16 >= N", and returns N or 0. */
static unsigned read_plt_threshold(const struct machine *machine, struct reader expression)
{
    uint64_t base;
    int64_t offset;
    if (!read_based(machine, &expression, &base, &offset) || base != REGISTER_PC || offset ||
        reader_left(&expression) < 3)
        return 0;
    uint8_t literal = expression.at[2];
    const uint8_t rest[] = {
        DW_OP_lit15, DW_OP_and, literal, DW_OP_ge, machine->word == 8 ? DW_OP_lit3 : DW_OP_lit2, DW_OP_shl, DW_OP_plus,
    };
    bool matches = literal > DW_OP_lit0 && literal <= DW_OP_lit15 && is_exactly(expression, rest, sizeof rest);
    return matches ? literal - DW_OP_lit0 : 0;
}

static void define_cfa_by_expression(struct machine *machine, struct reader expression)
{
    struct frame_state *state = &machine->state;
    const uint8_t indirect[] = {DW_OP_deref, DW_OP_plus_uconst, (uint8_t)machine->word};
    state->kind = RULE_UNSUPPORTED;
    state->pushed_from = 0;
    if (!read_based(machine, &expression, &state->base, &state->offset))
        return;
    state->pushed_from = read_plt_threshold(machine, expression);
    if (!reader_left(&expression) || state->pushed_from)
        state->kind = RULE_PLAIN;
    else if (is_exactly(expression, indirect, 1))
        state->kind = RULE_INDIRECT;
    else if (is_exactly(expression, indirect, sizeof indirect))
        state->kind = RULE_INDIRECT_SP;
}

static void define_cfa_register(struct machine *machine, struct reader *reader)
{
    machine->state.kind = RULE_PLAIN;
    machine->state.pushed_from = 0;
    machine->state.base = register_number(machine, reader_leb128(reader, false));
}

static struct reader read_block(struct reader *reader)
{
    return reader_part(reader, reader_leb128(reader, false));
}

static int64_t read_factored(const struct machine *machine, struct reader *reader, bool is_signed)
{
    return (int64_t)(reader_leb128(reader, is_signed) * (uint64_t)machine->function->common->data_factor);
}

/* An instruction that says where a register is. False if it is no such instruction. */
static bool place_register(struct machine *machine, unsigned operation, uint64_t number, struct reader *reader)
{
    enum followed which = followed(machine, number);
    struct saved *saved = &machine->state.saved[which];
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *saved = (struct saved){BY_CFA, read_factored(machine, reader, operation == DW_CFA_offset_extended_sf)};
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf: {
        bool is_cfa = !read_factored(machine, reader, operation == DW_CFA_val_offset_sf);
        saved->where = is_cfa && which == FOLLOWED_SP ? UNCHANGED : ELSEWHERE;
        return true;
    }
    case DW_CFA_restore_extended:
        *saved = machine->initial.saved[which];
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        saved->where = operation == DW_CFA_undefined ? UNDEFINED : UNCHANGED;
        return true;
    case DW_CFA_register:
        *saved = (struct saved){IN_REGISTER, (int64_t)register_number(machine, reader_leb128(reader, false))};
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        struct reader expression = read_block(reader);
        uint64_t base;
        bool is_simple = read_based(machine, &expression, &base, &saved->value) && !reader_left(&expression);
        saved->where = operation == DW_CFA_expression && is_simple && base == REGISTER_BP ? BY_BP : ELSEWHERE;
        return true;
    }
    default:
        return false;
    }
}

static bool run_extended(struct machine *machine, unsigned operation, struct reader *reader)
{
    struct frame_state *state = &machine->state;
    switch (operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, reader_unsigned(reader, 1U << (operation - DW_CFA_advance_loc1)));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *state;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        *state = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_def_cfa:
        define_cfa_register(machine, reader);
        /* fall through */
    case DW_CFA_def_cfa_offset:
        state->offset = (int64_t)reader_leb128(reader, false);
        return true;
    case DW_CFA_def_cfa_sf:
        define_cfa_register(machine, reader);
        /* fall through */
    case DW_CFA_def_cfa_offset_sf:
        state->offset = read_factored(machine, reader, true);
        return true;
    case DW_CFA_def_cfa_register:
        define_cfa_register(machine, reader);
        return true;
    case DW_CFA_def_cfa_expression:
        define_cfa_by_expression(machine, read_block(reader));
        return true;
    case DW_CFA_GNU_args_size:
        reader_leb128(reader, false);
        return true;
    default:
        return place_register(machine, operation, reader_leb128(reader, false), reader);
    }
}

static bool run(struct machine *machine, struct reader reader)
{
    bool is_sound = true;
    while (is_sound && reader_left(&reader)) {
        unsigned operation = (unsigned)reader_unsigned(&reader, 1), operand = operation & OPERAND_MASK;
        if (operation - operand == DW_CFA_advance_loc)
            advance(machine, operand);
        else if (operation - operand == DW_CFA_offset)
            place_register(machine, DW_CFA_offset_extended, operand, &reader);
        else if (operation - operand == DW_CFA_restore)
            place_register(machine, DW_CFA_restore_extended, operand, &reader);
        else
            is_sound = run_extended(machine, operation, &reader);
    }
    return is_sound && !reader.failed;
}

void cfi_run(const struct cfi_function *function, size_t word, GArray *rows)
{
    struct machine machine; /* not cleared as a whole, which would take as long as most functions do */
    machine.function = function;
    machine.word = (int64_t)word;
    machine.rows = rows;
    machine.address = function->start;
    machine.remembered_count = 0;
    machine.initial = machine.state = (struct frame_state){.kind = RULE_UNSUPPORTED};
    bool is_sound = run(&machine, function->common->instructions);
    machine.initial = machine.state;
    if (!is_sound || !run(&machine, function->instructions))
        machine.state = (struct frame_state){.kind = RULE_UNSUPPORTED};
    advance_to(&machine, function->end);
}
