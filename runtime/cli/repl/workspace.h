/* The definitions made at the prompt, kept as text. */
#pragma once

#include "lang/library.h"
#include "runtime/cli/compiler.h"

struct workspace_entry {
    struct definition definition; /* its kind, its name, and where it was typed or loaded from */
    const char *text;
    bool is_implicit; /* a global that an assignment made */
};

struct workspace {
    struct arena *arena;
    GPtrArray *entries; /* of struct workspace_entry, oldest first */
};

enum workspace_part {
    WORKSPACE_MACROS,
    WORKSPACE_BUT_PROBES,
    WORKSPACE_ALL,
};

void workspace_init(struct workspace *workspace);
void workspace_deinit(struct workspace *workspace);

/* The definitions as a script, */
GString *workspace_text(const struct workspace *workspace, enum workspace_part part);
/* and as the pieces of a source: an array of struct location. */
GArray *workspace_pieces(const struct workspace *workspace, enum workspace_part part);
/* NULL if there is none. */
const struct workspace_entry *workspace_find(const struct workspace *workspace, int kind, const char *name);

/*
 * The entries that `source` would add, in `arena`. After a syntax error it is NULL, the message is in the compiler,
 * and *is_incomplete says whether more text could mend it.
 */
GPtrArray *workspace_parse(const struct workspace *workspace, struct compiler *compiler, struct arena *arena,
                           const struct source *source, bool *is_incomplete);
/*
 * Copies the entries in; their source must be in the workspace's arena. Each replaces those of its kind and name, but
 * a probe replaces only its twin.
 */
void workspace_add(struct workspace *workspace, const GPtrArray *entries);
void workspace_add_implicit_global(struct workspace *workspace, const char *name);

/* To go back: `entries` is a copy of the list, made earlier. */
void workspace_restore(struct workspace *workspace, const GPtrArray *entries);
