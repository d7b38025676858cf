#include "lang/source.h"

#include "lang/limits.h"
#include "lib/error.h"

/* With the mark, which also tells the byte order. */
static bool is_utf16(const GString *text)
{
    return g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
}

bool source_read(FILE *stream, const char *name, GString *text, GError **error)
{
    char chunk[1 << 14];
    for (size_t size; text->len <= MAX_SCRIPT_BYTES && (size = fread(chunk, 1, sizeof chunk, stream));)
        g_string_append_len(text, chunk, (gssize)size);
    if (ferror(stream))
        return fail_errno(error, "cannot read %s", name);
    if (text->len > MAX_SCRIPT_BYTES || !is_utf16(text))
        return true;
    size_t length = 0;
    g_autofree char *decoded = g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", NULL, &length, error);
    if (!decoded) {
        g_prefix_error(error, "cannot read %s as UTF-16: ", name);
        return false;
    }
    g_string_append_len(g_string_truncate(text, 0), decoded, (gssize)length);
    return true;
}
