/* The compiler as the command line sets it up, with the probe families that it asks. */
#pragma once

#include "lang/compile.h"
#include "probes/probes.h"
#include "runtime/cli/target.h"

struct compiler {
    struct probes *probes;
    struct compile_options options;
    struct diagnostics diagnostics;
};

/* It must outlive the programs that it makes. */
void compiler_init(struct compiler *compiler, const struct options *options, const struct target *target,
                   const char *const *arguments);
void compiler_deinit(struct compiler *compiler);

/* Drops the messages and the count of errors so far. */
struct diagnostics *compiler_fresh_diagnostics(struct compiler *compiler);
/* Moves the messages so far to stderr. */
void compiler_print_messages(struct compiler *compiler);
/* Compiles, and prints the messages. NULL if there was an error. */
struct ir_program *compiler_run(struct compiler *compiler, const struct source *script);

/* Of struct listed_point; NULL if there was an error, whose message is left in the compiler. */
GPtrArray *compiler_find_points(struct compiler *compiler, struct arena *arena, const char *pattern);
/* "name:type" and "$name:type". */
GPtrArray *compiler_find_variables(struct compiler *compiler, struct arena *arena, const struct listed_point *point);
/* -l and -L. False if there was an error, which has been printed, or if nothing matches. */
bool compiler_list_points(struct compiler *compiler, const char *pattern, bool with_variables);
