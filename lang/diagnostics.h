/* Messages about a script: FILE:LINE:COL, the line, and a caret. */
#pragma once

#include "lang/source.h"

#include <glib.h>

struct diagnostics {
    GString *text; /* what has been reported; the owner prints it */
    unsigned errors;
    bool hide_warnings;       /* -w */
    bool warnings_are_errors; /* -W */
    unsigned shown;           /* errors and warnings in `text` */
    bool is_muted;            /* the last message was left out, and so are its notes */
};

enum {
    MAX_MESSAGES = 40, /* of errors, and of warnings; the rest, and repeats, are left out */
};

void report_error(struct diagnostics *diagnostics, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
void report_error_list(struct diagnostics *diagnostics, struct location where, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);
void report_warning(struct diagnostics *diagnostics, struct location where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* These two add to the message before them: a second place, and advice. */
void report_note(struct diagnostics *diagnostics, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
void report_help(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Like `fail`, for a fault in the script that shows only when it is fitted to this machine. */
bool fail_at(GError **error, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
