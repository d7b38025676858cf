#include "lang/diagnostics.h"

#include "lib/error.h"

#include <string.h>

enum {
    CONTEXT_BYTES = 100, /* of a long line, on each side of the place */
    LONGEST_MESSAGE = 600,
};

/* Appends text that cannot drive a terminal, and to `marks`, if given, one `mark` for each column that it takes. */
static void append_visible(GString *out, const char *text, const char *end, GString *marks, char mark)
{
    while (text < end) {
        gunichar character = g_utf8_get_char_validated(text, end - text);
        bool is_valid = g_unichar_validate(character);
        text = is_valid ? g_utf8_next_char(text) : text + 1;
        if (character == '\t' || character == '\n')
            character = ' ';
        else if (!is_valid || !g_unichar_isprint(character))
            character = '?';
        g_string_append_unichar(out, character);
        int width = g_unichar_iswide(character) ? 2 : !g_unichar_iszerowidth(character);
        while (marks && width-- > 0)
            g_string_append_c(marks, mark);
    }
}

static void append_excerpt(GString *out, struct location where)
{
    const char *text = where.source->text, *limit = text + where.source->length;
    const char *place = MIN(text + where.offset, limit), *start = place, *end = place;
    while (start > text && start[-1] != '\n' && start[-1] != '\r' && place - start < CONTEXT_BYTES)
        start--;
    while (end < limit && *end != '\n' && *end != '\r' && end - place < CONTEXT_BYTES)
        end++;
    if (start == text && place - start >= 3 && memcmp(start, BYTE_ORDER_MARK, 3) == 0)
        start += 3;
    const char *marked_end = place + MIN(where.length, end - place);

    g_autoptr(GString) marks = g_string_new(NULL);
    size_t before = out->len;
    g_string_append_printf(out, "%5u", where.line);
    int margin = (int)(out->len - before);
    g_string_append(out, " | ");
    append_visible(out, start, place, marks, ' ');
    size_t caret = marks->len;
    append_visible(out, place, marked_end, marks, '~');
    append_visible(out, marked_end, end, NULL, 0);
    g_string_overwrite(marks, caret, "^");
    g_string_append_printf(out, "\n%*s | %s\n", margin, "", marks->str);
}

static void describe(GString *out, struct location where, const char *severity, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    size_t length = strlen(message);
    if (where.source) {
        append_visible(out, where.source->name, strchr(where.source->name, 0), NULL, 0);
        g_string_append_printf(out, ":%u:%u: ", where.line, where.column);
    }
    g_string_append_printf(out, "%s: ", severity);
    append_visible(out, message, message + MIN(length, LONGEST_MESSAGE), NULL, 0);
    g_string_append(out, length > LONGEST_MESSAGE ? "...\n" : "\n");
    if (where.source)
        append_excerpt(out, where);
}

/* One probe body is checked for each group of its sites, so the same message can come many times. */
static void report(struct diagnostics *diagnostics, bool is_error, struct location where, const char *format,
                   va_list arguments)
{
    diagnostics->errors += is_error;
    diagnostics->is_muted = is_error ? diagnostics->errors > MAX_MESSAGES : diagnostics->shown >= MAX_MESSAGES;
    if (is_error && diagnostics->errors == MAX_MESSAGES + 1)
        g_string_append(diagnostics->text, "error: too many errors; the rest are not shown\n");
    if (diagnostics->is_muted)
        return;
    g_autoptr(GString) message = g_string_new(NULL);
    describe(message, where, is_error ? "error" : "warning", format, arguments);
    diagnostics->is_muted = strstr(diagnostics->text->str, message->str) != NULL;
    if (!diagnostics->is_muted) {
        g_string_append(diagnostics->text, message->str);
        diagnostics->shown++;
    }
}

void report_error_list(struct diagnostics *diagnostics, struct location where, const char *format, va_list arguments)
{
    report(diagnostics, true, where, format, arguments);
}

void report_error(struct diagnostics *diagnostics, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(diagnostics, true, where, format, arguments);
    va_end(arguments);
}

void report_warning(struct diagnostics *diagnostics, struct location where, const char *format, ...)
{
    diagnostics->is_muted = true;
    if (diagnostics->hide_warnings)
        return;
    va_list arguments;
    va_start(arguments, format);
    report(diagnostics, diagnostics->warnings_are_errors, where, format, arguments);
    va_end(arguments);
}

void report_note(struct diagnostics *diagnostics, struct location where, const char *format, ...)
{
    if (diagnostics->is_muted)
        return;
    va_list arguments;
    va_start(arguments, format);
    describe(diagnostics->text, where, "note", format, arguments);
    va_end(arguments);
}

void report_help(struct diagnostics *diagnostics, const char *format, ...)
{
    if (diagnostics->is_muted)
        return;
    va_list arguments;
    va_start(arguments, format);
    describe(diagnostics->text, (struct location){0}, "help", format, arguments);
    va_end(arguments);
}

bool fail_at(GError **error, struct location where, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    describe(text, where, "error", format, arguments);
    va_end(arguments);
    return fail(error, "%s", g_strchomp(text->str));
}
