#include "runtime/vm/terminal.h"

#include "lang/ir/query.h"

#include <string.h>

enum {
    ESCAPE = 0x1b,
    DELETE = 0x7f,
    FIRST_C1 = 0x80,
    LAST_C1 = 0x9f,
    UTF8_C1_LEAD = 0xc2,
};

static void allow_text(struct terminal *terminal, const char *text)
{
    for (; text && *text; text++)
        terminal->allows[(uint8_t)*text] = true;
}

static void allow_instruction(struct terminal *terminal, const struct ir_instruction *instruction)
{
    /* What is printed as it stands needs no leave, and what is only searched for or compared gets none. */
    if (instruction->opcode == IR_PRINT ||
        (instruction->opcode == IR_PRIMITIVE && primitive_result(instruction->primitive) != 's'))
        return;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_TEXT)
            allow_text(terminal, instruction->operands[i].text);
    for (size_t i = 0; instruction->opcode == IR_FORMAT && i < instruction->format->count; i++)
        allow_text(terminal, instruction->format->pieces[i].literal);
}

struct terminal *terminal_create(const struct ir_program *program)
{
    struct terminal *terminal = g_new0(struct terminal, 1);
    allow_text(terminal, "\n\t");
    FOR_EACH (const struct ir_global *, global, program->globals)
        if (global->initial.kind == VALUE_TEXT)
            allow_text(terminal, global->initial.text);
    g_autoptr(GPtrArray) functions = ir_user_functions(program);
    g_ptr_array_extend_and_steal(functions, ir_kernel_functions(program));
    FOR_EACH (const struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            allow_instruction(terminal, instruction);
    return terminal;
}

static bool is_plain_sequence(const char *escape)
{
    if (escape[1] != '[')
        return false;
    char last = escape[2 + strspn(escape + 2, "0123456789;")];
    return last && strchr("mABCDEFGHJKsu", last);
}

static bool is_harmful(const struct terminal *terminal, const char *place, uint8_t previous)
{
    uint8_t byte = (uint8_t)*place;
    /* These are controls alone and in their UTF-8 form, and otherwise parts of other characters. */
    if (byte >= FIRST_C1 && byte <= LAST_C1)
        return previous < FIRST_C1 || previous == UTF8_C1_LEAD;
    if (byte >= ' ' && byte != DELETE)
        return false;
    return !terminal->allows[byte] || (byte == ESCAPE && !is_plain_sequence(place));
}

void terminal_guard(const struct terminal *terminal, GString *text, size_t start)
{
    size_t first = start;
    while (first < text->len && !is_harmful(terminal, text->str + first, first ? text->str[first - 1] : 0))
        first++;
    if (first == text->len)
        return;
    g_autoptr(GString) rest = g_string_new_len(text->str + first, (gssize)(text->len - first));
    g_string_truncate(text, first);
    for (size_t i = 0; i < rest->len; i++)
        if (is_harmful(terminal, rest->str + i, text->len ? text->str[text->len - 1] : 0))
            g_string_append_printf(text, "\\%03o", (uint8_t)rest->str[i]);
        else
            g_string_append_c(text, rest->str[i]);
}
