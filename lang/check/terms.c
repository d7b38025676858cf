/* Making terms, and inferring their types by unification. */
#include "lang/check/checker.h"
#include "lang/limits.h"

enum {
    BYTES_PER_TERM = 32, /* of a literal, which later passes read or copy for each handler */
};

static bool is_in_library(struct location where)
{
    return where.source && where.source->is_library;
}

struct location cause_at(const struct checker *checker, struct location where)
{
    return is_in_library(where) ? checker->scope->cause : where;
}

static void check_error_list(struct checker *checker, struct location where, const char *format, va_list arguments)
{
    struct location cause = checker->scope ? checker->scope->cause : where;
    bool is_moved = is_in_library(where) && !is_in_library(cause);
    report_error_list(checker->diagnostics, is_moved ? cause : where, format, arguments);
    if (is_moved)
        report_note(checker->diagnostics, where, "it comes from this part of the library");
}

void check_error(struct checker *checker, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check_error_list(checker, where, format, arguments);
    va_end(arguments);
}

struct term *wrong_term(struct checker *checker, struct location where)
{
    struct term *term = term_create(checker, TERM_NUMBER, TYPE_UNKNOWN, where);
    term->is_wrong = true;
    return term;
}

struct term *wrong(struct checker *checker, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check_error_list(checker, where, format, arguments);
    va_end(arguments);
    return wrong_term(checker, where);
}

bool is_hopeless(const struct checker *checker)
{
    return checker->diagnostics->errors > MAX_MESSAGES || checker->terms > MAX_TERMS;
}

void count_work(struct checker *checker, size_t amount, struct location where)
{
    if (checker->terms <= MAX_TERMS && checker->terms + amount > MAX_TERMS)
        check_error(checker, where, "with its aliases and wildcards, the script is past the limit of %d operations",
                    MAX_TERMS);
    checker->terms += amount;
}

void count_text(struct checker *checker, size_t length, struct location where)
{
    count_work(checker, length / BYTES_PER_TERM, where);
}

struct term *term_create(struct checker *checker, enum term_kind kind, enum type type, struct location where)
{
    count_work(checker, 1, where);
    struct typed_term {
        struct term term;
        struct inferred type;
    } *made = ARENA_NEW(checker->arena, struct typed_term, 1);
    made->type = (struct inferred){.type = type, .reason = where};
    made->term = (struct term){.kind = kind, .type = &made->type, .location = where};
    return &made->term;
}

struct term *term_append(struct checker *checker, struct term *parent, struct term *child)
{
    parent->children = room_for_one_more(checker->arena, parent->children, parent->count);
    parent->children[parent->count++] = child;
    parent->changes_locals |= child && child->changes_locals;
    return parent;
}

struct term *term_pair(struct checker *checker, enum term_kind kind, enum type type, struct location where,
                       struct term *first, struct term *second)
{
    return term_append(checker, term_append(checker, term_create(checker, kind, type, where), first), second);
}

struct term *term_number(struct checker *checker, int64_t number, struct location where)
{
    struct term *term = term_create(checker, TERM_NUMBER, TYPE_LONG, where);
    term->number = number;
    return term;
}

struct term *term_text(struct checker *checker, const char *text, struct location where)
{
    struct term *term = term_create(checker, TERM_TEXT, TYPE_STRING, where);
    term->text = text;
    count_text(checker, strlen(text), where);
    return term;
}

struct term *term_local(struct checker *checker, struct variable *local, struct location where)
{
    struct term *term = term_create(checker, TERM_LOCAL, TYPE_UNKNOWN, where);
    term->variable = local;
    term->type = &local->type;
    term->pointee = local->pointee.type ? arena_copy(checker->arena, &local->pointee, sizeof local->pointee) : NULL;
    return term;
}

struct term *term_assign(struct checker *checker, struct term *place, struct term *value, struct location where)
{
    if (place->is_wrong)
        return place;
    unify(checker, value, place->type, place->count ? "each element of" : "", place->variable->name);
    struct term *term = term_pair(checker, TERM_ASSIGN, TYPE_UNKNOWN, where, place, value);
    term->type = place->type;
    term->changes_locals |= place->kind == TERM_LOCAL;
    term->pointee = value->pointee;
    if (value->pointee) {
        if (place->variable->pointee.type && place->variable->pointee.type != value->pointee->type)
            g_ptr_array_add(checker->scope->retyped, place->variable);
        place->variable->pointee = *value->pointee;
    }
    return term;
}

struct term *term_require(struct checker *checker, struct term *condition)
{
    struct location where = condition->location;
    struct term *choice = term_pair(checker, TERM_CHOICE, TYPE_VOID, where, expect(checker, condition, TYPE_LONG),
                                    term_create(checker, TERM_SEQUENCE, TYPE_VOID, where));
    return term_append(checker, choice, term_create(checker, TERM_NEXT, TYPE_VOID, where));
}

struct inferred *inferred_root(struct inferred *inferred)
{
    while (inferred->parent) {
        if (inferred->parent->parent)
            inferred->parent = inferred->parent->parent;
        inferred = inferred->parent;
    }
    return inferred;
}

enum type inferred_type(struct inferred *inferred)
{
    enum type type = inferred_root(inferred)->type;
    return type == TYPE_UNKNOWN ? TYPE_LONG : type;
}

const char *type_name(enum type type)
{
    return type == TYPE_STRING ? "string" : "long";
}

static const char *describe_term(struct checker *checker, const struct term *term)
{
    if (term->kind == TERM_LOCAL || term->kind == TERM_GLOBAL)
        return arena_printf(checker->arena, "'%s%s'", term->variable->name, term->count ? "[...]" : "");
    if (term->kind == TERM_CALL) {
        const struct function_definition *definition = term->callee->definitions->pdata[0];
        return arena_printf(checker->arena, "the result of '%s'", definition->name);
    }
    return "this";
}

/* Shows the other place of a conflict, unless it is the one that has just been shown. */
static void explain(struct checker *checker, const struct inferred *root, const char *subject, struct location shown)
{
    if (root->reason.source && (root->reason.source != shown.source || root->reason.offset != shown.offset))
        report_note(checker->diagnostics, root->reason, "%s is a %s because of this", subject, type_name(root->type));
}

struct term *unify(struct checker *checker, struct term *term, struct inferred *wanted, const char *what,
                   const char *name)
{
    struct inferred *found = inferred_root(term->type);
    wanted = inferred_root(wanted);
    if (found == wanted || term->is_wrong)
        return term;
    if (found->type == TYPE_UNKNOWN) {
        found->parent = wanted;
    } else if (wanted->type == TYPE_UNKNOWN) {
        *wanted = (struct inferred){.type = found->type, .reason = term->location};
    } else if (found->type != wanted->type) {
        const char *subject = describe_term(checker, term);
        if (name)
            what = arena_printf(checker->arena, "%s%s'%s'", what, *what ? " " : "", name);
        check_error(checker, term->location, "type mismatch: %s is a %s, but %s is a %s", subject,
                    type_name(found->type), what, type_name(wanted->type));
        explain(checker, found, subject, term->location);
        explain(checker, wanted, what, term->location);
    }
    return term;
}

struct term *expect(struct checker *checker, struct term *term, enum type type)
{
    struct inferred *found = inferred_root(term->type);
    if (found->type == TYPE_UNKNOWN) {
        *found = (struct inferred){.type = type, .reason = term->location};
    } else if (found->type != type && !term->is_wrong) {
        const char *subject = describe_term(checker, term);
        check_error(checker, term->location, "type mismatch: %s is a %s, but a %s is needed here", subject,
                    type_name(found->type), type_name(type));
        explain(checker, found, subject, term->location);
    }
    return term;
}
