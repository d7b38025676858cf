#include "lib/error.h"

#include "lib/harmless.h"

#include <errno.h>
#include <stdio.h>

static void set_error(GError **error, int code, const char *format, va_list arguments)
{
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    g_set_error(error, g_quark_from_static_string("stacktap"), code, "%s%s%s", cause, code ? ": " : "",
                code ? g_strerror(code) : "");
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    set_error(error, code, format, arguments);
    va_end(arguments);
    return false;
}

void notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* It may hold the paths and names of traced programs. */
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) shown = g_string_new("stacktap: ");
    for (char **line = lines; *line; line++) {
        g_autofree char *harmless = harmless_copy(*line);
        g_string_append_printf(shown, "%s\n", harmless);
    }
    fputs(shown->str, stderr);
}
