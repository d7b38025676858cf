/* Errors as values: a function that can fail returns false or NULL and fills in a GError. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Both return false, so that a failure is one statement: `return fail(error, "...")`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text of errno, and keeps errno as the error's code. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes "stacktap: " and one line to stderr. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);
