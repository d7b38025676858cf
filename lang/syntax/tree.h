/* The syntax tree: a script as it was written, after macros. Nothing changes a tree once it is parsed. */
#pragma once

#include "lang/sites.h"
#include "lang/source.h"

/* The comments list each kind's children. Those in brackets may be NULL. */
enum node_kind {
    NODE_LIST,
    NODE_NUMBER,
    NODE_STRING,
    NODE_NAME,
    NODE_TARGET,      /* $text */
    NODE_WILDCARD,    /* '*' among keys */
    NODE_EMBEDDED,    /* %{ C %} */
    NODE_CALL,        /* text(arguments...) */
    NODE_OPERATOR,    /* @text(arguments...) */
    NODE_INDEX,       /* base, list of keys */
    NODE_MEMBER,      /* base->text */
    NODE_PRETTY,      /* base, then the '$'s in text */
    NODE_UNARY,       /* text is the operator, here and in the next four */
    NODE_BINARY,      /* left, right */
    NODE_PRE_STEP,    /* ++place */
    NODE_POST_STEP,   /* place++ */
    NODE_ASSIGN,      /* place, value */
    NODE_CONDITIONAL, /* condition, value, value */
    NODE_IN,          /* array, list of keys */

    NODE_BLOCK,      /* statements... */
    NODE_EXPRESSION, /* an expression as a statement */
    NODE_IF,         /* condition, statement, [statement] */
    NODE_FOR,        /* [first], [condition], [step], body; also while */
    NODE_FOREACH,    /* see enum foreach_child */
    NODE_SORT,       /* number is the direction, and text any @extractor; child: the key's name, if it is one */
    NODE_TRY,        /* block, [name], block */
    NODE_DELETE,     /* place */
    NODE_RETURN,     /* [value] */
    NODE_NEXT,
    NODE_BREAK,
    NODE_CONTINUE,

    NODE_POINT,     /* parts...; number is an enum point_need */
    NODE_PART,      /* text, [literal] */
    NODE_PARAMETER, /* text, [type name] */
};

enum foreach_child {
    FOREACH_VALUE, /* may be NULL */
    FOREACH_KEYS,  /* a list of NODE_SORT */
    FOREACH_ARRAY,
    FOREACH_SORT,
    FOREACH_LIMIT, /* may be NULL */
    FOREACH_BODY,
};

enum point_need {
    POINT_REQUIRED,
    POINT_OPTIONAL,   /* ? */
    POINT_SUFFICIENT, /* ! */
};

struct node {
    enum node_kind kind;
    unsigned depth, size; /* of the tree below it */
    unsigned count;
    struct node **children;
    const char *text;
    union {
        int64_t number;
        const struct node *condition; /* of a NODE_LIST of points: `if (...)` */
    };
    struct location location;
    struct file *file; /* whose names it sees; a macro's text belongs to the file that uses it */
};

struct global_declaration {
    const char *name;
    struct location location, extent, statement; /* its name; with its size; with `global` and its fellows */
    struct file *file;
    bool is_private, wraps;
    const struct node *size, *initial; /* literals, or NULL */
    struct variable *variable;         /* the checker's, once it is used */
};

struct function_definition {
    const char *name;
    struct location location, extent;
    struct file *file;
    bool is_private, returns_value;
    const struct node *result; /* a type name, or NULL */
    const struct node *parameters, *body;
    int64_t priority;
    struct callee *callee; /* the checker's, once it is called */
    enum {
        EFFECTS_UNKNOWN,
        EFFECTS_NONE,
        EFFECTS_SOME,
    } effects; /* likewise, once it asks */
};

/* A probe or an alias. Each element of `points` is the NODE_LIST of NODE_POINTs that one written point stands for. */
struct probe_definition {
    struct location location, extent;
    struct file *file;
    const struct node *names; /* like `points`; NULL for a probe */
    const struct node *points;
    const struct node *prologue, *epilogue; /* a probe's body is its prologue; an alias may lack either */
};

enum file_origin {
    FILE_SCRIPT,
    FILE_INCLUDED, /* by -I */
    FILE_LIBRARY,  /* embedded, or made by the compiler; it never sees the script's names */
};

struct file {
    const struct source *source;
    enum file_origin origin;
    bool is_parsed, is_used;
    GPtrArray *globals, *functions, *aliases, *probes;
    GPtrArray *macros;   /* of struct macro */
    GPtrArray *embedded; /* of NODE_EMBEDDED */
};

/* Whether the node writes to its first child. */
static inline bool changes_place(const struct node *node)
{
    return node->kind == NODE_ASSIGN || node->kind == NODE_PRE_STEP || node->kind == NODE_POST_STEP ||
           node->kind == NODE_DELETE;
}

struct file *file_create(struct arena *arena, const struct source *source, enum file_origin origin);
struct node *node_create(struct arena *arena, enum node_kind kind, struct location location, struct file *file);
/* Returns the parent. */
struct node *node_append(struct arena *arena, struct node *parent, struct node *child);
/* From the start of the first to the end of the last, if they are in that order in one text. */
struct location location_span(struct location first, struct location last);

struct probe_point point_from_node(struct arena *arena, const struct node *node);
/* As a script would write it. */
const char *point_spelling(struct arena *arena, const struct probe_point *point);

/* For a list of `count` pointers that only this has ever grown: the same list, or a larger copy. */
void *room_for_one_more(struct arena *arena, void *list, unsigned count);
/* A table keyed by strings, which lives as long as the arena. */
GHashTable *name_table_create(struct arena *arena);
