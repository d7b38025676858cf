#include "lib/harmless.h"

#include <glib.h>

char *harmless_copy(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        const char *start = text;
        while (*text >= ' ' && *text <= '~')
            text++;
        g_string_append_len(out, start, text - start);
        if (!*text)
            break;
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && !g_unichar_iscntrl(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(out, FALSE);
}
