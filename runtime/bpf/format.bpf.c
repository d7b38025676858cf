/* sprintf's conversions in the kernel. */
#include "runtime/bpf/runtime.bpf.h"

#include "runtime/bpf/format.h"

struct writing {
    struct field field;
    struct text *result;
    const struct text *text;
};

VERIFIED_ONCE long format_cut(struct text *result)
{
    if (!result || result->length <= settings.longest_text)
        return 0;
    result->length = settings.longest_text;
    return count_cut();
}

static long write_number_byte(__u32 round, struct writing *writing)
{
    __u32 index = writing->field.length - 1 - round;
    __u8 byte = format_take_byte(&writing->field, index);
    if (!byte) /* a string ends at a NUL */
        writing->result->length = index;
    else if (index < settings.longest_text)
        writing->result->bytes[masked(index, TEXT_CAPACITY - 1)] = (char)byte;
    return 0;
}

VERIFIED_ONCE long kernel_format_number(struct text *result, __s64 value, __u64 style, __s64 width, __s64 precision)
{
    if (!result)
        return 0;
    struct writing writing = {.result = result};
    format_lay_out(&writing.field, value, style, width, precision);
    result->length = writing.field.length;
    bpf_loop(writing.field.length, write_number_byte, &writing, 0);
    return format_cut(result);
}

static long write_text_byte(__u32 index, struct writing *writing)
{
    const struct field *field = &writing->field;
    char byte = ' ';
    if (index >= field->body_start && index < field->body_end)
        byte = writing->text->bytes[masked(index - field->body_start, TEXT_CAPACITY - 1)];
    writing->result->bytes[masked(index, TEXT_CAPACITY - 1)] = byte;
    return 0;
}

VERIFIED_ONCE long kernel_format_text(struct text *result, const struct text *text, __u64 style, __s64 width,
                                      __s64 precision)
{
    if (!result || !text)
        return 0;
    struct writing writing = {.result = result, .text = text};
    format_lay_out_text(&writing.field, text->length, style, width, precision);
    result->length = writing.field.length;
    format_cut(result);
    bpf_loop(result->length, write_text_byte, &writing, 0);
    return 0;
}
