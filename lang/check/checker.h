/* What the checker's files share. It makes one pass: each node becomes a term, and types are unified on the way. */
#pragma once

#include "lang/check/check.h"
#include "lang/check/guess.h"
#include "lang/check/points.h"

#define ERROR_EMBEDDED_C "embedded C is not supported: scripts run as verified BPF, with no C compiler and no guru mode"
#define ERROR_UNKNOWN_FUNCTION "unknown function '%s'"
#define ERROR_ARGUMENT_COUNT "'%s' does not take %u argument%s"
#define ERROR_NOT_GLOBAL "'%s' is not declared global, and %s must be"

/* A foreach that is being checked. */
struct iteration {
    struct variable *array;
    struct location location;
    const struct scope *scope;
    const struct iteration *outer;
};

/* A handler or one function definition, while it is checked. */
struct scope {
    struct body *body;
    struct location cause; /* the probe or call in the script that led here; errors in the library are shown there */
    GHashTable *names;     /* of struct variable */
    unsigned branches;     /* around the current node; at 0 it is sure to run */
    GPtrArray *retyped;    /* variables that an open branch has made point to another C type; NULL ends a branch's */
    unsigned loops;
    const struct iteration *iteration;
    struct term *const *operands; /* inside an expansion: what __operandN stands for */
    size_t operand_count;
    bool is_trying, has_failed; /* inside @defined, a $variable that is not there sets has_failed and no more */
    bool has_skipped_code;

    /* In a function. */
    struct callee *callee;
    bool has_next;

    /* In a handler. */
    struct checked_handler *handler;
    const struct site *site;
    struct term *preamble; /* the sequence that gives the site's own locals their values */
    GHashTable *needed;    /* inside an alias: the statements that are not left out */
    bool in_condition;
    guint kept_saved;          /* this many @entry values may be used by the preamble */
    struct scope *entry;       /* for @entry, once there is one */
    struct scope *entry_of_it; /* in such a scope: the return's */
};

/* Something that a handler asked of its site. Sites that give the same answers can share the handler. */
struct query {
    enum {
        QUERY_EXPAND,
        QUERY_DEFINE,
        QUERY_ENTRY,
    } kind;
    bool at_entry;
    struct target_expression target; /* QUERY_DEFINE has only its name */
    int type_query;                  /* the earlier query that gave target.type, or -1 */
    const char *answer;              /* NULL for none */
    const struct target_type *points_to;
};

struct checker {
    struct arena *arena;
    struct index *index;
    struct diagnostics *diagnostics;
    const struct compile_options *options;
    struct checked_script *script;
    struct matcher matcher;
    struct file *expansions; /* the file that text from the probe families belongs to */
    struct scope *scope;
    GPtrArray *queries;       /* of the handler being checked */
    GPtrArray *waiting;       /* callees that were reached too deep down to be checked there */
    GPtrArray *printed;       /* terms that must turn out to be longs or strings */
    GPtrArray *looping_calls; /* of struct looping_call */
    unsigned depth;           /* of the checker's own recursion */
    size_t terms;
    bool has_skipped_code;
};

/* A call inside a foreach. */
struct looping_call {
    struct iteration iteration;
    const struct term *call;
};

/* terms.c */
void check_error(struct checker *checker, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The place itself, unless it is in the library. */
struct location cause_at(const struct checker *checker, struct location where);
/* Reports an error, and gives a term that raises no more. */
struct term *wrong(struct checker *checker, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
struct term *wrong_term(struct checker *checker, struct location where);
/* Whether so much is wrong that checking should stop. */
bool is_hopeless(const struct checker *checker);
/* Each term counts towards MAX_TERMS, and so does other work that a script can multiply. */
void count_work(struct checker *checker, size_t amount, struct location where);
void count_text(struct checker *checker, size_t length, struct location where);
struct term *term_create(struct checker *checker, enum term_kind kind, enum type type, struct location where);
/* Returns the parent. */
struct term *term_append(struct checker *checker, struct term *parent, struct term *child);
struct term *term_pair(struct checker *checker, enum term_kind kind, enum type type, struct location where,
                       struct term *first, struct term *second);
struct term *term_number(struct checker *checker, int64_t number, struct location where);
struct term *term_text(struct checker *checker, const char *text, struct location where);
struct term *term_local(struct checker *checker, struct variable *local, struct location where);
struct term *term_assign(struct checker *checker, struct term *place, struct term *value, struct location where);
/* `if (!condition) next`. */
struct term *term_require(struct checker *checker, struct term *condition);
/* `what` and `name` say for a message what has the type `wanted`: "the keys of", "a". `name` may be NULL. */
struct term *unify(struct checker *checker, struct term *term, struct inferred *wanted, const char *what,
                   const char *name);
/* Makes the term's type this one. */
struct term *expect(struct checker *checker, struct term *term, enum type type);
const char *type_name(enum type type);

/* expressions.c */
/* The first may give no value; the last is for an expression whose value is not used. */
struct term *check_expression(struct checker *checker, const struct node *node);
struct term *check_value(struct checker *checker, const struct node *node);
struct term *check_typed(struct checker *checker, const struct node *node, enum type type);
struct term *check_effect(struct checker *checker, const struct node *node);

/* variables.c */
enum use {
    USE_READ = 1 << 0,
    USE_WRITE = 1 << 1,
    USE_REPLACE = 1 << 2,   /* the old value does not matter */
    USE_AGGREGATE = 1 << 3, /* else a long or a string */
    USE_ANY = 1 << 4,       /* either */
    USE_SLICE = 1 << 5,     /* wildcards are allowed, and so is an array without keys */
    USE_DELETE = 1 << 6,    /* changes it, but gives it no value */
};
void scope_init(struct checker *checker, struct scope *scope, struct body *body);
/* Around what may not run. */
void enter_branch(struct scope *scope);
void leave_branch(struct scope *scope);
struct variable *add_local(struct checker *checker, const char *name, struct location where);
struct variable *global_variable(struct checker *checker, struct global_declaration *declaration);
/* A name, or an array's name and keys. */
struct term *check_place(struct checker *checker, const struct node *node, unsigned use);
struct term *check_element(struct checker *checker, const struct node *array, const struct node *keys, unsigned use);
/* Notes that the array has this many keys; false if that is an error. */
bool set_shape(struct checker *checker, struct variable *array, unsigned key_count, struct location where);
void note_contents(struct checker *checker, struct variable *variable, bool is_aggregate, struct location where);

/* unused.c */
void warn_of_locals(struct checker *checker, const struct scope *scope);
void warn_of_definitions(struct checker *checker);

/* calls.c */
struct term *check_call(struct checker *checker, const struct node *node);
struct term *call_primitive(struct checker *checker, enum primitive_id id, struct term *first, struct term *second,
                            struct location where);
struct term *call_library(struct checker *checker, const char *name, struct term *first, struct term *second,
                          struct location where);
void check_bodies(struct checker *checker, struct callee *callee);
/* Whether a call names a print function, a primitive or the like, which need no definition. */
bool is_built_in(const char *name);
/* Adds to the last message what an unknown function's name may have meant. */
void suggest_function(struct checker *checker, const char *name);

/* printing.c */
bool is_print_function(const char *name);
struct term *check_print(struct checker *checker, const struct node *node);
void offer_print_functions(struct guess *guess);

/* operators.c */
struct term *check_operator(struct checker *checker, const struct node *node);
bool is_histogram(const struct node *node);
struct term *check_histogram(struct checker *checker, const struct node *node);
bool find_extractor(const char *name, enum extractor *extractor);

/* targets.c */
/* A $variable, @cast or @var, with any ->, [], $ and & around it. */
struct term *check_target(struct checker *checker, const struct node *node);
/* Starts the handler on the way in. False if the site has no way in. */
bool open_entry_scope(struct checker *checker);
struct term *check_entry(struct checker *checker, const struct node *node);
/* The @entry values of a term that is thrown away must not be saved. */
guint count_saved(const struct checker *checker);
void forget_saved(struct checker *checker, guint count);
/* NULL if a $variable in it is not there. */
struct term *try_value(struct checker *checker, const struct node *node);
/* Gives a local its first value, if the site has one for it. */
void define_local(struct checker *checker, struct variable *local, struct location where);
/* What decides whether the current scope's site has been hit. */
struct term *check_selection(struct checker *checker, struct location where);
/* Equal for sites that may share a handler, if their answers are equal too; a new string. */
char *site_likeness(const struct site *site);
/* Fills in the answer for this site. `earlier` holds the queries before it, answered for the same site. */
void ask_site(struct checker *checker, struct query *query, const struct site *site, const GPtrArray *earlier,
              GError **error);

/* statements.c */
struct term *check_statement(struct checker *checker, const struct node *node);

/* pruning.c */
/* The set of the aliases' statements that matter to a probe's body; a new table. */
GHashTable *find_needed_statements(struct checker *checker, const struct node *body, const struct route *route);

/* handlers.c */
void check_probe(struct checker *checker, const struct probe_definition *probe);
/* "name:type" for each local that the aliases on the way to a site can set. */
GPtrArray *list_alias_locals(struct checker *checker, const struct match *match, struct location where);

/* globals.c */
void apply_replayed_globals(struct checker *checker);
void apply_assignments(struct checker *checker);
void check_looping_calls(struct checker *checker);
/* The text of an end probe that prints the globals that nothing reads, or NULL. */
char *unread_globals_probe(struct checker *checker);
