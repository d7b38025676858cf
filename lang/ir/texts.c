/* The analysis ignores the order of instructions: a fact about a register holds for all of its values. */
#include "lang/ir/texts.h"

#include "lang/bpf/abi.h"
#include "lang/ir/query.h"

enum {
    NUMBER_LENGTH = 24, /* 22 octal digits, or a sign and a prefix */
    MAX_GROWTHS = 6,    /* a length that keeps growing, as in a loop, goes straight to the limit */
};

struct step {
    struct ir_function *function;
    const struct ir_instruction *instruction;
};

struct analysis {
    struct ir_program *program;
    GHashTable *readers; /* for a struct text_facts: the steps that depend on it */
    GPtrArray *widened;  /* the facts whose readers are still to be gone over again */
};

uint32_t longest_text(const struct ir_program *program)
{
    return CLAMP(program->limits.string_length, 32, TEXT_CAPACITY) - 1;
}

static uint32_t literal_length(struct ir_value value)
{
    return value.kind == VALUE_TEXT ? strnlen(value.text, TEXT_CAPACITY - 1) : 0;
}

struct text_facts text_facts_of(const struct ir_function *function, struct ir_value value)
{
    if (value.kind == VALUE_REGISTER)
        return ir_register_at(function, value.reg)->text;
    return (struct text_facts){.longest = literal_length(value)};
}

static void widen(struct analysis *analysis, struct text_facts *facts, struct text_facts seen)
{
    if (seen.longest > facts->longest || seen.deferred > facts->deferred)
        g_ptr_array_add(analysis->widened, facts);
    facts->deferred |= seen.deferred;
    facts->longest = MAX(facts->longest, seen.longest);
}

struct conversion take_conversion(const struct format_piece *piece, const struct ir_value **operands)
{
    struct conversion conversion;
    conversion.width = piece->width == FORMAT_ARGUMENT ? *(*operands)++ : ir_number(piece->width);
    conversion.precision = piece->precision == FORMAT_ARGUMENT ? *(*operands)++ : ir_number(piece->precision);
    conversion.value = *(*operands)++;
    return conversion;
}

bool is_plain_text(const struct format_piece *piece)
{
    return (piece->style & FORMAT_LETTER) == 's' && piece->width == FORMAT_ABSENT && piece->precision == FORMAT_ABSENT;
}

uint32_t conversion_length(const struct ir_program *program, const struct ir_function *function,
                           const struct format_piece *piece, const struct conversion *conversion)
{
    int64_t limit = longest_text(program);
    if (conversion->width.kind != VALUE_NUMBER || conversion->precision.kind != VALUE_NUMBER)
        return limit;
    int64_t length = (piece->style & FORMAT_LETTER) == 's'
                         ? text_facts_of(function, conversion->value).longest
                         : MAX(MIN(conversion->precision.number, limit) + 3, NUMBER_LENGTH);
    return MIN(MAX(length, conversion->width.number), limit);
}

static uint64_t format_length(const struct ir_program *program, const struct ir_function *function,
                              const struct ir_instruction *instruction)
{
    uint64_t length = 0;
    const struct ir_value *operands = instruction->operands;
    for (size_t i = 0; i < instruction->format->count; i++) {
        const struct format_piece *piece = &instruction->format->pieces[i];
        if (piece->literal) {
            length += piece->length;
        } else {
            struct conversion conversion = take_conversion(piece, &operands);
            length += conversion_length(program, function, piece, &conversion);
        }
    }
    return length;
}

/* For an IR_FORMAT or an IR_PRIMITIVE. */
static struct text_facts made_text(const struct ir_program *program, const struct ir_function *function,
                                   const struct ir_instruction *instruction)
{
    struct text_facts all = {0};
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct text_facts operand = text_facts_of(function, instruction->operands[i]);
        all.longest += operand.longest;
        all.deferred |= operand.deferred;
    }
    uint32_t limit = longest_text(program);
    if (instruction->opcode == IR_FORMAT)
        return (struct text_facts){MIN(format_length(program, function, instruction), limit), all.deferred, 0};

    const struct primitive *primitive = instruction->primitive;
    uint32_t length = primitive->longest ? primitive->longest : limit;
    if (primitive->id == PRIMITIVE_render)
        length = MIN(all.longest + sizeof(struct token), limit);
    else if (primitive->id == PRIMITIVE_substring)
        length = all.longest;
    else if (primitive->id == PRIMITIVE_concat) /* which starts as a whole copy of its first operand */
        length = MAX(MIN(all.longest, limit), text_facts_of(function, instruction->operands[0]).longest);
    bool deferred = (primitive->flags & MAKES_TOKEN) || ((primitive->flags & KEEPS_TOKENS) && all.deferred);
    return (struct text_facts){length, deferred, 0};
}

static struct text_facts result_text(const struct ir_program *program, const struct ir_function *function,
                                     const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_MOVE:
        return text_facts_of(function, instruction->operands[0]);
    case IR_PRIMITIVE:
    case IR_FORMAT:
        return made_text(program, function, instruction);
    case IR_CALL:
        return instruction->callee->result_text;
    case IR_CAUGHT:
        return program->error_text;
    case IR_LOAD:
        return instruction->global->value_text;
    default:
        return (struct text_facts){.longest = longest_text(program), .deferred = instruction->opcode == IR_ITEM};
    }
}

static void flow_to_result(struct analysis *analysis, struct ir_function *function,
                           const struct ir_instruction *instruction)
{
    struct text_facts *facts = &ir_register_at(function, instruction->result)->text;
    struct text_facts seen = result_text(analysis->program, function, instruction);
    bool can_grow = instruction->opcode == IR_PRIMITIVE || instruction->opcode == IR_FORMAT;
    if (can_grow && seen.longest > facts->longest && ++facts->growths > MAX_GROWTHS)
        seen.longest = MAX(seen.longest, longest_text(analysis->program));
    widen(analysis, facts, seen);
}

/* What the interpreter makes can be of any length; it is cut on its way into the kernel. */
static void flow_to_global(struct analysis *analysis, const struct ir_function *function,
                           const struct ir_instruction *instruction, bool in_user_space)
{
    struct ir_global *global = instruction->global;
    for (unsigned i = 0; i < global->key_count + (instruction->opcode == IR_STORE); i++) {
        struct ir_value operand = instruction->operands[i];
        struct text_facts seen = text_facts_of(function, operand);
        if (in_user_space && operand.kind == VALUE_REGISTER)
            seen = (struct text_facts){.longest = longest_text(analysis->program)};
        if (ir_value_type(function, operand) == TYPE_STRING)
            widen(analysis, i < global->key_count ? &global->key_texts[i] : &global->value_text, seen);
    }
}

static void flow(struct analysis *analysis, struct ir_function *function, const struct ir_instruction *instruction)
{
    if (instruction->result != NO_REGISTER && ir_register_type(function, instruction->result) == TYPE_STRING)
        flow_to_result(analysis, function, instruction);
    if (ir_accessed_global(instruction) && instruction->opcode != IR_ITERATE)
        flow_to_global(analysis, function, instruction, false);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct text_facts seen = text_facts_of(function, instruction->operands[i]);
        if (instruction->opcode == IR_CALL)
            widen(analysis, &ir_register_at(instruction->callee, (int)i)->text, seen);
        else if (instruction->opcode == IR_RETURN)
            widen(analysis, &function->result_text, seen);
        else if (instruction->opcode == IR_THROW)
            widen(analysis, &analysis->program->error_text, seen);
    }
}

static void add_reader(struct analysis *analysis, const struct text_facts *facts, struct step step)
{
    GArray *steps = g_hash_table_lookup(analysis->readers, facts);
    if (!steps)
        g_hash_table_insert(analysis->readers, (void *)facts, steps = g_array_new(FALSE, FALSE, sizeof step));
    g_array_append_val(steps, step);
}

static void note_inputs(struct analysis *analysis, struct step step)
{
    const struct ir_instruction *instruction = step.instruction;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        struct ir_value operand = instruction->operands[i];
        if (operand.kind == VALUE_REGISTER && ir_value_type(step.function, operand) == TYPE_STRING)
            add_reader(analysis, &ir_register_at(step.function, operand.reg)->text, step);
    }
    if (instruction->opcode == IR_CALL)
        add_reader(analysis, &instruction->callee->result_text, step);
    else if (instruction->opcode == IR_CAUGHT)
        add_reader(analysis, &analysis->program->error_text, step);
    else if (instruction->opcode == IR_LOAD && instruction->global->type == TYPE_STRING)
        add_reader(analysis, &instruction->global->value_text, step);
}

/* The user-space functions only feed the kernel's globals. */
static void settle(struct ir_program *program, const GPtrArray *in_kernel, const GPtrArray *in_user_space)
{
    g_autoptr(GHashTable) readers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) widened = g_ptr_array_new();
    struct analysis analysis = {program, readers, widened};
    FOR_EACH (struct ir_function *, function, in_user_space)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_writes_global(instruction) && instruction->opcode != IR_DELETE &&
                instruction->global->class == CLASS_KERNEL)
                flow_to_global(&analysis, function, instruction, true);
    FOR_EACH (struct ir_function *, function, in_kernel) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            note_inputs(&analysis, (struct step){function, instruction});
            flow(&analysis, function, instruction);
        }
    }
    FOR_EACH (const struct text_facts *, facts, widened) {
        const GArray *steps = g_hash_table_lookup(readers, facts);
        for (unsigned i = 0; steps && i < steps->len; i++) {
            const struct step *step = &g_array_index(steps, struct step, i);
            flow(&analysis, step->function, step->instruction);
        }
    }
}

void find_deferred_text(struct ir_program *program)
{
    g_autoptr(GPtrArray) in_kernel = ir_kernel_functions(program), none = g_ptr_array_new();
    settle(program, in_kernel, none);
}

static void forget_length(struct text_facts *facts, uint32_t least)
{
    *facts = (struct text_facts){.longest = least, .deferred = facts->deferred};
}

void find_text_lengths(struct ir_program *program)
{
    g_autoptr(GPtrArray) in_kernel = ir_kernel_functions(program), in_user_space = ir_user_functions(program);
    forget_length(&program->error_text, sizeof ERROR_ARRAY_FULL);
    FOR_EACH (struct ir_function *, function, in_kernel) {
        forget_length(&function->result_text, 0);
        for (unsigned reg = 0; reg < function->registers->len; reg++)
            forget_length(&ir_register_at(function, (int)reg)->text, 0);
    }
    FOR_EACH (struct ir_global *, global, program->globals) {
        bool is_set_from_outside = !global->key_count && global->class != CLASS_HIT;
        uint32_t initial = literal_length(global->initial);
        forget_length(&global->value_text, is_set_from_outside ? MAX(longest_text(program), initial) : 0);
        for (unsigned i = 0; i < global->key_count; i++)
            forget_length(&global->key_texts[i], 0);
    }
    settle(program, in_kernel, in_user_space);
}
