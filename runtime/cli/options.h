/* The command line. One table (option_table.c) feeds the parser, --help, the manual page and bash completion. */
#pragma once

#include "lang/ir/ir.h"
#include "runtime/export/export.h"

/* Each list ends with NULL, or is NULL. The strings are argv's. */
struct options {
    const char **words; /* what is not an option: the script's name, then its arguments */

    const char *script_text;
    const char **extra_texts, **include_paths, **assignments;
    struct limits limits;
    unsigned memory_kilobytes; /* MAXMEMORY, or 0 */
    unsigned last_pass;        /* 1 to 5 */
    bool hide_warnings, warnings_are_errors, skip_bad_variables, suppress_errors;

    const char *command, *user;
    unsigned pid;
    bool target_only;
    bool command_has_no_input; /* the REPL needs standard input for itself */
    uint64_t time_limit_ns;

    const char *output_path;
    unsigned verbosity;
    size_t ring_bytes;
    bool time_handlers, show_verifier_log;

    const char **preload, **debug_directories;
    const char *sysroot;
    bool debuginfod;

    struct export_options export;
    const char *replay;
    bool diff;

    const char *list_points, *list_variables, *doc_name, *shown_recipe;
    bool interactive, explain, list_recipes, check_system, help, version;
};

enum {
    PASS_PARSE = 1,
    PASS_CHECK = 2,
    PASS_PLACE = 3,
    PASS_LOAD = 4,
    PASS_RUN = 5,
};

/* A row with only `help` is a heading. A row with no `help` is accepted for stap's sake, and is not documented. */
struct option_row {
    char letter;
    const char *name;
    const char *argument; /* FILE, DIR, PID, COMMAND, USER and RECIPE say what the shell completes */
    /* Stores the argument in `field`, the member of struct options at `offset`. NULL ignores the option. */
    bool (*parse)(void *field, const char *argument, GError **error);
    size_t offset;
    const char *help;
};

extern const struct option_row option_table[];
extern const size_t option_table_size;
/* What may follow the program's name; ends with NULL. */
extern const char *const option_synopses[];

static inline bool option_is_heading(const struct option_row *row)
{
    return !row->letter && !row->name;
}

/* "-h, --help" or "-o FILE". */
char *option_spelling(const struct option_row *row);
/* Appends to a list of struct options. */
bool option_append(void *list, const char *item, GError **error);

/* `only` has the letters of the options to accept, or is NULL for all. Call options_deinit even if it fails. */
bool options_parse(struct options *options, int argc, char **argv, const char *only, GError **error);
void options_deinit(struct options *options);
void options_print_help(void);
