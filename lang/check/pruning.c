/*
 * An alias offers many locals, and a probe reads few of them. Assignments to the others are left out before they are
 * checked, so they cost nothing, and a $variable that this kernel lacks matters only to a script that needs it.
 */
#include "lang/check/checker.h"

enum {
    DEEPEST_SEARCH = 400, /* beyond this, an expression is taken to have effects */
    NODES_PER_TERM = 8,   /* looking at this many is as much work as making one */
};

struct search {
    struct checker *checker;
    const struct function_definition *function; /* being looked into, or NULL */
    unsigned depth;
};

static bool has_effects(struct search search, const struct node *node);

static bool is_local(struct checker *checker, const struct node *place)
{
    return place->kind == NODE_NAME && !index_global(checker->index, place->text, place->file);
}

/* Raising an error is no effect: a value that nobody needs need not fail. */
static bool call_has_effects(struct search search, const struct node *call)
{
    if (is_print_function(call->text))
        return call->text[0] != 's';
    g_autoptr(GPtrArray) definitions = index_functions(search.checker->index, call->text, call->file);
    if (!definitions) {
        const struct primitive *primitive = primitive_find(call->text);
        return primitive ? primitive->flags & HAS_EFFECT : strcmp(call->text, "__throw") != 0;
    }
    index_choose_overloads(definitions, call->count);
    FOR_EACH (struct function_definition *, definition, definitions) {
        if (definition->effects == EFFECTS_UNKNOWN) {
            definition->effects = EFFECTS_SOME; /* for its own recursive calls */
            search.function = definition;
            definition->effects = has_effects(search, definition->body) ? EFFECTS_SOME : EFFECTS_NONE;
        }
        if (definition->effects == EFFECTS_SOME)
            return true;
    }
    return false;
}

static bool has_effects(struct search search, const struct node *node)
{
    if (!node)
        return false;
    if (++search.depth > DEEPEST_SEARCH)
        return true;
    if (changes_place(node) && !(search.function && is_local(search.checker, node->children[0])))
        return true;
    /* What the library's aliases call to compute a local is only for that local's sake. */
    bool is_trusted = !search.function && node->file->origin == FILE_LIBRARY;
    if (!is_trusted && node->kind == NODE_CALL && call_has_effects(search, node))
        return true;
    if (!is_trusted && node->kind == NODE_BINARY && node->text[1] == '~')
        return true;
    for (unsigned i = 0; i < node->count; i++)
        if (has_effects(search, node->children[i]))
            return true;
    return false;
}

struct pruning {
    struct checker *checker;
    GHashTable *names;  /* that something needed mentions */
    GHashTable *needed; /* statements */
};

static void add_names(struct pruning *pruning, const struct node *node)
{
    if (node && node->kind == NODE_NAME)
        g_hash_table_add(pruning->names, (char *)node->text);
    for (unsigned i = 0; node && i < node->count; i++)
        add_names(pruning, node->children[i]);
}

static bool is_statement(const struct node *node)
{
    return node->kind >= NODE_BLOCK && node->kind <= NODE_CONTINUE && node->kind != NODE_SORT;
}

/* Without the statements inside it. */
static unsigned own_size(const struct node *statement)
{
    unsigned size = statement->size;
    for (unsigned i = 0; i < statement->count; i++)
        if (statement->children[i] && is_statement(statement->children[i]))
            size -= statement->children[i]->size + 1;
    return size;
}

/* Whether it is needed even if no statement inside it is. */
static bool matters_itself(struct pruning *pruning, const struct node *statement)
{
    struct search search = {.checker = pruning->checker};
    if (statement->kind == NODE_EXPRESSION) {
        const struct node *change = statement->children[0];
        return !changes_place(change) || !is_local(pruning->checker, change->children[0]) ||
               g_hash_table_contains(pruning->names, change->children[0]->text) ||
               (change->kind == NODE_ASSIGN && has_effects(search, change->children[1]));
    }
    if (statement->kind == NODE_TRY)
        return statement->children[1] && g_hash_table_contains(pruning->names, statement->children[1]->text);
    return statement->kind == NODE_IF ? has_effects(search, statement->children[0]) : statement->kind != NODE_BLOCK;
}

/* Last statement first, because a value is mostly read after it is made. */
static bool mark_needed(struct pruning *pruning, const struct node *statement)
{
    if (!statement || !is_statement(statement) || is_hopeless(pruning->checker))
        return false;
    count_work(pruning->checker, 1 + own_size(statement) / NODES_PER_TERM, statement->location);
    bool is_needed = false;
    for (unsigned i = statement->count; i-- > 0;)
        is_needed |= mark_needed(pruning, statement->children[i]);
    if (!is_needed && !matters_itself(pruning, statement))
        return false;
    if (g_hash_table_add(pruning->needed, (void *)statement))
        for (unsigned i = 0; i < statement->count; i++)
            if (statement->children[i] && !is_statement(statement->children[i]))
                add_names(pruning, statement->children[i]);
    return true;
}

/* Likewise from the last to run, which is the innermost alias's epilogue, to the first, which is its prologue. */
static void mark_route(struct pruning *pruning, const struct route *route)
{
    if (!route)
        return;
    mark_needed(pruning, route->alias ? route->alias->epilogue : NULL);
    mark_route(pruning, route->outer);
    mark_needed(pruning, route->alias ? route->alias->prologue : NULL);
}

GHashTable *find_needed_statements(struct checker *checker, const struct node *body, const struct route *route)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    struct pruning pruning = {checker, names, g_hash_table_new(NULL, NULL)};
    count_work(checker, body->size / NODES_PER_TERM, body->location);
    add_names(&pruning, body);
    guint known = 0;
    do {
        known = g_hash_table_size(names);
        mark_route(&pruning, route);
    } while (g_hash_table_size(names) > known);
    return pruning.needed;
}
