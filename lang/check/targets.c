/* What a script asks of its site: $variables, casts, @entry and the site's own locals. Each answer is more text. */
#include "lang/check/checker.h"
#include "lang/limits.h"

char *site_likeness(const struct site *site)
{
    if (!site->group)
        return g_strdup_printf("%p", (const void *)site);
    return g_strdup_printf("%d;%s;%s;%s;%s", site->hook, site->group, site->selector ? site->selector : "",
                           site->guard ? site->guard : "", site->frame ? site->frame : "");
}

void ask_site(struct checker *checker, struct query *query, const struct site *site, const GPtrArray *earlier,
              GError **error)
{
    struct resolver *resolver = checker->options->resolver;
    if (query->at_entry || query->kind == QUERY_ENTRY)
        site = resolver->entry_of(resolver, site);
    query->points_to = NULL;
    if (query->kind == QUERY_DEFINE) {
        query->answer = resolver->define(resolver, site, query->target.name);
    } else if (query->kind == QUERY_EXPAND) {
        if (query->type_query >= 0)
            query->target.type = ((const struct query *)earlier->pdata[query->type_query])->points_to;
        query->target.points_to = &query->points_to;
        query->answer = resolver->expand(resolver, site, &query->target, error);
    } else {
        query->answer = site ? arena_own(checker->arena, site_likeness(site), g_free) : NULL;
    }
}

static const struct query *ask(struct checker *checker, struct query question, GError **error)
{
    const struct scope *scope = checker->scope;
    struct query *query = arena_copy(checker->arena, &question, sizeof question);
    query->at_entry = scope->entry_of_it != NULL;
    count_text(checker, strlen(query->target.name ?: "") + strlen(query->target.module ?: ""), scope->cause);
    ask_site(checker, query, query->at_entry ? scope->entry_of_it->site : scope->site, checker->queries, error);
    if (scope->site)
        g_ptr_array_add(checker->queries, query);
    return query;
}

static struct term *check_expansion(struct checker *checker, const char *text, struct location where)
{
    if (checker->depth > 2 * MAX_TREE_DEPTH)
        return wrong(checker, where, "this is nested more deeply than the limit of %d", MAX_TREE_DEPTH);
    const struct node *node = parse_expression(&checker->index->syntax, text, where, checker->expansions);
    return node ? check_value(checker, node) : wrong_term(checker, where);
}

/* Something that this site does not have. */
static struct term *unavailable(struct checker *checker, const char *reason, enum type type, struct location where)
{
    struct scope *scope = checker->scope;
    if (scope->is_trying) {
        scope->has_failed = true;
        return wrong_term(checker, where);
    }
    if (checker->options->skip_bad_variables)
        return type == TYPE_STRING ? term_text(checker, "", where) : term_number(checker, 0, where);
    check_error(checker, where, "%s", reason);
    const char *point = scope->site ? scope->site->texts[SITE_POINT] : NULL;
    if (point && !strstr(reason, point))
        report_note(checker->diagnostics, (struct location){0}, "at the probe point %s", point);
    return wrong_term(checker, where);
}

guint count_saved(const struct checker *checker)
{
    const struct checked_handler *handler = checker->scope->handler;
    return handler && handler->saved ? handler->saved->len : 0;
}

void forget_saved(struct checker *checker, guint count)
{
    count = MAX(count, checker->scope->kept_saved);
    if (count_saved(checker) > count)
        g_ptr_array_set_size(checker->scope->handler->saved, (int)count);
}

struct term *try_value(struct checker *checker, const struct node *node)
{
    struct scope *scope = checker->scope;
    bool was_trying = scope->is_trying, had_failed = scope->has_failed;
    guint saved_count = count_saved(checker);
    scope->is_trying = scope->has_skipped_code = true;
    scope->has_failed = false;
    struct term *term = check_value(checker, node);
    if (scope->has_failed) {
        term = NULL;
        forget_saved(checker, saved_count);
    }
    scope->is_trying = was_trying;
    scope->has_failed = had_failed;
    return term;
}

/* The parts of a target expression, as they are gathered from the outside in. */
struct path {
    struct target_expression target;
    GPtrArray *steps; /* the NODE_MEMBERs and NODE_INDEXes, last first */
    const struct node *root;
    bool is_unavailable;
};

static size_t length_without_dollars(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == '$')
        length--;
    return length;
}

/* Only the last name of a path may end in '$'. */
static const char *take_name(struct checker *checker, struct path *path, const char *name, bool is_last)
{
    size_t length = is_last ? length_without_dollars(name) : strlen(name);
    path->target.pretty_depth += strlen(name) - length;
    return arena_strndup(checker->arena, name, length);
}

static void split_path(struct checker *checker, const struct node *node, struct path *path)
{
    path->target.address_of = node->kind == NODE_UNARY;
    if (path->target.address_of)
        node = node->children[0];
    if (node->kind == NODE_PRETTY) {
        path->target.pretty_depth = strlen(node->text);
        node = node->children[0];
    }
    for (; node->kind == NODE_MEMBER || node->kind == NODE_INDEX; node = node->children[0]) {
        const struct node *base = node->children[0];
        if (node->kind == NODE_INDEX && base->kind == NODE_NAME && index_global(checker->index, base->text, base->file))
            break;
        g_ptr_array_add(path->steps, (void *)node);
    }
    path->root = node;

    size_t count = path->target.step_count = path->steps->len;
    struct target_step *steps = ARENA_NEW(checker->arena, struct target_step, count);
    FOR_EACH (const struct node *, step, path->steps)
        if (step->kind == NODE_MEMBER)
            steps[count - 1 - step_index].member = take_name(checker, path, step->text, step_index == 0);
    path->target.steps = steps;
}

/* Reads ("name") or ("name", "module"), from argument `first` on. */
static bool take_names(const struct node *node, unsigned first, struct target_expression *target)
{
    if (node->count != first + 1 && node->count != first + 2)
        return false;
    for (unsigned i = first; i < node->count; i++)
        if (node->children[i]->kind != NODE_STRING)
            return false;
    target->name = node->children[first]->text;
    target->module = node->count == first + 2 ? node->children[first + 1]->text : NULL;
    return true;
}

/* Fills in what the path starts from. Gives the pointer, if there is one, or what stands in for a path that failed. */
static struct term *check_root(struct checker *checker, struct path *path, struct query *query)
{
    const struct node *root = path->root;
    struct target_expression *target = &path->target;
    if (root->kind == NODE_TARGET) {
        target->kind = TARGET_VARIABLE;
        target->name = take_name(checker, path, root->text + 1, target->step_count == 0);
        return NULL;
    }
    if (root->kind == NODE_OPERATOR && strcmp(root->text, "@var") == 0) {
        target->kind = TARGET_VAR;
        if (!take_names(root, 0, target))
            return wrong(checker, root->location, "this is written @var(\"NAME\") or @var(\"NAME\", \"MODULE\")");
        return NULL;
    }
    if (root->kind == NODE_OPERATOR && strcmp(root->text, "@cast") == 0) {
        target->kind = TARGET_CAST;
        if (!take_names(root, 1, target))
            return wrong(checker, root->location, "this is written @cast(POINTER, \"TYPE\"), perhaps with \"MODULE\"");
        return check_typed(checker, root->children[0], TYPE_LONG);
    }
    if (target->step_count == 0 && target->address_of)
        return wrong(checker, root->location, "only a $variable, a member or a cast has an address");
    struct term *pointer = check_typed(checker, root, TYPE_LONG);
    if (pointer->is_wrong)
        return pointer;
    path->is_unavailable = !pointer->pointee;
    if (!pointer->pointee)
        return unavailable(checker, "the C type of this is not known; give it with @cast(POINTER, \"TYPE\")", TYPE_LONG,
                           root->location);
    target->kind = TARGET_POINTER;
    target->type = pointer->pointee->type;
    if (checker->scope->handler && pointer->pointee->handler == checker->scope->handler)
        query->type_query = (int)pointer->pointee->query;
    return pointer;
}

/* An expansion may name an operand many times, so anything but a number goes into a local first. */
static struct term *evaluate_once(struct checker *checker, struct term *sequence, struct term *value)
{
    if (!value || value->kind == TERM_NUMBER)
        return value;
    struct term *local = term_local(checker, add_local(checker, NULL, value->location), value->location);
    term_append(checker, sequence, term_assign(checker, local, value, value->location));
    return local;
}

static struct term *check_operands(struct checker *checker, const struct path *path, struct term *pointer,
                                   struct term **operands, struct location where)
{
    struct term *sequence = term_create(checker, TERM_SEQUENCE, TYPE_VOID, where);
    operands[0] = evaluate_once(checker, sequence, pointer);
    for (size_t i = 1; i <= path->target.step_count; i++) {
        const struct node *step = path->steps->pdata[path->target.step_count - i];
        if (step->kind != NODE_INDEX)
            continue;
        const struct node *keys = step->children[1];
        if (keys->count != 1)
            check_error(checker, keys->location, "a C array takes one index in each pair of brackets");
        operands[i] = evaluate_once(checker, sequence, check_typed(checker, keys->children[0], TYPE_LONG));
    }
    return sequence;
}

struct term *check_target(struct checker *checker, const struct node *node)
{
    struct scope *scope = checker->scope;
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    struct path path = {.steps = steps};
    split_path(checker, node, &path);
    struct query question = {.kind = QUERY_EXPAND, .type_query = -1};
    struct term *pointer = check_root(checker, &path, &question);
    if (pointer && (pointer->is_wrong || path.is_unavailable))
        return pointer;
    enum type type =
        path.target.pretty_depth || (path.target.name && path.target.name[0] == '$') ? TYPE_STRING : TYPE_LONG;
    if (path.target.kind == TARGET_VARIABLE && !scope->site)
        return unavailable(checker, "a $variable belongs to a probe; pass it to the function", type, node->location);

    struct term **operands = ARENA_NEW(checker->arena, struct term *, steps->len + 1);
    struct term *sequence = check_operands(checker, &path, pointer, operands, node->location);
    g_autoptr(GError) error = NULL;
    question.target = path.target;
    const struct query *query = ask(checker, question, &error);
    if (!query->answer)
        return unavailable(checker, error ? error->message : "this is not available", type, node->location);
    struct pointee pointee = {query->points_to, scope->handler, scope->site ? checker->queries->len - 1 : 0};

    struct term *const *outer_operands = scope->operands;
    size_t outer_count = scope->operand_count;
    scope->operands = operands;
    scope->operand_count = steps->len + 1;
    struct term *value = check_expansion(checker, query->answer, node->location);
    scope->operands = outer_operands;
    scope->operand_count = outer_count;
    if (value->is_wrong)
        return value;
    sequence->type = value->type;
    sequence->pointee = pointee.type ? arena_copy(checker->arena, &pointee, sizeof pointee) : value->pointee;
    return term_append(checker, sequence, value);
}

void define_local(struct checker *checker, struct variable *local, struct location where)
{
    struct scope *scope = checker->scope;
    const char *text = ask(checker, (struct query){.kind = QUERY_DEFINE, .target.name = local->name}, NULL)->answer;
    if (!text)
        return;
    bool was_trying = scope->is_trying;
    scope->is_trying = false;
    local->is_written = true;
    struct term *value = check_expansion(checker, text, where);
    term_append(checker, scope->preamble, term_assign(checker, term_local(checker, local, where), value, where));
    scope->kept_saved = count_saved(checker);
    scope->is_trying = was_trying;
}

struct term *check_selection(struct checker *checker, struct location where)
{
    const struct site *site = checker->scope->site;
    struct term *sequence = term_create(checker, TERM_SEQUENCE, TYPE_VOID, where);
    if (site->selector) {
        struct term *key = check_expansion(checker, site->selector, where);
        term_append(checker, sequence, call_primitive(checker, PRIMITIVE_select_site, key, NULL, where));
    }
    if (site->guard)
        term_append(checker, sequence, term_require(checker, check_expansion(checker, site->guard, where)));
    return sequence;
}

bool open_entry_scope(struct checker *checker)
{
    struct scope *scope = checker->scope;
    if (!ask(checker, (struct query){.kind = QUERY_ENTRY}, NULL)->answer)
        return false;
    struct checked_handler *handler = scope->handler, *entry = ARENA_NEW(checker->arena, struct checked_handler, 1);
    entry->location = handler->location;
    handler->entry = entry;
    handler->saved = arena_list(checker->arena);

    struct scope *inner = scope->entry = ARENA_NEW(checker->arena, struct scope, 1);
    scope_init(checker, inner, &entry->body);
    inner->entry_of_it = scope;
    inner->cause = scope->cause;
    inner->handler = handler;
    inner->site = checker->options->resolver->entry_of(checker->options->resolver, scope->site);
    inner->preamble = entry->body.term = term_create(checker, TERM_SEQUENCE, TYPE_VOID, entry->location);
    bool has_frames = scope->site->frame && inner->site->frame;
    handler->frame = has_frames ? check_expansion(checker, scope->site->frame, entry->location) : NULL;
    checker->scope = inner;
    entry->frame = has_frames ? check_expansion(checker, inner->site->frame, entry->location) : NULL;
    entry->selection = check_selection(checker, entry->location);
    checker->scope = scope;
    return true;
}

struct term *check_entry(struct checker *checker, const struct node *node)
{
    struct scope *scope = checker->scope;
    if (node->count != 1)
        return wrong(checker, node->location, "this is written @entry(EXPRESSION)");
    if (scope->entry_of_it)
        return check_value(checker, node->children[0]);
    if (!scope->site || (!scope->entry && !open_entry_scope(checker)))
        return unavailable(checker, "@entry can be used only in a .return probe", TYPE_LONG, node->location);

    struct scope *inner = checker->scope = scope->entry;
    inner->is_trying = scope->is_trying;
    inner->has_failed = false;
    struct saved_value saved = {.value = check_value(checker, node->children[0])};
    checker->scope = scope;
    scope->has_failed |= inner->has_failed;
    if (saved.value->is_wrong)
        return saved.value;

    saved.local = add_local(checker, NULL, node->location);
    saved.local->type.parent = saved.value->type;
    if (saved.value->pointee)
        saved.local->pointee = *saved.value->pointee;
    g_ptr_array_add(scope->handler->saved, arena_copy(checker->arena, &saved, sizeof saved));
    return term_local(checker, saved.local, node->location);
}
