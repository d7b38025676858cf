#include "lang/ir/print.h"

#include "lang/ir/query.h"

#include <inttypes.h>

static const char *const OPCODES[] = {
    [IR_MOVE] = "",
    [IR_ARITHMETIC] = "",
    [IR_PRIMITIVE] = "",
    [IR_CALL] = " call",
    [IR_PRINT] = " print",
    [IR_FORMAT] = " format",
    [IR_TICK] = " tick",
    [IR_CAUGHT] = " caught",
    [IR_LOAD] = " load",
    [IR_STORE] = " store",
    [IR_ADD] = " add",
    [IR_SAMPLE] = " sample",
    [IR_EXTRACT] = " extract",
    [IR_BUCKET] = " bucket",
    [IR_HISTOGRAM] = " histogram",
    [IR_CONTAINS] = " contains",
    [IR_DELETE] = " delete",
    [IR_ITERATE] = " iterate",
    [IR_ITEM] = " item",
    [IR_JUMP] = " jump",
    [IR_BRANCH] = " if",
    [IR_NEXT] = " next",
    [IR_RETURN] = " return",
    [IR_THROW] = " throw",
    [IR_HAND_OFF] = " hand off",
};
static const char *const OPERATORS[] = {"+",  "-",  "*",  "/",  "%", "&",  "|", "^",
                                        "<<", ">>", "==", "!=", "<", "<=", ">", ">="};
static const char *const EXTRACTORS[] = {"@count", "@sum", "@min", "@max", "@avg", "@variance"};

const char *ir_type_name(enum type type)
{
    return (const char *[]){"unknown", "void", "long", "string", "aggregate", "iterator"}[type];
}

const char *ir_describe_class(const struct ir_global *global)
{
    switch (global->class) {
    case CLASS_ADDED:
        return "in user space, fed by the kernel";
    case CLASS_KERNEL:
        if (global->renewal_bit)
            return global->needs_lock ? "in the kernel, under the lock; a timer renews it"
                                      : "in the kernel; a timer renews it";
        return global->needs_lock ? "in the kernel, under the lock" : "in the kernel";
    case CLASS_HIT:
        return "one for each hit";
    default:
        return "in user space";
    }
}

void ir_print_global(const struct ir_global *global, GString *out)
{
    g_string_append(out, global->name);
    for (unsigned i = 0; i < global->key_count; i++)
        g_string_append_printf(out, "%s%s", i ? ", " : "[", ir_type_name(global->key_types[i]));
    g_string_append_printf(out, "%s: %s", global->key_count ? "]" : "", ir_type_name(global->type));
}

static void print_text(const char *text, size_t length, GString *out)
{
    g_autofree char *part = g_strndup(text, length), *escaped = g_strescape(part, NULL);
    g_string_append(out, escaped);
}

static void print_value(const struct ir_function *function, struct ir_value value, GString *out)
{
    if (value.kind == VALUE_REGISTER) {
        const char *name = ir_register_at(function, value.reg)->name;
        g_string_append_printf(out, " %s%%%d", name ? name : "", value.reg);
    } else if (value.kind == VALUE_NUMBER) {
        g_string_append_printf(out, " %" PRId64, value.number);
    } else if (value.kind == VALUE_TEXT) {
        g_string_append(out, " \"");
        print_text(value.text, strlen(value.text), out);
        g_string_append_c(out, '"');
    } else {
        g_string_append(out, " *");
    }
}

static void print_subject(const struct ir_instruction *instruction, GString *out)
{
    if (instruction->opcode == IR_EXTRACT)
        g_string_append_printf(out, " %s", EXTRACTORS[instruction->extractor]);
    if (ir_accessed_global(instruction))
        g_string_append_printf(out, " %s", instruction->global->name);
    else if (instruction->opcode == IR_PRIMITIVE)
        g_string_append_printf(out, " %s", instruction->primitive->name);
    else if (instruction->opcode == IR_CALL)
        g_string_append_printf(out, " %s", instruction->callee->name);
    else if (instruction->opcode == IR_ITEM)
        g_string_append_printf(out, " %u of", instruction->column);
    if (instruction->opcode != IR_PRINT && instruction->opcode != IR_FORMAT)
        return;
    g_string_append(out, " \"");
    for (size_t i = 0; i < instruction->format->count; i++) {
        const struct format_piece *piece = &instruction->format->pieces[i];
        if (piece->literal)
            print_text(piece->literal, piece->length, out);
        else
            g_string_append_printf(out, "%%%c", (char)piece->style);
    }
    g_string_append_c(out, '"');
}

static void print_instruction(const struct ir_function *function, const struct ir_instruction *instruction,
                              GString *out)
{
    g_string_append(out, "   ");
    if (instruction->result != NO_REGISTER) {
        print_value(function, ir_reg(instruction->result), out);
        g_string_append(out, " =");
    }
    g_string_append(out, OPCODES[instruction->opcode]);
    print_subject(instruction, out);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (i && (instruction->opcode == IR_ARITHMETIC || instruction->opcode == IR_BRANCH))
            g_string_append_printf(out, " %s", OPERATORS[instruction->operation]);
        else if (i)
            g_string_append_c(out, ',');
        print_value(function, instruction->operands[i], out);
    }
    for (size_t i = 0; i < 2 && instruction->targets[i]; i++)
        g_string_append_printf(out, " %s b%u", i ? "else" : "to", instruction->targets[i]->index);
    if (instruction->on_error)
        g_string_append_printf(out, " catch b%u", instruction->on_error->index);
    g_string_append_c(out, '\n');
}

static void print_body(const struct ir_function *function, GString *out)
{
    for (unsigned i = 0; i < function->parameter_count; i++) {
        print_value(function, ir_reg((int)i), out);
        g_string_append_printf(out, ":%s", ir_type_name(ir_register_type(function, (int)i)));
    }
    g_string_append_c(out, '\n');
    FOR_EACH (struct ir_block *, block, function->blocks) {
        g_string_append_printf(out, "  b%u:\n", block->index);
        FOR_EACH (struct ir_instruction *, instruction, block->instructions)
            print_instruction(function, instruction, out);
    }
}

void ir_print_program(const struct ir_program *program, GString *out)
{
    FOR_EACH (struct ir_global *, global, program->globals) {
        g_string_append(out, "global ");
        ir_print_global(global, out);
        g_string_append_printf(out, "; %s\n", ir_describe_class(global));
    }
    FOR_EACH (struct ir_handler *, handler, program->handlers) {
        g_string_append_printf(out, "probe %s", handler->sites->len ? ir_site_text(handler, 0, SITE_POINT) : "end");
        if (handler->sites->len > 1)
            g_string_append_printf(out, " and %u more", handler->sites->len - 1);
        print_body(handler->function, out);
        g_autoptr(GPtrArray) functions = g_ptr_array_new();
        g_ptr_array_add(functions, handler->function);
        FOR_EACH_INSTRUCTION (instruction, handler->function)
            if (instruction->opcode == IR_HAND_OFF)
                g_ptr_array_add(functions, instruction->callee);
        ir_add_callees(functions);
        for (unsigned i = 1; i < functions->len; i++) {
            const struct ir_function *function = functions->pdata[i];
            g_string_append_printf(out, "function %s:%s", function->name, ir_type_name(function->result));
            print_body(function, out);
        }
    }
}
