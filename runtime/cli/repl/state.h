/* What the parts of the REPL share. A function that fails without an error has printed what went wrong. */
#pragma once

#include "runtime/cli/repl/store.h"
#include "runtime/cli/repl/workspace.h"
#include "runtime/cli/session.h"

/* The probes, while they run. */
struct live_run {
    struct options options;
    char **words; /* which the options point into */
    struct target target;
    struct compiler compiler;
    struct invocation invocation;
    struct ir_program *program;
    struct session session;
};

struct repl {
    const struct options *options;
    struct compiler compiler; /* for all but live runs */
    struct workspace workspace;
    struct store *store;
    struct output output;
    struct live_run *live; /* or NULL */
    GString *pending;      /* the lines of an input that is not complete */
    bool is_terminal, is_leaving;
    bool has_lost_output; /* in a run, which has said so */
};

/* evaluate.c */

/* Replaces each match of a regular expression. */
char *repl_replace(const char *pattern, const char *text, const char *replacement);
/*
 * Compiles the definitions and then `texts`, a list that ends with NULL or is NULL, with the stored globals' types.
 * The messages are left in the compiler.
 */
struct ir_program *repl_compile(struct repl *repl, struct compiler *compiler, enum workspace_part part,
                                const char *const *texts);
/* Takes definitions or statements. Returns false, and does nothing, if more lines must follow. */
bool repl_evaluate(struct repl *repl, const char *input);
/* Adds all that a script defines, or nothing. The source must be in the workspace's arena. */
bool repl_define(struct repl *repl, const struct source *source);

/* live.c */

/* `arguments` is a command, or options as on the command line. */
bool live_start(struct repl *repl, const char *arguments, bool in_background, GError **error);
/* Gives a run the stored value of one of its globals. For a run in the kernel, one that holds stacks is left out. */
void live_take_global(struct repl *repl, struct live_run *live, const struct ir_global *global);
/* Brings the store up to date with the running probes. */
void live_snapshot(struct repl *repl);
/* Runs the end probes, and keeps the globals. */
void live_stop(struct repl *repl);
bool live_open_recording(struct repl *repl, const char *path, GError **error);

/* commands.c */

struct repl_command {
    const char *name, *argument, *help;
    bool (*run)(struct repl *repl, const char *argument, GError **error);
};

/* Ends with a row that has no name. */
extern const struct repl_command repl_commands[];
/* The command that a line starts with, and what follows it; NULL for script text such as `start = 1`. */
const struct repl_command *repl_find_command(const char *line, const char **argument);

/* complete.c */

/* All that can replace the last `word_length` bytes of `line`; NULL if a file's name is wanted there. */
GPtrArray *repl_complete(struct repl *repl, const char *line, size_t word_length);
