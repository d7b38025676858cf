/* Statements. */
#include "lang/check/checker.h"

static struct term *nothing(struct checker *checker, struct location where)
{
    return term_create(checker, TERM_SEQUENCE, TYPE_VOID, where);
}

static struct term *check_block(struct checker *checker, const struct node *node)
{
    struct term *sequence = nothing(checker, node->location);
    for (unsigned i = 0; i < node->count; i++)
        term_append(checker, sequence, check_statement(checker, node->children[i]));
    return sequence;
}

static struct term *check_expression_statement(struct checker *checker, const struct node *node)
{
    const struct node *expression = node->children[0];
    if (expression->kind == NODE_BINARY && strcmp(expression->text, "==") == 0 && node->file->origin == FILE_SCRIPT) {
        report_warning(checker->diagnostics, node->location, "the result of this comparison is not used");
        report_help(checker->diagnostics, "'=' assigns");
    }
    return check_effect(checker, expression);
}

/* A statement that may not run. */
static struct term *check_part(struct checker *checker, const struct node *node, bool is_loop)
{
    enter_branch(checker->scope);
    checker->scope->loops += is_loop;
    struct term *term = node ? check_statement(checker, node) : NULL;
    checker->scope->loops -= is_loop;
    leave_branch(checker->scope);
    return term;
}

static struct term *check_if(struct checker *checker, const struct node *node)
{
    struct term *condition = check_typed(checker, node->children[0], TYPE_LONG);
    if (condition->is_decided) {
        const struct node *taken = node->children[condition->number ? 1 : 2];
        return taken ? check_statement(checker, taken) : nothing(checker, node->location);
    }
    struct term *term = term_pair(checker, TERM_CHOICE, TYPE_VOID, node->location, condition,
                                  check_part(checker, node->children[1], false));
    return term_append(checker, term, check_part(checker, node->children[2], false));
}

static struct term *check_for(struct checker *checker, const struct node *node)
{
    struct node *const *parts = node->children;
    struct term *first = parts[0] ? check_effect(checker, parts[0]) : nothing(checker, node->location);
    struct term *condition =
        parts[1] ? check_typed(checker, parts[1], TYPE_LONG) : term_number(checker, 1, node->location);
    struct term *loop =
        term_pair(checker, TERM_LOOP, TYPE_VOID, node->location, condition, check_part(checker, parts[3], true));
    enter_branch(checker->scope);
    term_append(checker, loop, parts[2] ? check_effect(checker, parts[2]) : nothing(checker, node->location));
    leave_branch(checker->scope);
    loop->is_counted = node->file->origin != FILE_LIBRARY;
    return term_pair(checker, TERM_SEQUENCE, TYPE_VOID, node->location, first, loop);
}

static struct ir_order check_order(struct checker *checker, const struct node *node, struct variable *array)
{
    const struct node *keys = node->children[FOREACH_KEYS], *by_value = node->children[FOREACH_SORT];
    struct ir_order order = {.direction = (int)by_value->number, .column = keys->count, .extractor = EXTRACT_COUNT};
    for (unsigned i = 0; i < keys->count; i++) {
        const struct node *key = keys->children[i];
        if (key->number && order.direction)
            check_error(checker, key->location, "a foreach can sort by only one thing");
        else if (key->number)
            order = (struct ir_order){.direction = (int)key->number, .column = i};
    }
    if (order.direction && !array)
        report_warning(checker->diagnostics, node->location, "a histogram's buckets always come in their own order");
    if (!by_value->text)
        return order;
    if (!find_extractor(by_value->text, &order.extractor) || !by_value->number || !array)
        check_error(checker, by_value->location,
                    "an array of aggregates is sorted by @count, @sum, @min, @max, @avg or @variance, with + or -");
    else
        note_contents(checker, array, true, by_value->location);
    return order;
}

/* A variable that a foreach or a catch sets. */
static struct term *check_binding(struct checker *checker, const struct node *name, struct inferred *type,
                                  const char *what)
{
    if (!name)
        return NULL;
    struct term *place = check_place(checker, name, USE_WRITE | USE_REPLACE);
    if (place->kind == TERM_LOCAL)
        place->variable->is_read = true; /* a key needs a name even if it is not wanted */
    return type ? unify(checker, place, type, what, NULL) : place;
}

static struct term *check_iterable(struct checker *checker, const struct node *node)
{
    const struct node *source = node->children[FOREACH_ARRAY], *keys = node->children[FOREACH_KEYS];
    if (source->kind == NODE_OPERATOR) {
        if (!is_histogram(source) || keys->count != 1)
            return wrong(checker, source->location, "foreach goes through an array, or with one key, a histogram");
        return check_histogram(checker, source);
    }
    bool is_slice = source->kind == NODE_INDEX;
    struct term *array = check_element(checker, is_slice ? source->children[0] : source,
                                       is_slice ? source->children[1] : NULL, USE_READ | USE_ANY | USE_SLICE);
    if (array->is_wrong || !set_shape(checker, array->variable, keys->count, keys->location))
        return wrong_term(checker, source->location);
    if (node->children[FOREACH_VALUE])
        note_contents(checker, array->variable, false, node->children[FOREACH_VALUE]->location);
    return array;
}

static struct term *check_foreach_body(struct checker *checker, const struct node *node, struct variable *array)
{
    struct scope *scope = checker->scope;
    const struct iteration *earlier = array ? array->global->iteration : NULL;
    if (!array || (earlier && earlier->scope == scope))
        return check_part(checker, node->children[FOREACH_BODY], true);
    struct iteration iteration = {array, node->location, scope, scope->iteration};
    scope->iteration = array->global->iteration = &iteration;
    struct term *body = check_part(checker, node->children[FOREACH_BODY], true);
    scope->iteration = iteration.outer;
    array->global->iteration = earlier;
    return body;
}

static struct term *check_foreach(struct checker *checker, const struct node *node)
{
    const struct node *keys = node->children[FOREACH_KEYS], *limit = node->children[FOREACH_LIMIT];
    struct term *source = check_iterable(checker, node);
    struct variable *array = source->kind == TERM_GLOBAL ? source->variable : NULL;
    struct term *term = term_pair(checker, TERM_FOREACH, TYPE_VOID, node->location, source,
                                  limit ? check_typed(checker, limit, TYPE_LONG) : NULL);
    if (!source->is_wrong)
        term->order = check_order(checker, node, array);

    struct inferred *number = source->is_wrong ? NULL : term_number(checker, 0, source->location)->type;
    term_append(checker, term, NULL);
    term_append(checker, term,
                check_binding(checker, node->children[FOREACH_VALUE], array ? &array->type : number, "each value"));
    for (unsigned i = 0; i < keys->count; i++)
        term_append(checker, term,
                    check_binding(checker, keys->children[i]->children[0],
                                  array ? &array->global->key_types[i] : number, "that key"));

    term->children[2] = check_foreach_body(checker, node, array);
    return term;
}

static struct term *check_try(struct checker *checker, const struct node *node)
{
    struct term *body = check_part(checker, node->children[0], false);
    struct term *message = check_binding(checker, node->children[1], NULL, NULL);
    if (message)
        expect(checker, message, TYPE_STRING);
    struct term *term = term_pair(checker, TERM_TRY, TYPE_VOID, node->location, body, message);
    return term_append(checker, term, check_part(checker, node->children[2], false));
}

static struct term *check_delete(struct checker *checker, const struct node *node)
{
    struct term *place = check_place(checker, node->children[0], USE_READ | USE_DELETE | USE_ANY | USE_SLICE);
    return term_append(checker, term_create(checker, TERM_DELETE, TYPE_VOID, node->location), place);
}

static struct term *check_return(struct checker *checker, const struct node *node)
{
    struct callee *callee = checker->scope->callee;
    if (!callee)
        return wrong(checker, node->location, "'return' is for functions; 'next' leaves a probe");
    const struct function_definition *definition = callee->definitions->pdata[0];
    if (!node->children[0] && inferred_root(&callee->result)->type != TYPE_VOID && node->file->origin != FILE_LIBRARY)
        return wrong(checker, node->location, "'%s' has a result, so this 'return' needs a value", definition->name);
    struct term *value = node->children[0] ? check_value(checker, node->children[0]) : NULL;
    if (value) {
        unify(checker, value, &callee->result, "the result of", definition->name);
        if (value->pointee) {
            callee->has_mixed_pointees |= callee->pointee.type && callee->pointee.type != value->pointee->type;
            callee->pointee = *value->pointee;
        }
    }
    return term_append(checker, term_create(checker, TERM_RETURN, TYPE_VOID, node->location), value);
}

static struct term *check_next(struct checker *checker, const struct node *node)
{
    checker->scope->has_next = true;
    return term_create(checker, TERM_NEXT, TYPE_VOID, node->location);
}

static struct term *check_jump(struct checker *checker, const struct node *node)
{
    if (checker->scope->loops == 0)
        return wrong(checker, node->location, "'%s' is not inside a loop", node->text);
    return term_create(checker, node->kind == NODE_BREAK ? TERM_BREAK : TERM_CONTINUE, TYPE_VOID, node->location);
}

struct term *check_statement(struct checker *checker, const struct node *node)
{
    static struct term *(*const checks[])(struct checker *, const struct node *) = {
        [NODE_BLOCK] = check_block,   [NODE_EXPRESSION] = check_expression_statement,
        [NODE_IF] = check_if,         [NODE_FOR] = check_for,
        [NODE_TRY] = check_try,       [NODE_FOREACH] = check_foreach,
        [NODE_DELETE] = check_delete, [NODE_RETURN] = check_return,
        [NODE_NEXT] = check_next,     [NODE_BREAK] = check_jump,
        [NODE_CONTINUE] = check_jump,
    };
    GHashTable *needed = checker->scope->needed;
    if (is_hopeless(checker) || (needed && !g_hash_table_contains(needed, node)))
        return nothing(checker, node->location);
    checker->depth++;
    struct term *term = checks[node->kind](checker, node);
    checker->depth--;
    return term;
}
