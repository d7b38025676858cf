/*
 * One line of progress at the foot of the terminal. The rest of the screen scrolls above it, so it never mixes with
 * what the script or the command prints.
 */
#pragma once

#include <stdbool.h>

/* False in a pipe or a file. */
bool status_line_is_possible(void);
void status_line_show(const char *text);
/* Safe in a signal handler. */
void status_line_hide(void);
