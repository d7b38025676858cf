/* Lines of input, without blocking: from readline on a terminal, and as they come from a pipe or a file. */
#pragma once

#include "lib/error.h"

/* As repl_complete. */
typedef GPtrArray *line_completer(void *context, const char *line, size_t word_length);

enum line_result {
    LINE_NOT_YET,
    LINE_READ,
    LINE_END,
};

/* There is one standard input, so the state is the module's. */
bool lines_open(bool is_terminal, line_completer *complete, void *context, GError **error);
void lines_close(void);

/* On a terminal, shows the prompt unless a line is under way. */
void lines_prompt(const char *prompt);
/* Whether lines_read has something to give even if standard input is not readable. */
bool lines_are_waiting(void);
/* Call it once standard input is readable. The caller frees the line. */
enum line_result lines_read(char **line);

/* Around other output: takes the line under way off the screen, and puts it back. */
void lines_hide(void);
void lines_show(const char *prompt);
/* Ctrl-C: drops it. */
void lines_abandon(void);
