/* Script text to IR. compile.c lists the passes. */
#pragma once

#include "lang/diagnostics.h"
#include "lang/ir/ir.h"

struct compile_options {
    const char *const *arguments;     /* $1, @1, argv; each of these lists ends with NULL, or is NULL */
    const char *const *assignments;   /* -G NAME=VALUE */
    const char *const *include_paths; /* -I */
    const struct source *library;     /* the embedded stdlib/ */
    size_t library_count;
    struct resolver *resolver;
    struct limits limits;
    bool skip_bad_variables; /* --skip-badvars */
    bool keep_unread;        /* do not print the globals that are never read */
    bool keep_statistics;    /* all moments of each aggregate, read or not */

    /*
     * NULL, or the struct ir_globals of an earlier run. Globals of the same names start with their types. Unless
     * `keep_all_probes` is set, only the end probes are compiled.
     */
    const GPtrArray *replayed_globals;
    bool keep_all_probes;
};

/* Each of these reports through `diagnostics`, and fails if there was an error. */

/* -p1. */
bool check_syntax(const struct source *script, const struct compile_options *options, struct diagnostics *diagnostics);
/* The script's source, the library and the resolver must outlive the program. */
struct ir_program *compile(const struct source *script, const struct compile_options *options,
                           struct diagnostics *diagnostics);

struct listed_point {
    const char *name;        /* as a script would write it */
    const struct site *site; /* the first that it leads to */
    GPtrArray *variables;    /* "name:type" for each local that its aliases set */
};

/* -l and -L: a list of struct listed_point, sorted by name, in `arena`. */
GPtrArray *list_probe_points(struct arena *arena, const struct source *pattern, const struct compile_options *options,
                             struct diagnostics *diagnostics);
