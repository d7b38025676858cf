/* The input is a format. Its bytes also give the arguments. */
#include "runtime/vm/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(arena_t) arena = arena_create();
    const struct format *format = format_parse(arena, text, NULL);
    if (!format)
        return 0;
    union value string = text_value(text), *operands = ARENA_NEW(arena, union value, 3 * format->count + 1);
    size_t count = 0;
    for (const struct format_piece *piece = format->pieces; piece < format->pieces + format->count; piece++) {
        if (piece->literal)
            continue;
        int64_t number = (int64_t)((uint64_t)(int8_t)data[count % size] << size % 64);
        for (int stars = (piece->width == FORMAT_ARGUMENT) + (piece->precision == FORMAT_ARGUMENT); stars--;)
            operands[count++].number = number;
        operands[count++] = (piece->style & 0xff) == 's' ? string : number_value(number);
    }
    g_autoptr(GString) formatted = g_string_new(NULL);
    struct vm vm = {.options.memory_limit = DEFAULT_MEMORY_LIMIT, .formatted = formatted};
    struct string *result = format_string(&vm, format, operands);
    g_assert(!result || !result->has_stacks);
    string_release(result);
    string_release(vm.failure.message);
    string_release(string.string);
    return 0;
}
