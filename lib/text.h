/* What GLib lacks for text, or does too slowly for hot paths. */
#pragma once

#include <glib.h>
#include <stdbool.h>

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

/* The list ends with NULL. */
static inline bool has_any_prefix(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}
