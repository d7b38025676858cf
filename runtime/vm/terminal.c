#include "runtime/vm/terminal.h"

#include "lang/ir/query.h"
#include "lib/harmless.h"

#include <string.h>

enum {
    ESCAPE = 0x1b,
    DELETE = 0x7f,
    LONGEST_CHARACTER = 4,
};

#define UNFINISHED ((gunichar)-2)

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

/* A script may print a character a byte at a time. `before` is what has been printed. */
static bool continues_character(const char *before, size_t length, char byte)
{
    if ((uint8_t)byte <= DELETE)
        return false;
    char bytes[LONGEST_CHARACTER + 1] = {0};
    size_t taken = 0;
    if ((byte & 0xc0) == 0x80)
        while (taken < MIN(length, LONGEST_CHARACTER - 1) && (before[length - ++taken] & 0xc0) == 0x80)
            continue;
    *(char *)mempcpy(bytes, before + length - taken, taken) = byte;
    return harmless_length(bytes) == taken + 1 || g_utf8_get_char_validated(bytes, (gssize)taken + 1) == UNFINISHED;
}

/* The length of the character that starts the text, or 0 if it may not pass. */
static size_t passing_length(const struct terminal *terminal, const char *text)
{
    uint8_t byte = (uint8_t)*text;
    if (byte >= ' ' && byte != DELETE)
        return harmless_length(text);
    return terminal->allows[byte] && (byte != ESCAPE || is_plain_sequence(text));
}

void terminal_guard(const struct terminal *terminal, GString *text, size_t start)
{
    size_t first = start;
    for (size_t length; first < text->len && (length = passing_length(terminal, text->str + first));)
        first += length;
    if (first == text->len || (text->len == start + 1 && continues_character(text->str, start, text->str[start])))
        return;
    g_autoptr(GString) rest = g_string_new_len(text->str + first, (gssize)(text->len - first));
    g_string_truncate(text, first);
    for (size_t i = 0, length; i < rest->len; i += MAX(length, 1)) {
        length = passing_length(terminal, rest->str + i);
        if (length)
            g_string_append_len(text, rest->str + i, (gssize)length);
        else
            g_string_append_printf(text, "\\%03o", (uint8_t)rest->str[i]);
    }
}
