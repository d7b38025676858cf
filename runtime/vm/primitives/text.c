/* The primitives on strings, in user space. */
#include "runtime/bpf/regex.h"
#include "runtime/vm/machine.h"

USER_PRIMITIVE(concat)
{
    return (union value){.string = string_append(string_retain(arguments[0].string), arguments[1].string)};
}

USER_PRIMITIVE(compare)
{
    return number_value(string_compare(vm, arguments[0].string, arguments[1].string));
}

USER_PRIMITIVE(length)
{
    return number_value((int64_t)arguments[0].string->length);
}

USER_PRIMITIVE(byte)
{
    const struct string *text = arguments[0].string;
    uint64_t index = arguments[1].number;
    return number_value(index < text->length ? (uint8_t)text->bytes[index] : 0);
}

USER_PRIMITIVE(substring)
{
    struct string *text = arguments[0].string;
    uint64_t start = arguments[1].number, length = arguments[2].number;
    if (start >= text->length || arguments[2].number < 0)
        return text_value("");
    if (!start && length >= text->length)
        return (union value){.string = string_retain(text)};
    return (union value){.string = string_create(text->bytes + start, MIN(length, text->length - start))};
}

USER_PRIMITIVE(find)
{
    const struct string *text = arguments[0].string, *wanted = arguments[1].string;
    uint64_t start = arguments[2].number;
    if (start > text->length)
        return number_value(-1);
    const char *found = memmem(text->bytes + start, text->length - start, wanted->bytes, wanted->length);
    return number_value(found ? found - text->bytes : -1);
}

/* A script can call the primitive with any string. */
static bool is_sound_program(const struct string *program)
{
    uint32_t words = program->length / 2;
    if (words <= REGEX_HEADER_WORDS || regex_word(program->bytes, 0) != program->length)
        return false;
    uint32_t farthest = 0;
    for (uint32_t index = 0; REGEX_HEADER_WORDS + index < words && index < REGEX_INSTRUCTIONS; index++) {
        uint32_t word = regex_word(program->bytes, REGEX_HEADER_WORDS + index);
        uint32_t opcode = word >> REGEX_OPERAND_BITS, operand = word & ((1 << REGEX_OPERAND_BITS) - 1);
        if (opcode == REGEX_ACCEPT)
            return farthest <= index;
        if (opcode == REGEX_CLASS && operand + REGEX_CLASS_BYTES / 2 > words)
            return false;
        if (opcode == REGEX_FORK || opcode == REGEX_REPEAT || opcode == REGEX_JUMP)
            farthest = MAX(farthest, operand);
    }
    return false;
}

USER_PRIMITIVE(match)
{
    const struct string *text = arguments[0].string, *program = arguments[1].string;
    if (!is_sound_program(program))
        return number_value(-1);
    struct matcher matcher;
    matcher_start(&matcher, arguments[2].number);
    while (!matcher_step(&matcher, program->bytes, text->bytes, text->length))
        if (vm->must_stop)
            return number_value(vm_stop(vm));
    return number_value(matcher_result(&matcher));
}
