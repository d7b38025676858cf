/* Appending to a GString on hot paths, where GLib's own calls would take most of the time. */
#pragma once

#include <glib.h>

/* Lengthens the text, and gives the start of the new part. */
static inline char *text_extend(GString *text, size_t length)
{
    size_t start = text->len;
    if (start + length >= text->allocated_len)
        g_string_set_size(text, start + length);
    text->len = start + length;
    text->str[text->len] = '\0';
    return text->str + start;
}
