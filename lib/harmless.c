#include "lib/harmless.h"

#include <glib.h>

/* The separators of lines and paragraphs, and the embeddings, overrides and isolates of bidirectional text. */
static gboolean rearranges_line(gunichar character)
{
    return (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

size_t harmless_length(const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return 1;
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character) || g_unichar_iscntrl(character) || rearranges_line(character))
        return 0;
    return (size_t)(g_utf8_next_char(text) - text);
}

static const char *harmless_end(const char *text)
{
    for (size_t length; (length = harmless_length(text));)
        text += length;
    return text;
}

bool is_harmless(const char *text)
{
    return !*harmless_end(text);
}

char *harmless_copy(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        const char *start = text;
        text = harmless_end(text);
        g_string_append_len(out, start, text - start);
        if (*text)
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
    }
    return g_string_free(out, FALSE);
}
