/* Script text to syntax trees. */
#pragma once

#include "lang/diagnostics.h"
#include "lang/syntax/tree.h"

/* What all the files of one compilation share. */
struct syntax {
    struct arena *arena;
    struct diagnostics *diagnostics;
    const char *const *arguments;
    unsigned argument_count;
    GPtrArray *macro_files;     /* of struct file: the .stpm files that have not been read yet */
    GHashTable *library_macros; /* from those that have */
    GHashTable *kernel_config;  /* once a condition needs it */
    bool is_incomplete;         /* the first error was that the text ended too soon */
};

void syntax_init(struct syntax *syntax, struct arena *arena, const char *const *arguments,
                 struct diagnostics *diagnostics);

/* Fills in the file's definitions. Each of these reports its errors. */
bool parse_file(struct syntax *syntax, struct file *file);
/* Text that the compiler or a probe family wrote. All of its nodes are placed at `where`, and belong to `file`. */
const struct node *parse_expression(struct syntax *syntax, const char *text, struct location where, struct file *file);
/* What -l takes; the result is like probe_definition.points. */
const struct node *parse_points(struct syntax *syntax, struct file *file);

/* Reads the macro files, if that has not been done. */
GHashTable *library_macros(struct syntax *syntax);
