#include "runtime/export/text.h"

#include "lib/harmless.h"

char *printable(const char *text)
{
    GString *out = g_string_new(NULL);
    g_autofree char *harmless = harmless_copy(text ? text : "");
    g_string_assign(out, harmless);
    /* XML has no way to write U+FFFE and U+FFFF. */
    g_string_replace(out, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
    g_string_replace(out, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
    return g_string_free(out, FALSE);
}
