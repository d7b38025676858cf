/*
 * A checked script: what the checker gives to lowering. Names are bound, types are known, aliases and $variables are
 * expanded, and statements and expressions have both become terms.
 */
#pragma once

#include "lang/ir/ir.h"
#include "lang/syntax/tree.h"

/* A type that inference may not have found yet. Those that must be equal form a set, whose root has the answer. */
struct inferred {
    struct inferred *parent;
    enum type type;
    struct location reason;
};

struct inferred *inferred_root(struct inferred *inferred);
/* What nothing decided is a long. */
enum type inferred_type(struct inferred *inferred);

/* As in a primitive's signature. */
static inline enum type type_of_letter(char letter)
{
    return letter == 's' ? TYPE_STRING : letter == 'l' ? TYPE_LONG : TYPE_VOID;
}

/* What a value points to, if it came from a $variable or a cast. */
struct pointee {
    const struct target_type *type;
    const struct checked_handler *handler; /* if the type depends on the site: the handler, and which query told */
    unsigned query;
};

struct variable {
    const char *name;
    struct inferred type;
    struct pointee pointee;
    bool is_read, is_written;
    struct location first_use;
    const struct file *file; /* of that use */
    int reg;                 /* a local's, during lowering */
    struct global *global;   /* NULL for a local */
};

/* Each location is that of the first such use, and has no source until there is one. */
struct global {
    const struct global_declaration *declaration;
    const char *unique_name;
    struct location shape_use, value_use, aggregate_use, histogram_use;
    unsigned key_count;
    struct inferred key_types[MAX_KEYS];
    struct histogram histogram;
    struct ir_value initial;
    GPtrArray *writers;                /* of struct callee */
    const struct iteration *iteration; /* the innermost foreach over it that is being checked, in any scope */
    bool is_shown_at_end;
    struct ir_global *lowered;
};

/* The comments list each kind's children. A place is a TERM_LOCAL or a TERM_GLOBAL. Those in brackets may be NULL. */
enum term_kind {
    TERM_NUMBER,
    TERM_TEXT,
    TERM_WILDCARD,
    TERM_LOCAL,
    TERM_GLOBAL,     /* keys...; none stands for all of an array */
    TERM_ARITHMETIC, /* left, right */
    TERM_COMPARE,    /* left, right: longs or strings */
    TERM_AND,
    TERM_OR,
    TERM_CHOICE,    /* condition, term, [term] */
    TERM_SEQUENCE,  /* terms...; the last gives the value */
    TERM_ASSIGN,    /* place, value */
    TERM_UPDATE,    /* place, operand: `operation`, or for strings, joining */
    TERM_SAMPLE,    /* place, value */
    TERM_EXTRACT,   /* place */
    TERM_HISTOGRAM, /* place */
    TERM_BUCKET,    /* place, index */
    TERM_CONTAINS,  /* place */
    TERM_DELETE,    /* place */
    TERM_PRIMITIVE, /* arguments... */
    TERM_CALL,      /* arguments... */
    TERM_PRINT,     /* arguments...; gives the text instead if its type is string */
    TERM_THROW,     /* message, and perhaps an address */
    TERM_LOOP,      /* condition, body, step */
    TERM_FOREACH,   /* place or histogram, [limit], body, [the value's place], the keys' places... */
    TERM_TRY,       /* body, [place], handler */
    TERM_RETURN,    /* [value] */
    TERM_NEXT,
    TERM_BREAK,
    TERM_CONTINUE,
    TERM_KINDS,
};

/* What a function of the print family does with its arguments. */
struct printing {
    const struct format *format; /* for printf; NULL for the rest, which go by their arguments' types */
    const char *delimiter;
    bool ends_line;
    enum channel channel;
};

struct term {
    enum term_kind kind;
    bool changes_locals;  /* it or a term below it */
    bool is_decided;      /* a number that came from @defined: branches on it are not even checked */
    bool is_wrong;        /* it stands for something that has been reported */
    bool gives_old_value; /* TERM_UPDATE: x++ */
    bool is_unsigned;     /* with OP_SHIFT_RIGHT: >>> */
    unsigned count;
    struct term **children;
    union {
        int64_t number;
        const char *text;
        struct variable *variable;
        struct callee *callee;
        const struct primitive *primitive;
        const struct printing *printing;
        enum ir_operator operation;
        enum extractor extractor;
        struct ir_order order;
        bool is_counted; /* TERM_LOOP: towards MAXACTION */
    };
    struct inferred *type;
    const struct pointee *pointee; /* or NULL */
    struct location location;
};

/* The statements of a handler or of one function definition, with their locals. */
struct body {
    GPtrArray *locals; /* of struct variable; the parameters come first */
    struct term *term;
};

/* The definitions that share a name and a number of parameters; `next` goes from one to the following. */
struct callee {
    GPtrArray *definitions;
    struct location cause; /* its first call from the script, direct or not */
    struct body *bodies;
    struct inferred *parameters, result;
    struct pointee pointee;
    bool has_mixed_pointees;
    GPtrArray *callers;            /* of struct callee */
    const struct variable *writes; /* scratch, for finding arrays that change inside a foreach */
    struct ir_function *lowered;
};

/* One @entry. */
struct saved_value {
    struct term *value;     /* in the entry's handler */
    struct variable *local; /* in the return's */
};

struct checked_handler {
    struct location location;
    GPtrArray *sites, *names; /* as in struct ir_handler */
    struct term *selection;   /* runs first: the site's selector and guard */
    struct term *frame;       /* the site's, if it has one and @entry needs it */
    struct body body;
    struct checked_handler *entry; /* saves values for this one; or NULL */
    GPtrArray *saved;              /* of struct saved_value */
};

struct checked_script {
    GPtrArray *globals;  /* of struct variable */
    GPtrArray *handlers; /* without those that are another's entry */
};
