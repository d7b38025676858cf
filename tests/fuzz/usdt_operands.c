/* A marker's operands. Whatever they are, nothing of them but numbers may reach a script's text. */
#include "lib/list.h"
#include "probes/process/operand.h"

#include <stdlib.h>

static const char *find_symbol(const char *name, void *context G_GNUC_UNUSED)
{
    return strlen(name) % 2 ? "4096" : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(arena_t) arena = arena_create();
    GPtrArray *operands = operands_parse(arena, arena_strndup(arena, (const char *)data, size), find_symbol, NULL);
    FOR_EACH (const struct operand *, operand, operands) {
        g_autoptr(GString) text = g_string_new(operand->place.text);
        g_string_replace(text, "__context_word", "", 0);
        bool is_arithmetic = strspn(text->str, "0123456789abcdefx()+-*> ") == text->len;
        if (operand->size - 1 >= 8 || (operand->place.kind != PLACE_NOWHERE && !is_arithmetic))
            abort();
    }
    return 0;
}
