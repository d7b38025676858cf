/* Literals, operators and assignments. */
#include "lang/check/checker.h"
#include "lang/regex.h"

enum {
    PATTERN_BYTES_PER_TERM = 4,
};

/* `length` leaves out the '=' of a compound assignment. */
static enum ir_operator find_operation(const char *sign, size_t length)
{
    static const char *const signs[] = {
        [OP_ADD] = "+",         [OP_SUBTRACT] = "-",     [OP_MULTIPLY] = "*", [OP_DIVIDE] = "/",
        [OP_MODULO] = "%",      [OP_AND] = "&",          [OP_OR] = "|",       [OP_XOR] = "^",
        [OP_SHIFT_LEFT] = "<<", [OP_SHIFT_RIGHT] = ">>", [OP_EQUAL] = "==",   [OP_NOT_EQUAL] = "!=",
        [OP_LESS] = "<",        [OP_LESS_EQUAL] = "<=",  [OP_GREATER] = ">",  [OP_GREATER_EQUAL] = ">="};
    enum ir_operator operation = OP_ADD;
    length = MIN(length, 2); /* >>> is a kind of >> */
    while (operation < OP_GREATER_EQUAL && (strncmp(signs[operation], sign, length) != 0 || signs[operation][length]))
        operation++;
    return operation;
}

static bool is_sign(const struct node *node, const char *sign)
{
    return strcmp(node->text, sign) == 0;
}

static struct term *decided(struct checker *checker, bool truth, struct location where)
{
    struct term *term = term_number(checker, truth, where);
    term->is_decided = true;
    return term;
}

static struct term *operate(struct checker *checker, enum ir_operator operation, struct term *left, struct term *right,
                            struct location where)
{
    bool is_comparison = operation >= OP_EQUAL;
    if (left->kind == TERM_NUMBER && right->kind == TERM_NUMBER && !left->is_wrong && !right->is_wrong &&
        (right->number != 0 || (operation != OP_DIVIDE && operation != OP_MODULO))) {
        struct term *folded = term_number(checker, ir_evaluate(operation, left->number, right->number), where);
        folded->is_decided = left->is_decided || right->is_decided;
        return folded;
    }
    struct term *term =
        term_pair(checker, is_comparison ? TERM_COMPARE : TERM_ARITHMETIC, TYPE_LONG, where, left, right);
    term->operation = operation;
    return term;
}

static struct term *check_number(struct checker *checker, const struct node *node)
{
    return term_number(checker, node->number, node->location);
}

static struct term *check_string(struct checker *checker, const struct node *node)
{
    return term_text(checker, node->text, node->location);
}

static struct term *check_name(struct checker *checker, const struct node *node)
{
    if (node->file != checker->expansions || !g_str_has_prefix(node->text, "__operand"))
        return check_place(checker, node, USE_READ);
    size_t number = g_ascii_strtoull(node->text + strlen("__operand"), NULL, 10);
    const struct scope *scope = checker->scope;
    if (scope->operand_count == 0 && scope->entry_of_it)
        scope = scope->entry_of_it;
    struct term *operand = number < scope->operand_count ? scope->operands[number] : NULL;
    if (operand && (scope == checker->scope || operand->kind == TERM_NUMBER))
        return operand;
    return wrong(checker, node->location, "this is read on the way in, so its index must be a constant");
}

static struct term *check_wildcard(struct checker *checker, const struct node *node)
{
    return wrong(checker, node->location, "'*' can stand for a key only in delete, foreach and 'in'");
}

static struct term *check_embedded(struct checker *checker, const struct node *node)
{
    return wrong(checker, node->location, ERROR_EMBEDDED_C);
}

static struct term *check_index(struct checker *checker, const struct node *node)
{
    const struct node *base = node->children[0], *keys = node->children[1];
    if (is_histogram(base)) {
        if (keys->count != 1)
            return wrong(checker, keys->location, "a histogram has one index: the bucket's number");
        struct term *histogram = check_histogram(checker, base);
        if (histogram->is_wrong)
            return histogram;
        return term_pair(checker, TERM_BUCKET, TYPE_LONG, node->location, histogram->children[0],
                         check_typed(checker, keys->children[0], TYPE_LONG));
    }
    if (base->kind == NODE_NAME) {
        const struct variable *local = g_hash_table_lookup(checker->scope->names, base->text);
        if (!local || !local->pointee.type)
            return check_place(checker, node, USE_READ);
    }
    return check_target(checker, node);
}

static struct term *check_unary(struct checker *checker, const struct node *node)
{
    if (is_sign(node, "&"))
        return check_target(checker, node);
    struct term *operand = check_typed(checker, node->children[0], TYPE_LONG);
    struct term *constant = term_number(checker, is_sign(node, "~") ? -1 : 0, node->location);
    if (is_sign(node, "-"))
        return operate(checker, OP_SUBTRACT, constant, operand, node->location);
    enum ir_operator operation = is_sign(node, "!") ? OP_EQUAL : is_sign(node, "~") ? OP_XOR : OP_ADD;
    return operate(checker, operation, operand, constant, node->location);
}

/* Something that may not run. */
static struct term *check_branch(struct checker *checker, const struct node *node, bool is_used)
{
    enter_branch(checker->scope);
    struct term *term = is_used ? check_value(checker, node) : check_effect(checker, node);
    leave_branch(checker->scope);
    return term;
}

static struct term *check_logic(struct checker *checker, const struct node *node)
{
    bool is_or = is_sign(node, "||");
    struct term *left = check_typed(checker, node->children[0], TYPE_LONG);
    if (left->is_decided && (left->number != 0) == is_or)
        return decided(checker, is_or, node->location);
    struct term *right = expect(checker, check_branch(checker, node->children[1], true), TYPE_LONG);
    bool is_plain = left->kind == TERM_LOCAL || (left->kind == TERM_GLOBAL && left->count == 0);
    if (right->is_decided && (left->is_decided || (is_plain && (right->number != 0) == is_or)))
        return decided(checker, right->number != 0, node->location);
    return term_pair(checker, is_or ? TERM_OR : TERM_AND, TYPE_LONG, node->location, left, right);
}

static struct term *check_match(struct checker *checker, const struct node *node)
{
    struct term *subject = check_typed(checker, node->children[0], TYPE_STRING);
    const struct node *pattern = node->children[1];
    if (pattern->kind != NODE_STRING)
        return wrong(checker, pattern->location, "a regular expression must be a string literal");
    count_work(checker, strlen(pattern->text) / PATTERN_BYTES_PER_TERM, pattern->location);
    g_autoptr(GError) error = NULL;
    const char *program = regex_compile(checker->arena, pattern->text, &error);
    if (!program)
        return wrong(checker, pattern->location, "%s", error->message);
    struct term *call =
        call_library(checker, "__matches", subject, term_text(checker, program, pattern->location), node->location);
    if (is_sign(node, "=~"))
        return call;
    return operate(checker, OP_EQUAL, call, term_number(checker, 0, node->location), node->location);
}

static struct term *check_binary(struct checker *checker, const struct node *node)
{
    if (is_sign(node, "&&") || is_sign(node, "||"))
        return check_logic(checker, node);
    if (node->text[1] == '~')
        return check_match(checker, node);
    struct term *left = check_value(checker, node->children[0]), *right = check_value(checker, node->children[1]);
    if (is_sign(node, "."))
        return call_primitive(checker, PRIMITIVE_concat, left, right, node->location);
    enum ir_operator operation = find_operation(node->text, strlen(node->text));
    if (operation >= OP_EQUAL) {
        unify(checker, right, left->type, "the other side", NULL);
    } else {
        unsigned errors = checker->diagnostics->errors;
        expect(checker, left, TYPE_LONG);
        expect(checker, right, TYPE_LONG);
        if (operation == OP_ADD && checker->diagnostics->errors > errors)
            report_help(checker->diagnostics, "strings are joined with '.', and sprint(N) makes one of a number");
    }
    if (!is_sign(node, ">>>"))
        return operate(checker, operation, left, right, node->location);
    struct term *shift = term_pair(checker, TERM_ARITHMETIC, TYPE_LONG, node->location, left, right);
    shift->operation = operation;
    shift->is_unsigned = true;
    return shift;
}

/* `use` is USE_READ if the result is used. */
static struct term *check_update(struct checker *checker, const struct node *node, unsigned use)
{
    bool is_step = node->kind != NODE_ASSIGN;
    enum type type = is_sign(node, ".=") ? TYPE_STRING : TYPE_LONG;
    struct term *place = expect(checker, check_place(checker, node->children[0], USE_WRITE | use), type);
    struct term *operand =
        is_step ? term_number(checker, 1, node->location) : check_typed(checker, node->children[1], type);
    struct term *term = term_pair(checker, TERM_UPDATE, type, node->location, place, operand);
    term->operation = find_operation(node->text, strlen(node->text) - 1);
    term->is_unsigned = is_sign(node, ">>>=");
    term->gives_old_value = node->kind == NODE_POST_STEP;
    term->changes_locals |= place->kind == TERM_LOCAL;
    return term;
}

static struct term *check_step(struct checker *checker, const struct node *node)
{
    return check_update(checker, node, USE_READ);
}

static struct term *check_assign(struct checker *checker, const struct node *node)
{
    if (is_sign(node, "<<<")) {
        struct term *place = check_place(checker, node->children[0], USE_WRITE | USE_AGGREGATE);
        return term_pair(checker, TERM_SAMPLE, TYPE_LONG, node->location, place,
                         check_typed(checker, node->children[1], TYPE_LONG));
    }
    if (!is_sign(node, "="))
        return check_update(checker, node, USE_READ);
    struct term *value = check_value(checker, node->children[1]);
    return term_assign(checker, check_place(checker, node->children[0], USE_WRITE | USE_REPLACE), value,
                       node->location);
}

static struct term *check_choice(struct checker *checker, const struct node *node, bool is_used)
{
    struct term *condition = check_typed(checker, node->children[0], TYPE_LONG);
    if (condition->is_decided)
        return check_branch(checker, node->children[condition->number ? 1 : 2], is_used);
    struct term *first = check_branch(checker, node->children[1], is_used);
    struct term *second = check_branch(checker, node->children[2], is_used);
    struct term *term = term_pair(checker, TERM_CHOICE, TYPE_VOID, node->location, condition, first);
    if (is_used) {
        unify(checker, second, first->type, "the other choice", NULL);
        term->type = first->type;
        if (!first->pointee || !second->pointee || first->pointee->type == second->pointee->type)
            term->pointee = first->pointee ? first->pointee : second->pointee;
    }
    return term_append(checker, term, second);
}

static struct term *check_conditional(struct checker *checker, const struct node *node)
{
    return check_choice(checker, node, true);
}

static struct term *check_in(struct checker *checker, const struct node *node)
{
    struct term *element = check_element(checker, node->children[0], node->children[1], USE_READ | USE_ANY | USE_SLICE);
    return term_append(checker, term_create(checker, TERM_CONTAINS, TYPE_LONG, node->location), element);
}

struct term *check_expression(struct checker *checker, const struct node *node)
{
    static struct term *(*const checks[])(struct checker *, const struct node *) = {
        [NODE_NUMBER] = check_number, [NODE_STRING] = check_string,           [NODE_NAME] = check_name,
        [NODE_TARGET] = check_target, [NODE_WILDCARD] = check_wildcard,       [NODE_EMBEDDED] = check_embedded,
        [NODE_CALL] = check_call,     [NODE_OPERATOR] = check_operator,       [NODE_INDEX] = check_index,
        [NODE_MEMBER] = check_target, [NODE_PRETTY] = check_target,           [NODE_UNARY] = check_unary,
        [NODE_BINARY] = check_binary, [NODE_PRE_STEP] = check_step,           [NODE_POST_STEP] = check_step,
        [NODE_ASSIGN] = check_assign, [NODE_CONDITIONAL] = check_conditional, [NODE_IN] = check_in,
    };
    if (is_hopeless(checker))
        return wrong_term(checker, node->location);
    checker->depth++;
    struct term *term = checks[node->kind](checker, node);
    checker->depth--;
    return term;
}

struct term *check_value(struct checker *checker, const struct node *node)
{
    struct term *term = check_expression(checker, node);
    if (inferred_root(term->type)->type != TYPE_VOID)
        return term;
    if (term->kind != TERM_PRINT)
        return wrong(checker, node->location, "'%s' gives no value", node->text ? node->text : "this");
    report_warning(checker->diagnostics, node->location, "'%s' prints, and its value is always 0", node->text);
    report_help(checker->diagnostics, "'s%s' gives the text", node->text);
    return term_pair(checker, TERM_SEQUENCE, TYPE_LONG, node->location, term, term_number(checker, 0, node->location));
}

struct term *check_typed(struct checker *checker, const struct node *node, enum type type)
{
    return expect(checker, check_value(checker, node), type);
}

/* `a && f()` as a statement is `if (a) f()`. */
static struct term *check_guarded_effect(struct checker *checker, const struct node *node)
{
    struct term *condition = check_typed(checker, node->children[0], TYPE_LONG);
    if (is_sign(node, "||"))
        condition = operate(checker, OP_EQUAL, condition, term_number(checker, 0, node->location), node->location);
    if (condition->is_decided && !condition->number)
        return condition;
    struct term *effect = check_branch(checker, node->children[1], false);
    return term_append(checker, term_pair(checker, TERM_CHOICE, TYPE_VOID, node->location, condition, effect), NULL);
}

struct term *check_effect(struct checker *checker, const struct node *node)
{
    bool is_update = node->kind == NODE_PRE_STEP || node->kind == NODE_POST_STEP ||
                     (node->kind == NODE_ASSIGN && !is_sign(node, "=") && !is_sign(node, "<<<"));
    checker->depth++;
    struct term *term = is_update                        ? check_update(checker, node, 0)
                        : node->kind == NODE_CONDITIONAL ? check_choice(checker, node, false)
                        : node->kind == NODE_BINARY && (is_sign(node, "&&") || is_sign(node, "||"))
                            ? check_guarded_effect(checker, node)
                            : check_expression(checker, node);
    checker->depth--;
    return term;
}
