/*
 * Probes to handlers. A probe's body is checked for one site, and what that asks of the site is noted. Another site
 * shares the handler if it gives the same answers. The questions that have been asked form a tree, in which each
 * answer leads to the next question, so finding a site's handler takes as long with a thousand handlers as with one.
 */
#include "lang/check/checker.h"

struct decision {
    struct query *query;             /* NULL at a leaf */
    struct checked_handler *handler; /* at a leaf */
};

/* For one probe. */
struct grouping {
    struct checker *checker;
    GHashTable *decisions; /* by what leads to each */
    GHashTable *taken;     /* a handler and a key, for each site that has a selector */
};

static bool is_guard(const struct node *statement)
{
    if (statement->kind != NODE_IF || statement->children[2])
        return false;
    const struct node *then = statement->children[1];
    return then->kind == NODE_NEXT ||
           (then->kind == NODE_BLOCK && then->count == 1 && then->children[0]->kind == NODE_NEXT);
}

/* From here on, the site's own locals get their values at this point of the sequence. */
static void start_preamble(struct checker *checker, struct term *sequence)
{
    checker->scope->preamble = term_create(checker, TERM_SEQUENCE, TYPE_VOID, sequence->location);
    term_append(checker, sequence, checker->scope->preamble);
}

/*
 * A site's locals, such as argstr, can be costly, and most hits are filtered out. So they are computed after any
 * `if (...) next`, and inside an `if` that ends the handler.
 */
static void check_statements(struct checker *checker, struct term *sequence, const struct node *block,
                             bool ends_handler)
{
    unsigned count = !block ? 0 : block->kind == NODE_BLOCK ? block->count : 1;
    for (unsigned i = 0; i < count; i++) {
        const struct node *statement = block->kind == NODE_BLOCK ? block->children[i] : block;
        if (ends_handler && i + 1 == count && statement->kind == NODE_IF && !statement->children[2]) {
            struct term *condition = check_typed(checker, statement->children[0], TYPE_LONG);
            if (condition->is_decided && !condition->number)
                return;
            struct term *then = term_create(checker, TERM_SEQUENCE, TYPE_VOID, statement->location);
            struct term *choice = term_pair(checker, TERM_CHOICE, TYPE_VOID, statement->location, condition, then);
            term_append(checker, sequence, term_append(checker, choice, NULL));
            start_preamble(checker, then);
            checker->depth++;
            check_statements(checker, then, statement->children[1], true);
            checker->depth--;
            return;
        }
        term_append(checker, sequence, check_statement(checker, statement));
        if (is_guard(statement))
            start_preamble(checker, sequence);
    }
}

static void check_conditions(struct checker *checker, struct term *sequence, const struct route *route)
{
    for (; route; route = route->outer) {
        if (!route->condition)
            continue;
        checker->scope->in_condition = true;
        term_append(checker, sequence, term_require(checker, check_value(checker, route->condition)));
        checker->scope->in_condition = false;
        start_preamble(checker, sequence);
    }
}

static void check_epilogues(struct checker *checker, struct term *sequence, const struct route *route)
{
    if (!route)
        return;
    check_epilogues(checker, sequence, route->outer);
    if (route->alias)
        check_statements(checker, sequence, route->alias->epilogue, false);
}

/* Makes `scope` the current one, and gives the handler's sequence. */
static struct term *open_handler(struct checker *checker, struct scope *scope, const struct site *site,
                                 struct location where)
{
    struct checked_handler *handler = ARENA_NEW(checker->arena, struct checked_handler, 1);
    handler->location = where;
    scope_init(checker, scope, &handler->body);
    scope->cause = where;
    scope->handler = handler;
    scope->site = site;
    checker->scope = scope;
    g_ptr_array_set_size(checker->queries, 0);
    handler->body.term = term_create(checker, TERM_SEQUENCE, TYPE_VOID, where);
    start_preamble(checker, handler->body.term);
    return handler->body.term;
}

static struct checked_handler *check_handler(struct checker *checker, const struct probe_definition *probe,
                                             const struct match *match)
{
    struct scope scope;
    struct term *sequence = open_handler(checker, &scope, match->site, probe->location);
    struct checked_handler *handler = scope.handler;
    handler->selection = check_selection(checker, probe->location);
    if (match->site->needs_entry)
        open_entry_scope(checker);
    check_conditions(checker, sequence, match->route);

    g_autoptr(GHashTable) needed = match->route ? find_needed_statements(checker, probe->prologue, match->route) : NULL;
    scope.needed = needed;
    bool has_epilogue = false;
    for (const struct route *step = match->route; step; step = step->outer) {
        if (step->alias) {
            check_statements(checker, sequence, step->alias->prologue, false);
            has_epilogue |= step->alias->epilogue != NULL;
        }
    }
    scope.needed = NULL;
    check_statements(checker, sequence, probe->prologue, !has_epilogue);
    scope.needed = needed;
    check_epilogues(checker, sequence, match->route);
    warn_of_locals(checker, &scope);
    if (scope.entry)
        warn_of_locals(checker, scope.entry);
    checker->scope = NULL;

    handler->sites = arena_list(checker->arena);
    handler->names = arena_list(checker->arena);
    if (handler->entry) {
        handler->entry->sites = arena_list(checker->arena);
        handler->entry->names = handler->names;
    }
    g_ptr_array_add(checker->script->handlers, handler);
    return handler;
}

/* Takes the key. */
static struct decision *decision_for(struct grouping *grouping, char *key)
{
    struct decision *decision = g_hash_table_lookup(grouping->decisions, key);
    if (decision)
        g_free(key);
    else
        g_hash_table_insert(grouping->decisions, key,
                            decision = ARENA_NEW(grouping->checker->arena, struct decision, 1));
    return decision;
}

/* Sites that came through the same aliases and conditions can share a handler, whichever point named them. */
static struct decision *first_decision(struct grouping *grouping, const struct match *match)
{
    g_autofree char *likeness = site_likeness(match->site);
    GString *key = g_string_new(NULL);
    for (const struct route *step = match->route; step; step = step->outer)
        g_string_append_printf(key, "%p,%p>", (const void *)step->alias, (const void *)step->condition);
    return decision_for(grouping, g_string_free(g_string_append(key, likeness), FALSE));
}

static struct decision *next_decision(struct grouping *grouping, const struct decision *from, const struct query *query)
{
    return decision_for(grouping, g_strdup_printf("%p%c%s", (const void *)from, query->points_to ? '*' : '=',
                                                  query->answer ? query->answer : ""));
}

static struct checked_handler *find_handler(struct grouping *grouping, const struct match *match)
{
    struct checker *checker = grouping->checker;
    g_ptr_array_set_size(checker->queries, 0);
    struct decision *decision = first_decision(grouping, match);
    while (decision->query) {
        g_autoptr(GError) error = NULL;
        ask_site(checker, decision->query, match->site, checker->queries, &error);
        g_ptr_array_add(checker->queries, decision->query);
        decision = next_decision(grouping, decision, decision->query);
    }
    return decision->handler;
}

static void remember_handler(struct grouping *grouping, const struct match *match, struct checked_handler *handler)
{
    struct decision *decision = first_decision(grouping, match);
    FOR_EACH (struct query *, query, grouping->checker->queries) {
        decision->query = query;
        decision = next_decision(grouping, decision, query);
    }
    *decision = (struct decision){.handler = handler};
}

/* A probe that names one system call twice runs twice, and a selector can pick only one site. */
static bool claim_key(struct grouping *grouping, const struct checked_handler *handler, const struct site *site)
{
    return !site->selector ||
           g_hash_table_add(grouping->taken, g_strdup_printf("%p %u", (const void *)handler, site->key));
}

static void place_site(struct grouping *grouping, const struct probe_definition *probe, const struct match *match)
{
    struct checker *checker = grouping->checker;
    struct checked_handler *handler = match->site->group ? find_handler(grouping, match) : NULL;
    if (!handler || !claim_key(grouping, handler, match->site)) {
        handler = check_handler(checker, probe, match);
        claim_key(grouping, handler, match->site);
        if (match->site->group)
            remember_handler(grouping, match, handler);
    }
    g_ptr_array_add(handler->sites, (void *)match->site);
    g_ptr_array_add(handler->names, (char *)match->name);
    struct resolver *resolver = checker->options->resolver;
    if (handler->entry)
        g_ptr_array_add(handler->entry->sites, (void *)resolver->entry_of(resolver, match->site));
}

void check_probe(struct checker *checker, const struct probe_definition *probe)
{
    g_autoptr(GArray) matches = checker->matcher.matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    match_points(&checker->matcher, probe->points, probe->file);
    g_autoptr(GHashTable) decisions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct grouping grouping = {checker, decisions, taken};
    checker->has_skipped_code |= matches->len == 0;
    /* The other sites would mostly repeat the first one's errors. */
    unsigned errors = checker->diagnostics->errors;
    for (guint i = 0; i < matches->len && checker->diagnostics->errors == errors && checker->matcher.steps_left; i++)
        place_site(&grouping, probe, &g_array_index(matches, struct match, i));
}

GPtrArray *list_alias_locals(struct checker *checker, const struct match *match, struct location where)
{
    GPtrArray *listed = arena_list(checker->arena);
    if (!match->route)
        return listed;
    struct scope scope;
    open_handler(checker, &scope, match->site, where);
    scope.is_trying = true;
    for (const struct route *step = match->route; step; step = step->outer)
        if (step->alias && step->alias->prologue)
            check_statement(checker, step->alias->prologue);
    checker->scope = NULL;
    FOR_EACH (struct variable *, local, scope.body->locals) {
        enum type type = inferred_root(&local->type)->type;
        if (local->name && local->name[0] != '_' && local->is_written && type != TYPE_UNKNOWN)
            g_ptr_array_add(listed, arena_printf(checker->arena, "%s:%s", local->name, type_name(type)));
    }
    return listed;
}
