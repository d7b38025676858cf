/* The input is a pattern, a newline and a text. The pattern is also tried as a compiled program, as a script could. */
#include "lang/regex.h"
#include "runtime/vm/machine.h"

static void match(const char *text, const char *program, int64_t group)
{
    struct vm vm = {0};
    union value arguments[] = {text_value(text), text_value(program), number_value(group)};
    int64_t span = user_match(&vm, arguments).number;
    g_assert(span == -1 || (span >> 32 <= (uint32_t)span && (uint32_t)span <= strlen(text)));
    string_release(arguments[0].string);
    string_release(arguments[1].string);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *pattern = g_strndup((const char *)data, size);
    char *text = strchrnul(pattern, '\n');
    if (*text)
        *text++ = '\0';
    g_autoptr(arena_t) arena = arena_create();
    const char *program = regex_compile(arena, pattern, NULL);
    match(text, pattern, 0);
    if (program)
        match(text, program, (int64_t)(size % 4) - 1);
    return 0;
}
