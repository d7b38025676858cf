/*
 * The definitions that a script can name: its own, those of the -I directories, and the embedded library's. A library
 * file is parsed only when one of its names is asked for.
 */
#pragma once

#include "lang/compile.h"
#include "lang/syntax/syntax.h"

enum name_kind {
    NAME_FUNCTION,
    NAME_GLOBAL,
    NAME_ALIAS,
    NAME_KINDS,
};

/* One name of an alias. */
struct alias {
    const struct probe_definition *definition;
    struct probe_point name;
};

struct index {
    struct syntax syntax;
    struct file *script;
    GPtrArray *files;                 /* the other files, but for those of macros */
    GHashTable *unparsed[NAME_KINDS]; /* a name, or an alias's first part, to the files that seem to define it */
    GHashTable *parsed[NAME_KINDS];   /* a name, or an alias's dotted name, to its definitions */
    GPtrArray *aliases;               /* of struct alias */
    GPtrArray *used_files;            /* whose probes are part of the script */
    bool has_arguments;               /* argc and argv have been declared */
};

/* Reads the -I directories; the script is parsed later, by index_parse_script. */
struct index *index_create(struct arena *arena, const struct compile_options *options, struct diagnostics *diagnostics);
bool index_parse_script(struct index *index, const struct source *script);
void index_parse_library(struct index *index);
/* Makes the file's probes part of the script. */
void index_use(struct index *index, struct file *file);
/* A file for text that the compiler has written. */
struct file *index_generate(struct index *index, const char *name, const char *text, enum file_origin origin);

/* The definitions of the name that `from` can see, or NULL; a new list. */
GPtrArray *index_functions(struct index *index, const char *name, const struct file *from);
/* Keeps those with this many parameters that hide the others, in the order in which they are tried. */
void index_choose_overloads(GPtrArray *definitions, unsigned parameter_count);
struct global_declaration *index_global(struct index *index, const char *name, const struct file *from);
/*
 * A name that tells the global from others of its name, whichever of them are used: its own if the script means it by
 * that, or else one such as "count#2". Recordings and the prompt keep globals by it.
 */
const char *index_unique_name(struct index *index, const struct global_declaration *global);
struct global_declaration *index_unique_global(struct index *index, const char *unique_name);
/* The aliases that may be what the point, or its first parts, mean; a new list. */
GPtrArray *index_aliases(struct index *index, const struct probe_point *point);

static inline bool has_wildcard(const char *name)
{
    return strchr(name, '*') != NULL;
}
