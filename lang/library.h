/* What a script or the library defines, for the reference, --doc and the REPL. */
#pragma once

#include "lang/compile.h"

struct definition {
    enum {
        DEFINITION_FUNCTION,
        DEFINITION_ALIAS,
        DEFINITION_GLOBAL,
        DEFINITION_MACRO,
        DEFINITION_PROBE,
    } kind;
    const char *name;          /* "substr", "vfs.read", "@offsetof"; for a probe, its points */
    const char *signature;     /* "substr:string(text:string, start:long, length:long)", "ring%[10]", "n = 5" */
    const char *documentation; /* the doc comment before it, without its stars; or "" */
    struct location location;  /* all of its text; names that one statement defines share it */
    struct location own_part;  /* of a global's statement */
};

/* The public definitions of the embedded library and the -I directories, sorted by name, in `arena`. */
GPtrArray *library_definitions(struct arena *arena, const struct compile_options *options);

/*
 * The top-level definitions of a text, in order, in `arena`. NULL after a syntax error; *is_incomplete then says
 * whether more text could mend it.
 */
GPtrArray *script_definitions(struct arena *arena, const struct source *script, const struct compile_options *options,
                              struct diagnostics *diagnostics, bool *is_incomplete);
